#include "tests/fuzz/scenes.h"

#include "daemon/scheduler/frame_labels.h"

pt_device *fuzz_device;
pt_cache *fuzz_cache;
static const atomic_bool never;

void fuzz_scenes_start(void) {
    pt_error err;
    fuzz_device = pt_device_open("cpu", &err);
    /* With no budget, so that one input leaves nothing to the next. */
    fuzz_cache = fuzz_device ? pt_cache_create(fuzz_device, 0, &err) : NULL;
    REQUIRE_OK(fuzz_cache, err);
}

void fuzz_scenes_stop(void) {
    pt_cache_destroy(fuzz_cache);
    pt_device_close(fuzz_device);
}

pt_scene *fuzz_compile(cJSON *json, const pt_scene *base) {
    if (!json)
        return NULL;
    pt_error err = {0};
    pt_document_params reading = {.cache = fuzz_cache, .policy = &fuzz_policy, .cancelled = &never};
    pt_document *document = base ? pt_document_patch(&reading, base->document, json, &err)
                                 : pt_document_load(&reading, NULL, json, &err);
    if (base)
        cJSON_Delete(json);
    pt_scene_params params = {
        .cache = fuzz_cache, .base = base, .max_triangles = fuzz_policy.max_triangles};
    pt_scene *scene = document ? pt_scene_create(document, &params, &err) : NULL;
    /* A refusal names a cause, and that is the input. */
    REQUIRE_OK(scene || fuzz_given_reply.size ||
                   (err.kind && err.kind != PT_E_INTERNAL && !pt_error_retryable(err.kind)),
               err);
    return scene;
}

static void trace(const pt_scene *scene, const pt_pose *pose, const pt_settings *settings,
                  const pt_shot *shot, pt_buffer *pixels) {
#define CHANNELS(constant, name, channels) channels,
    static const uint32_t channels[] = {PT_PASSES(CHANNELS)};
    pt_error err;
    uint64_t rays = 0;
    const pt_kernel_scene *kernel = &pose->kernel;
    pt_frame_labels labels = {0};
    REQUIRE_OK(pt_frame_labels_prepare(&labels, pose, settings, &err), err);
    pt_kernel_settings for_kernel = pt_settings_for_kernel(settings, scene, shot);
    pt_film_shape shape = pt_settings_film_shape(settings, scene->catches_shadows);
    pt_film *film = pt_film_create(fuzz_device, &shape, &err);
    pt_slice all = {0, settings->width * settings->height, 0, settings->spp};
    REQUIRE_OK(film && pt_film_render(film, kernel, &for_kernel, all, &rays, &err), err);
    /* The later passes need a denoiser, more room than `values` has, or a light group. */
    for (pt_pass pass = 0; pass < PT_PASS_DENOISED; pass++) {
        if (pass != PT_PASS_COLOR && !(settings->passes >> pass & 1))
            continue;
        pt_resolve_params how = {.pass = pass,
                                 .channels = channels[pass],
                                 .samples = settings->spp,
                                 .region = shape.area,
                                 .gain = 1,
                                 .alpha_threshold = 0.5f};
        const pt_named_look *look = scene->device->looks;
        how.as_bytes = pass == PT_PASS_COLOR && look->key;
        how.look = how.as_bytes ? look->look : how.look;
        float values[64] = {0};
        pt_resolve_job job = {.film = film,
                              .scene = kernel,
                              .settings = &for_kernel,
                              .how = &how,
                              .objects = labels.objects,
                              .output = values};
        for (pt_resolve_progress progress = {0}; !progress.is_done;)
            REQUIRE_OK(pt_film_resolve_step(&job, &progress, &err), err);
        for (size_t i = 0; pass == PT_PASS_COLOR && !how.as_bytes && i < PT_COUNT(values); i++)
            REQUIRE(isfinite(values[i]) && values[i] >= 0);
        pt_buffer_append(pixels, values, sizeof values);
    }
    pt_frame_labels_free(&labels);
    pt_film_destroy(film);
}

void fuzz_render(const pt_scene *scene, uint64_t choice, pt_buffer *pixels) {
    pt_settings settings = pt_settings_default();
    settings.width = 4;
    settings.height = 3;
    settings.spp = 1;
    settings.seed = choice;
    settings.timed = fuzz_random(&choice, 4) > 0;
    settings.time = (double)fuzz_random(&choice, 12) / 4 - 0.5;
    settings.shutter = (double)fuzz_random(&choice, 2) / 4;
    settings.passes = fuzz_random(&choice, 4) ? 0 : (1 << PT_PASS_DENOISED) - 1;
    pt_timing timing = pt_settings_timing(&settings);
    bool moves = pt_scene_moves(scene, &timing);
    pt_shot shot;
    pt_error err;
    if (!pt_scene_shot(scene, &(pt_camera_keys){0}, &timing, settings.width, settings.height, &shot,
                       &err))
        return;
    const pt_pose *pose =
        moves ? pt_scene_pose(scene, &timing, &err) : pt_retain(scene->device->rest);
    if (pose)
        trace(scene, pose, &settings, &shot, pixels);
    pt_release(pose);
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
