#include "tests/fuzz/scenes.h"

#include "daemon/scheduler/settings.h"

pt_depot fuzz_depot;
static const atomic_bool never;

void fuzz_scenes_start(void) {
    pt_error err;
    fuzz_depot = pt_depot_on(pt_device_open("cpu", &err));
    REQUIRE_OK(fuzz_depot.device, err);
}

void fuzz_scenes_stop(void) {
    pt_device_close(fuzz_depot.device);
}

pt_scene *fuzz_compile(cJSON *document, const pt_scene *base) {
    if (!document)
        return NULL;
    pt_error err = {0};
    pt_source source = {0};
    pt_source_order order = {&fuzz_policy, NULL, document, base ? &base->source : NULL, &never};
    pt_scene *scene =
        pt_source_load(&source, &order, &err)
            ? pt_scene_create(&source, &fuzz_depot, fuzz_policy.max_triangles, &never, &err)
            : NULL;
    pt_source_free(&source);
    /* A refusal names a cause, and that is the input. */
    REQUIRE_OK(scene || fuzz_given_reply.size ||
                   (err.kind && err.kind != PT_E_INTERNAL && !pt_error_retryable(err.kind)),
               err);
    return scene;
}

static void trace(const pt_scene *scene, const pt_kernel_scene *kernel, const pt_settings *settings,
                  const pt_shot *shot, pt_buffer *pixels) {
#define CHANNELS(constant, name, channels) channels,
    static const uint32_t channels[] = {PT_PASSES(CHANNELS)};
    pt_error err;
    uint64_t rays = 0;
    pt_kernel_settings for_kernel = pt_settings_for_kernel(settings, scene, shot);
    pt_film_shape shape = pt_settings_film(settings, scene->design->catches_shadows);
    pt_film *film = pt_film_create(fuzz_depot.device, &shape, &err);
    pt_slice all = {0, settings->width * settings->height, 0, settings->spp};
    REQUIRE_OK(film && pt_film_render(film, kernel, &for_kernel, all, &rays, &err), err);
    for (pt_pass pass = 0; pass < PT_PASS_COUNT; pass++) {
        if (pass != PT_PASS_COLOR && !(settings->passes >> pass & 1))
            continue;
        pt_resolve_params how = {.pass = pass,
                                 .channels = channels[pass],
                                 .samples = settings->spp,
                                 .region = shape.area,
                                 .gain = 1,
                                 .alpha_threshold = 0.5f};
        const pt_named_look *look = scene->design->looks;
        how.as_bytes = pass == PT_PASS_COLOR && look->key;
        how.look = how.as_bytes ? look->look : how.look;
        float values[64] = {0};
        REQUIRE_OK(pt_film_resolve(film, kernel, &for_kernel, &how, values, &err), err);
        for (size_t i = 0; pass == PT_PASS_COLOR && !how.as_bytes && i < PT_COUNT(values); i++)
            REQUIRE(isfinite(values[i]) && values[i] >= 0);
        pt_buffer_append(pixels, values, sizeof values);
    }
    pt_film_destroy(film);
}

void fuzz_render(const pt_scene *scene, uint64_t choice, pt_buffer *pixels) {
    pt_settings settings = pt_default_settings();
    settings.width = 4;
    settings.height = 3;
    settings.spp = 1;
    settings.seed = choice;
    settings.timed = fuzz_random(&choice, 4) > 0;
    settings.time = (double)fuzz_random(&choice, 12) / 4 - 0.5;
    settings.shutter = (double)fuzz_random(&choice, 2) / 4;
    settings.passes = fuzz_random(&choice, 4) ? 0 : (1 << PT_PASS_COUNT) - 1;
    pt_timing timing = pt_settings_timing(&settings);
    bool moves = pt_scene_moves(scene, &timing);
    pt_pose pose = {0};
    pt_shot shot;
    pt_error err;
    if (pt_scene_shot(scene, &(pt_camera_keys){0}, &timing, settings.width, settings.height, &shot,
                      &err) &&
        (!moves || pt_scene_pose(scene, &timing, &pose, &err)))
        trace(scene, moves ? &pose.kernel : &scene->rest.kernel, &settings, &shot, pixels);
    pt_pose_free(&pose);
}

bool fuzz_show(const char *document, uint64_t choice) {
    pt_error err;
    pt_buffer pixels = {0};
    pt_scene *scene = fuzz_compile(pt_json_parse(document, strlen(document), &err), NULL);
    if (!scene)
        return false;
    fuzz_render(scene, choice, &pixels);
    pt_buffer_free(&pixels);
    pt_scene_destroy(scene);
    return true;
}
