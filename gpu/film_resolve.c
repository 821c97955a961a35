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

/* The stages of a round of denoising, each a kernel over all of the film's slots. The filter has
 * one for each level. The first round is for the colour, and a second for a caught shadow in alpha.
 */
enum { GUIDES, PREPARE, FIRST_FILTER, DENOISING_STAGES = FIRST_FILTER + PT_DENOISE_LEVELS };

static uint32_t round_count(const pt_resolve_job *job) {
    if (!job->only_guides && !(job->how->denoise && pt_layers_for_pass(job->how->pass)))
        return 0;
    return pt_guide_set_count(job->how, pt_film_has_layer(&job->film->sums, PT_LAYER_CAUGHT));
}

static uint32_t stages_in_round(const pt_resolve_job *job) {
    return job->only_guides ? GUIDES + 1 : DENOISING_STAGES;
}

/* For the host's denoiser, the working memory has a guide for each slot and round. For the built-in
 * denoiser it has one guide for each slot, and then for each round two arrays of colours, between
 * which the filter's levels alternate. This is the input of a level. */
static pt_vec4 *colors_for_level(const pt_film *film, const pt_resolve_progress *progress,
                                 uint32_t round, uint32_t level) {
    size_t slots = film->sums.slots;
    return (pt_vec4 *)((pt_guide *)progress->memory + slots) + (2 * round + level % 2) * slots;
}

/* Runs a stage's kernel on the next slots. `cost` is roughly an item's time, in rays. */
static bool launch_on_slots(const pt_film *film, pt_launch launch, uint32_t cost,
                            pt_resolve_progress *progress, pt_error *err) {
    launch.first_item = progress->next;
    launch.items =
        PT_MIN(film->sums.slots - progress->next, film->device->backend->step_items / cost);
    launch.item_cost = cost;
    launch.stream_index = film->shape.stream_index;
    progress->next = (progress->next + launch.items) % film->sums.slots;
    progress->stage += progress->next == 0;
    return pt_device_launch(film->device, &launch, err);
}

static bool guides_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    const pt_film *film = job->film;
    uint32_t most_samples = job->only_guides ? HOST_GUIDE_SAMPLES : BUILT_IN_GUIDE_SAMPLES;
    pt_denoise_guides_params params = {.job = pt_film_job(film, job->scene, job->settings),
                                       .area = pt_film_area_of(film),
                                       .samples = job->how->samples,
                                       .retired_at = pt_film_retired_at(film),
                                       .guides = progress->memory};
    params.job.slice = (pt_slice){.first_sample = job->how->first_sample,
                                  .sample_count = PT_MIN(job->how->samples, most_samples)};
    return launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_guides, &params)}, most_samples,
                           progress, err);
}

static bool shadow_guides_step(const pt_resolve_job *job, pt_resolve_progress *progress,
                               pt_error *err) {
    const pt_film *film = job->film;
    pt_guide *guides = progress->memory;
    pt_denoise_shadow_guides_params params = {.film = film->sums,
                                              .samples = job->how->samples,
                                              .retired_at = pt_film_retired_at(film),
                                              .input = guides,
                                              .output = job->only_guides ? guides + film->sums.slots
                                                                         : guides};
    return launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_shadow_guides, &params)}, 1,
                           progress, err);
}

static bool denoise_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    enum { FILTER_COST = 4 };
    uint32_t round = progress->stage / stages_in_round(job),
             stage = progress->stage % stages_in_round(job);
    if (stage == GUIDES)
        return round ? shadow_guides_step(job, progress, err) : guides_step(job, progress, err);
    const pt_film *film = job->film;
    pt_guide_image image = {.guides = progress->memory,
                            .width = film->shape.area.width,
                            .height = film->shape.area.height,
                            .picture_height = job->settings->height};
    if (stage == PREPARE) {
        pt_denoise_prepare_params prepare = {.image = image,
                                             .samples = job->how->samples,
                                             .output = colors_for_level(film, progress, round, 0)};
        return launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_prepare, &prepare)},
                               FILTER_COST, progress, err);
    }
    uint32_t level = stage - FIRST_FILTER;
    pt_denoise_filter_params filter = {.image = image,
                                       .level = level,
                                       .input = colors_for_level(film, progress, round, level),
                                       .output =
                                           colors_for_level(film, progress, round, level + 1)};
    return launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_filter, &filter)}, FILTER_COST,
                           progress, err);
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

static bool output_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    const pt_film *film = job->film;
    if (job->only_guides) {
        pt_backend *backend = film->device->backend;
        progress->is_done = true;
        return backend->calls->copy(backend, job->output, progress->memory, progress->bytes, err);
    }
    if (!pt_layers_for_pass(job->how->pass)) {
        pt_pass_trace_params params = {.scene = *job->scene, .settings = *job->settings};
        return launch_on_rows(job, (pt_launch){PT_UTILITY(pass_trace, &params)}, &params.target,
                              progress, err);
    }
    pt_film_resolve_params params = {
        .film = film->sums,
        .area = pt_film_area_of(film),
        .retired_at = pt_film_retired_at(film),
        .denoised =
            round_count(job) > 0 ? colors_for_level(film, progress, 0, PT_DENOISE_LEVELS) : NULL,
        .denoised_shadow =
            round_count(job) > 1 ? colors_for_level(film, progress, 1, PT_DENOISE_LEVELS) : NULL};
    return launch_on_rows(job, (pt_launch){PT_UTILITY(film_resolve, &params)}, &params.target,
                          progress, err);
}

bool pt_film_resolve_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    assert(!(pt_layers_for_pass(job->how->pass) & ~job->film->sums.layers));
    uint32_t rounds = round_count(job);
    if (rounds && !progress->memory) {
        progress->device = job->film->device;
        progress->bytes = job->film->sums.slots *
                          (job->only_guides ? sizeof(pt_guide) * rounds
                                            : sizeof(pt_guide) + sizeof(pt_vec4) * 2 * rounds);
        progress->memory = pt_device_allocate(progress->device, progress->bytes, NULL, err);
        if (!progress->memory)
            return false;
    }
    bool done = progress->stage == rounds * stages_in_round(job) ? output_step(job, progress, err)
                                                                 : denoise_step(job, progress, err);
    if (!done || progress->is_done)
        pt_resolve_progress_free(progress);
    return done;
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
