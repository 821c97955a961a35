/* Probes: tiny pictures by which the host judges a scene while it loads. */
#include "gpu/device_state.h"

#include "gpu/kernel/film/film.h"

static bool trace_paths(const pt_film *film, const pt_kernel_scene *scene,
                        const pt_kernel_settings *settings, uint32_t samples, pt_error *err) {
    assert(samples * (2 * (settings->max_bounces + PT_MAX_CROSSINGS) + 2) <= PT_FILM_TERMS);
    pt_query_paths_params params = {.job = pt_film_job(film, scene, settings)};
    params.job.slice = (pt_slice){.pixel_count = film->sums.slots, .sample_count = samples};
    pt_launch launch = {PT_UTILITY(query_paths, &params), .items = film->sums.slots,
                        .item_cost = samples, .stream_index = PT_THREAD_STREAM};
    return pt_device_launch(film->device, &launch, err);
}

bool pt_device_probe(pt_device *device, const pt_kernel_scene *scene,
                     const pt_kernel_settings *settings, uint32_t samples, float *picture,
                     pt_error *err) {
    pt_rectangle area = {.width = settings->width, .height = settings->height};
    pt_film_shape shape = {.width = area.width,
                           .height = area.height,
                           .area = area,
                           .layers = 1 << PT_LAYER_COLOR,
                           .stream_index = PT_THREAD_STREAM};
    pt_resolve_params how = {.pass = samples ? PT_PASS_COLOR : PT_PASS_DEPTH,
                             .channels = samples ? 3 : 1,
                             .samples = samples,
                             .region = area};
    pt_film *film = pt_film_create(device, &shape, err);
    bool done = film && (!samples || trace_paths(film, scene, settings, samples, err)) &&
                pt_film_resolve(film, scene, settings, &how, picture, err);
    pt_film_destroy(film);
    return done;
}
