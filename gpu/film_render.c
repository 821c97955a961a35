/* Adding samples to a film: cuts a slice into launches that the film's sums can take. */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "gpu/kernel/film/film.h"
#include "gpu/kernel/sample/sampler.h"

#include <stdlib.h>

/* The layers that kernel/film/first_hit.h adds to. */
enum { PASS_LAYERS = 1 << PT_LAYER_ALBEDO | 1 << PT_LAYER_NORMAL | 1 << PT_LAYER_COVERAGE };

void pt_seed_expand(uint64_t seed, uint32_t words[2]) {
    /* Feistel rounds: different seeds give different words, and each word depends on every bit. */
    words[0] = (uint32_t)seed;
    words[1] = (uint32_t)(seed >> 32);
    for (uint32_t round = 1; round <= 3; round++)
        words[round & 1] ^= pt_hash(words[~round & 1] + round * 0x9e3779b9u);
}

pt_job pt_film_job(const pt_film *film, const pt_kernel_scene *scene,
                   const pt_kernel_settings *settings) {
    pt_job job = {.scene = *scene,
                  .film = film->sums,
                  .sobol = film->device->sobol,
                  .tables = film->device->tables,
                  .pixels = film->active,
                  .stream_index = film->shape.stream_index,
                  .settings = *settings,
                  .area = pt_film_area_of(film),
                  .retired_at = pt_film_retired_at(film),
                  .batch = film->batch};
    if (settings->has_motion_blur) /* The camera may move through a scene that is at rest. */
        job.scene.features |= PT_FEATURE_MOTION;
    return job;
}

/* A camera is in a solid only if every direction says so, because a mesh that is not closed might
 * be a mere pane. */
static uint32_t agreed_medium(const uint32_t found[PT_MEDIUM_QUERY_DIRECTIONS]) {
    for (size_t i = 1; i < PT_MEDIUM_QUERY_DIRECTIONS; i++)
        if (found[i] != found[0])
            return 0;
    return found[0];
}

/* Sets the film's camera_medium, and those of a batch's pictures. */
static bool find_camera_media(pt_film *film, const pt_kernel_scene *scene,
                              const pt_kernel_camera *camera, pt_error *err) {
    if (scene->medium_count <= 1) {
        film->camera_medium = 0;
        return true;
    }
    uint32_t count = PT_MAX(film->shape.picture_count, 1),
             items = count * PT_MEDIUM_QUERY_DIRECTIONS;
    uint32_t *found = pt_alloc(items, sizeof *found, err);
    pt_query_medium_params params = {.scene = *scene,
                                     .position = camera->poses[PT_STEP_NOW].position,
                                     .pictures = film->batch.pictures};
    pt_launch launch = {
        PT_UTILITY(query_medium, &params), .items = items, .stream_index = film->shape.stream_index,
        .output = {.host = found, .bytes = items * sizeof *found, .params_field = &params.found}};
    bool done = found && pt_device_launch(film->device, &launch, err);
    for (size_t i = 0; done && i < count; i++)
        found[i] = agreed_medium(found + i * PT_MEDIUM_QUERY_DIRECTIONS);
    if (done && film->batch.pictures) {
        film->batch.camera_media =
            pt_upload(&film->batch_memory, found, count * sizeof *found, err);
        done = !film->batch_memory.failed;
    }
    if (done)
        film->camera_medium = found[0];
    free(found);
    return done;
}

/* Makes the job's paths add to a slot for each sample: see kernel/film/variance.h. */
static bool use_sample_slots(pt_film *film, pt_job *job, bool whole, pt_error *err) {
    pt_kernel_film layout = pt_sample_layout(&film->sums);
    size_t slots = film->device->backend->sample_slots / pt_film_layer_count(&layout);
    uint64_t *sums = NULL;
    if (job->light_tracing.path_count && (!whole || slots < film->sums.slots)) {
        if (!film->open_sample)
            film->open_sample =
                pt_device_allocate(film->device, pt_open_sample_bytes(&film->sums), NULL, err);
        sums = film->open_sample;
        slots = film->sums.slots;
    } else {
        sums = pt_device_sample_sums(film->device, err);
    }
    if (!sums)
        return false;
    layout.slots = (uint32_t)slots;
    layout.low = sums;
    layout.high = sums + pt_film_sum_count(&layout);
    job->film = layout;
    job->slots_are_for = job->light_tracing.path_count ? PT_SLOTS_FOR_AREA : PT_SLOTS_FOR_SLICE;
    return true;
}

/* With light tracing, a sample is whole only when the last active pixel's share of the light paths
 * is in, and all pixels are then gathered together. */
static bool gather_samples(const pt_film *film, const pt_job *job, pt_error *err) {
    pt_film_gather_params params = {.sample_sums = job->film,
                                    .film = film->sums,
                                    .area = job->area,
                                    .pixels = job->pixels,
                                    .slice = job->slice,
                                    .covers_area = job->slots_are_for == PT_SLOTS_FOR_AREA};
    if (params.covers_area) {
        if (job->slice.first_pixel + job->slice.pixel_count < film->active_count)
            return true;
        params.slice.first_pixel = 0;
        params.slice.pixel_count = film->active_count;
    }
    pt_launch launch = {PT_UTILITY(film_gather, &params), .items = 3 * params.slice.pixel_count,
                        .item_cost = job->slice.sample_count, .stream_index = job->stream_index};
    return pt_device_launch(film->device, &launch, err);
}

/* A slice of some of the active pixels takes as large a share of the samples' light paths. */
static pt_job light_job_of(const pt_film *film, const pt_job *job) {
    uint64_t count = job->light_tracing.path_count, first = job->slice.first_pixel;
    pt_job light_job = pt_job_of_light_paths(job);
    light_job.slice.first_pixel = (uint32_t)(first * count / film->active_count);
    light_job.slice.pixel_count =
        (uint32_t)((first + job->slice.pixel_count) * count / film->active_count) -
        light_job.slice.first_pixel;
    return light_job;
}

/* Adds the job's slice to every layer of the film. */
static bool run_job(const pt_film *film, const pt_job *job, uint64_t *rays, pt_error *err) {
    pt_backend *backend = film->device->backend;
    pt_job light_job = light_job_of(film, job);
    /* A back end allocates its queues before it traces, so running out of memory adds no sample. */
    bool done = false;
    do
        done = backend->calls->render(backend, job, light_job.slice.pixel_count ? &light_job : NULL,
                                      film->device->schedule, rays, err);
    while (!done && pt_device_reclaim(film->device, UINT64_MAX, err));
    if (job->slots_are_for != PT_SLOTS_FOR_PIXELS) {
        done = done && gather_samples(film, job, err);
        if (!done) /* What is left in the samples' slots must not reach another film. */
            pt_device_drop_sample_sums(film->device);
    }
    return done;
}

/* Lets each pixel take `terms` more terms, by carrying the film's sums first if they could
 * overflow. */
static bool reserve_terms(pt_film *film, uint32_t terms, pt_error *err) {
    if (film->terms + terms > PT_FILM_TERMS) {
        pt_film_carry_params params = {.film = film->sums};
        pt_launch launch = {PT_UTILITY(film_carry, &params), .items = film->sums.slots,
                            .stream_index = film->shape.stream_index};
        if (!pt_device_launch(film->device, &launch, err))
            return false;
        film->terms = 0;
    }
    film->terms += terms;
    return true;
}

/* Renders samples that all follow the job's plan. */
static bool render_slice(pt_film *film, pt_job job, pt_slice slice, uint64_t *rays, pt_error *err) {
    if (pt_film_has_layer(&film->sums, PT_LAYER_SQUARES) &&
        !use_sample_slots(film, &job, slice.pixel_count == film->active_count, err))
        return false;
    assert(job.film.low != film->open_sample || slice.sample_count == 1 ||
           slice.pixel_count == film->active_count);
    /* Each vertex of a path can add emission and a light sample, and the last an unlit colour or
     * every sun too. All the splats are one more term. */
    uint32_t crossings = job.scene.features & PT_FEATURE_MEDIUM_STACK ? PT_MAX_CROSSINGS : 0;
    uint32_t terms_per_sample =
        PT_MIN(2 * (job.settings.max_bounces + crossings) + 3 + job.scene.sun_count, PT_FILM_TERMS);
    /* Kernels count a launch's samples in 31 bits. */
    uint32_t capacity = job.slots_are_for == PT_SLOTS_FOR_PIXELS ? INT32_MAX : job.film.slots;
    uint32_t breadth =
        job.slots_are_for == PT_SLOTS_FOR_AREA ? film->sums.slots : slice.pixel_count;
    uint32_t fitting =
        PT_MIN(capacity / breadth, INT32_MAX / PT_MAX(job.light_tracing.path_count, 1));
    uint32_t most_samples = PT_CLAMP(fitting, 1, PT_FILM_TERMS / terms_per_sample);
    pt_slice *part = &job.slice;
    for (uint32_t done = 0; done < slice.sample_count; done += part->sample_count) {
        part->first_sample = slice.first_sample + done;
        part->sample_count = PT_MIN(slice.sample_count - done, most_samples);
        if (!reserve_terms(film, part->sample_count * terms_per_sample, err))
            return false;
        for (uint32_t pixels = 0; pixels < slice.pixel_count; pixels += part->pixel_count) {
            part->first_pixel = slice.first_pixel + pixels;
            part->pixel_count = PT_MIN(slice.pixel_count - pixels, capacity);
            if (!run_job(film, &job, rays, err))
                return false;
            if (pt_device_is_interrupted(film->device, job.stream_index))
                return true;
        }
    }
    return true;
}

bool pt_film_render(pt_film *film, const pt_kernel_scene *scene, const pt_kernel_settings *settings,
                    pt_slice slice, uint64_t *rays, pt_error *err) {
    assert(slice.pixel_count > 0 && slice.first_pixel + slice.pixel_count <= film->active_count);
    assert(settings->max_bounces <= PT_MAX_BOUNCES);
    assert(!film->shape.stream_index || !pt_film_has_layer(&film->sums, PT_LAYER_SQUARES));
    if (!film->sums.layers) /* Such a film only lends its stream to the passes that are traced. */
        return true;
    if (film->camera_medium == PT_NONE && !find_camera_media(film, scene, &settings->camera, err))
        return false;
    pt_job job = pt_film_job(film, scene, settings);
    job.camera_medium = film->camera_medium;
    if (film->sums.layers & PASS_LAYERS)
        job.pass_film = film->sums;
    job.scene.features |= (film->sums.group_count ? PT_FEATURE_LIGHT_GROUPS : 0) |
                          (film->sums.layers & PT_LOBE_LAYERS ? PT_FEATURE_LOBE_PASSES : 0);

    while (slice.sample_count && !pt_device_is_interrupted(film->device, job.stream_index)) {
        pt_job planned = job;
        pt_slice part = slice;
        if (!pt_plan_apply(film->device, &film->plan, &planned, part.first_sample,
                           &part.sample_count, err) ||
            !render_slice(film, planned, part, rays, err))
            return false;
        slice.first_sample += part.sample_count;
        slice.sample_count -= part.sample_count;
    }
    return true;
}
