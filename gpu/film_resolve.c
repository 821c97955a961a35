/* Reading a film: resolving its passes into pictures, and picking. */
#include "gpu/film_denoise.h"

#include "base/memory.h"
#include "gpu/film_cryptomatte.h"
#include "gpu/kernel/film/picture.h"
#include "gpu/kernel/light/tags.h"

uint32_t pt_layers_for_pass(pt_pass pass) {
    static const uint32_t layers[PT_PASS_COUNT] = {[PT_PASS_ALBEDO] = 1 << PT_LAYER_ALBEDO,
                                                   [PT_PASS_NORMAL] = 1 << PT_LAYER_NORMAL,
                                                   [PT_PASS_ALPHA] = 1 << PT_LAYER_COVERAGE,
                                                   [PT_PASS_VARIANCE] = 1 << PT_LAYER_SQUARES,
                                                   [PT_PASS_SAMPLE_COUNT] = 1 << PT_LAYER_COLOR};
    if (PT_PASSES_OF_LOBES >> pass & 1)
        return 1u << PT_LAYER_OF_LOBE_PASS(pass);
    return (PT_PASSES_OF_RADIANCE | PT_PASSES_OF_CRYPTOMATTE) >> pass & 1 ? 1 << PT_LAYER_COLOR
                                                                          : layers[pass];
}

size_t pt_resolved_bytes(const pt_resolve_params *how) {
    return (size_t)how->region.width * how->region.height * how->channels * pt_channel_bytes(how);
}

/* Runs a kernel on the next rows of the region, and copies those rows to the job's output. */
static bool launch_on_rows(const pt_resolve_job *job, pt_launch launch, pt_resolve_target *target,
                           pt_resolve_progress *progress, pt_error *err) {
    const pt_film *film = job->film;
    const pt_rectangle *whole = &job->how->region;
    uint32_t rows = PT_CLAMP(film->device->backend->step_items / whole->width, 1,
                             whole->height - progress->next);
    size_t row_bytes = pt_resolved_bytes(job->how) / whole->height;
    target->how = *job->how;
    target->how.region.top += progress->next;
    target->how.region.height = rows;
    launch.items = whole->width * rows;
    launch.stream_index = film->shape.stream_index;
    launch.output = (pt_host_output){.host = (char *)job->output + progress->next * row_bytes,
                                     .bytes = rows * row_bytes,
                                     .params_field = &target->output};
    progress->next += rows;
    progress->is_done = progress->next == whole->height;
    return pt_device_launch(film->device, &launch, err);
}

/* A shadow catcher shows the environment behind it, however that is dimmed. */
static bool has_backdrop(const pt_resolve_job *job) {
    uint32_t group = job->settings->film_groups[pt_tag_group(job->scene->environment.tag)];
    return job->how->pass == PT_PASS_BACKGROUND ||
           (job->how->pass == PT_PASS_LIGHT && group == job->how->group + 1);
}

static bool output_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    const pt_film *film = job->film;
    if (job->oidn == PT_OIDN_ON_HOST) {
        pt_backend *backend = film->device->backend;
        progress->is_done = true;
        return backend->calls->copy(backend, job->output, progress->memory, progress->bytes, err);
    }
    if (PT_PASSES_OF_CRYPTOMATTE >> job->how->pass & 1)
        return pt_cryptomatte_step(job, progress, err);
    if (!pt_layers_for_pass(job->how->pass)) {
        pt_pass_trace_params params = {.scene = *job->scene,
                                       .settings = *job->settings,
                                       .objects = job->objects,
                                       .batch = film->batch};
        return launch_on_rows(job, (pt_launch){PT_UTILITY(pass_trace, &params)}, &params.target,
                              progress, err);
    }
    uint32_t rounds = pt_denoise_round_count(job);
    pt_film_resolve_params params = {
        .film = film->sums,
        .area = pt_film_area_of(film),
        .retired_at = pt_film_retired_at(film),
        .denoised = rounds > 0 ? pt_denoise_result(job, progress, 0) : NULL,
        .denoised_shadow = rounds > 1 ? pt_denoise_result(job, progress, 1) : NULL,
        .has_backdrop = has_backdrop(job)};
    return launch_on_rows(job, (pt_launch){PT_UTILITY(film_resolve, &params)}, &params.target,
                          progress, err);
}

bool pt_film_resolve_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    assert(!(pt_layers_for_pass(job->how->pass) & ~job->film->sums.layers));
    bool done = progress->round < pt_denoise_round_count(job) ? pt_denoise_step(job, progress, err)
                                                              : output_step(job, progress, err);
    if (!done || progress->is_done)
        pt_resolve_progress_free(progress);
    return done;
}

bool pt_resolve_progress_allocate(pt_resolve_progress *progress, pt_device *device, size_t bytes,
                                  pt_error *err) {
    if (progress->memory)
        return true;
    progress->device = device;
    progress->bytes = bytes;
    progress->memory = pt_device_allocate(device, bytes, NULL, err);
    return progress->memory != NULL;
}

void pt_resolve_progress_free(pt_resolve_progress *progress) {
    if (progress->memory)
        pt_device_release(progress->device, progress->memory, progress->bytes);
    progress->memory = NULL;
}

bool pt_film_resolve(const pt_film *film, const pt_kernel_scene *scene,
                     const pt_kernel_settings *settings, const pt_resolve_params *how,
                     void *picture, pt_error *err) {
    pt_resolve_job job = {
        .film = film, .scene = scene, .settings = settings, .how = how, .output = picture};
    for (pt_resolve_progress progress = {0}; !progress.is_done;)
        if (!pt_film_resolve_step(&job, &progress, err))
            return false;
    return true;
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
