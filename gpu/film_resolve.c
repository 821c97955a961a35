/* Reading a film: resolving its passes into pictures, denoising, and picking. */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "gpu/kernel/film/denoise.h"

/* How many of a pixel's camera rays make its guide, for each of the two denoisers. */
enum { BUILT_IN_GUIDE_SAMPLES = 4, HOST_GUIDE_SAMPLES = 16 };

uint32_t pt_layers_for_pass(pt_pass pass) {
    static const uint32_t layers[PT_PASS_COUNT] = {
        [PT_PASS_COLOR] = 1 << PT_LAYER_COLOR,      [PT_PASS_ALBEDO] = 1 << PT_LAYER_ALBEDO,
        [PT_PASS_NORMAL] = 1 << PT_LAYER_NORMAL,    [PT_PASS_ALPHA] = 1 << PT_LAYER_COVERAGE,
        [PT_PASS_VARIANCE] = 1 << PT_LAYER_SQUARES, [PT_PASS_SAMPLE_COUNT] = 1 << PT_LAYER_COLOR};
    return layers[pass];
}

size_t pt_resolved_bytes(const pt_resolve_params *how) {
    return (size_t)how->region.width * how->region.height * how->channels *
           (how->as_bytes ? 1 : sizeof(float));
}

/* The params for guides from at most `most_samples` rays a pixel. `guides` is still to be set. */
static pt_denoise_guides_params guides_params(const pt_film *film, const pt_kernel_scene *scene,
                                              const pt_kernel_settings *settings,
                                              const pt_resolve_params *how, uint32_t most_samples) {
    pt_denoise_guides_params params = {.job = pt_film_job(film, scene, settings),
                                       .area = pt_film_area_of(film),
                                       .samples = how->samples,
                                       .retired_at = pt_film_retired_at(film)};
    params.job.slice = (pt_slice){.first_sample = how->first_sample,
                                  .sample_count = PT_MIN(how->samples, most_samples)};
    return params;
}

/* Runs one of the denoiser's kernels on every slot of the film. */
static bool launch_on_slots(const pt_film *film, pt_launch launch, pt_error *err) {
    launch.items = film->sums.slots;
    launch.item_cost = PT_MAX(launch.item_cost, BUILT_IN_GUIDE_SAMPLES);
    launch.stream_index = film->shape.stream_index;
    return pt_device_launch(film->device, &launch, err);
}

/* The built-in denoiser's working memory: a guide for each slot, and then two colours for each. */
static size_t denoiser_bytes(const pt_film *film) {
    return film->sums.slots * (sizeof(pt_guide) + 2 * sizeof(pt_vec4));
}

/* Runs the built-in denoiser. Returns the colours, which lie in `memory`, or NULL on failure. */
static const pt_vec4 *denoise(const pt_film *film, const pt_kernel_scene *scene,
                              const pt_kernel_settings *settings, const pt_resolve_params *how,
                              void *memory, pt_error *err) {
    pt_denoise_guides_params guides =
        guides_params(film, scene, settings, how, BUILT_IN_GUIDE_SAMPLES);
    guides.guides = memory;
    if (!launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_guides, &guides)}, err))
        return NULL;

    uint32_t slots = film->sums.slots;
    pt_vec4 *first = (pt_vec4 *)(guides.guides + slots), *colors[2] = {first, first + slots};
    pt_guide_image image = {.guides = guides.guides,
                            .width = film->shape.area.width,
                            .height = film->shape.area.height,
                            .picture_height = settings->height};
    pt_denoise_prepare_params prepare = {
        .image = image, .samples = how->samples, .output = colors[0]};
    if (!launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_prepare, &prepare)}, err))
        return NULL;

    for (uint32_t level = 0; level < PT_DENOISE_LEVELS; level++) {
        pt_denoise_filter_params filter = {.image = image,
                                           .level = level,
                                           .input = colors[level % 2],
                                           .output = colors[(level + 1) % 2]};
        if (!launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_filter, &filter)}, err))
            return NULL;
    }
    return colors[PT_DENOISE_LEVELS % 2];
}

/* Runs a kernel on every pixel of the target's region, and copies the pixels to `picture`. */
static bool launch_on_region(const pt_film *film, pt_launch launch, pt_resolve_target *target,
                             void *picture, pt_error *err) {
    launch.items = target->how.region.width * target->how.region.height;
    launch.stream_index = film->shape.stream_index;
    launch.output = (pt_host_output){
        .host = picture, .bytes = pt_resolved_bytes(&target->how), .params_field = &target->output};
    return pt_device_launch(film->device, &launch, err);
}

/* `denoised` is as in pt_film_resolve_params. */
static bool resolve_layers(const pt_film *film, const pt_resolve_params *how,
                           const pt_vec4 *denoised, void *picture, pt_error *err) {
    pt_film_resolve_params params = {.film = film->sums,
                                     .area = pt_film_area_of(film),
                                     .retired_at = pt_film_retired_at(film),
                                     .denoised = denoised,
                                     .target = {.how = *how}};
    return launch_on_region(film, (pt_launch){PT_UTILITY(film_resolve, &params)}, &params.target,
                            picture, err);
}

bool pt_film_resolve(const pt_film *film, const pt_kernel_scene *scene,
                     const pt_kernel_settings *settings, const pt_resolve_params *how,
                     void *picture, pt_error *err) {
    uint32_t layers = pt_layers_for_pass(how->pass);
    assert(!(layers & ~film->sums.layers));
    if (!layers) {
        pt_pass_trace_params params = {
            .scene = *scene, .settings = *settings, .target = {.how = *how}};
        return launch_on_region(film, (pt_launch){PT_UTILITY(pass_trace, &params)}, &params.target,
                                picture, err);
    }
    if (!how->denoise)
        return resolve_layers(film, how, NULL, picture, err);
    void *memory = pt_device_allocate(film->device, denoiser_bytes(film), NULL, err);
    if (!memory)
        return false;
    const pt_vec4 *denoised = denoise(film, scene, settings, how, memory, err);
    bool done = denoised && resolve_layers(film, how, denoised, picture, err);
    pt_device_release(film->device, memory, denoiser_bytes(film));
    return done;
}

bool pt_film_read_guides(const pt_film *film, const pt_kernel_scene *scene,
                         const pt_kernel_settings *settings, const pt_resolve_params *how,
                         pt_guide *guides, pt_error *err) {
    pt_denoise_guides_params params = guides_params(film, scene, settings, how, HOST_GUIDE_SAMPLES);
    pt_launch launch = {PT_UTILITY(denoise_guides, &params),
                        .item_cost = params.job.slice.sample_count,
                        .output = {.host = guides,
                                   .bytes = film->sums.slots * sizeof *guides,
                                   .params_field = &params.guides}};
    return launch_on_slots(film, launch, err);
}

bool pt_film_pick(const pt_film *film, const pt_kernel_scene *scene,
                  const pt_kernel_settings *settings, const pt_resolve_params *how,
                  pt_picked *picked, pt_error *err) {
    pt_query_pick_params params = {.scene = *scene,
                                   .settings = *settings,
                                   .pixel = pt_region_pixel(&how->region, settings->width, 0),
                                   .alpha_threshold = how->alpha_threshold};
    pt_launch launch = {
        PT_UTILITY(query_pick, &params), .items = 1, .stream_index = film->shape.stream_index,
        .output = {.host = picked, .bytes = sizeof *picked, .params_field = &params.picked}};
    return pt_device_launch(film->device, &launch, err);
}
