/* Adding samples to a film: cuts a slice into launches that the film's sums can take. */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "gpu/kernel/film/film.h"
#include "gpu/kernel/sample/sampler.h"

/* The layers that pt_pass_accumulate_kernel adds to. */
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
    return (pt_job){.scene = *scene,
                    .film = film->sums,
                    .sobol = film->device->sobol,
                    .tables = film->device->tables,
                    .pixels = film->active,
                    .stream_index = film->shape.stream_index,
                    .settings = *settings};
}

/* Sets the film's camera_medium. The camera is in a solid only if every direction says so, because
 * a mesh that is not closed might be a mere pane. */
static bool find_camera_medium(pt_film *film, const pt_kernel_scene *scene,
                               const pt_kernel_camera *camera, pt_error *err) {
    uint32_t found[PT_MEDIUM_QUERY_DIRECTIONS] = {0};
    pt_query_medium_params params = {.scene = *scene,
                                     .position = camera->poses[PT_STEP_NOW].position};
    pt_launch launch = {
        PT_UTILITY(query_medium, &params), .items = PT_COUNT(found),
        .stream_index = film->shape.stream_index,
        .output = {.host = found, .bytes = sizeof found, .params_field = &params.found}};
    bool has_solids = scene->medium_count > 1;
    if (has_solids && !pt_device_launch(film->device, &launch, err))
        return false;
    film->camera_medium = found[0];
    for (size_t i = 1; i < PT_COUNT(found); i++)
        if (found[i] != found[0])
            film->camera_medium = 0;
    return true;
}

/* Makes the job's paths add to a slot for each sample: see kernel/film/variance.h. */
static bool use_sample_slots(const pt_film *film, pt_job *job, pt_error *err) {
    uint64_t *sums = pt_device_sample_sums(film->device, err);
    if (!sums)
        return false;
    size_t slots = film->device->backend->sample_slots;
    uint32_t layers = film->sums.layers & PT_PATH_LAYERS;
    job->film = (pt_kernel_film){.low = sums,
                                 .high = sums + 3 * slots,
                                 .slots = (uint32_t)slots / pt_count_bits(layers),
                                 .layers = layers};
    job->slot_for_each_sample = true;
    return true;
}

static bool gather_samples(const pt_film *film, const pt_job *job, pt_error *err) {
    pt_film_gather_params params = {.sample_sums = job->film,
                                    .film = film->sums,
                                    .area = pt_film_area_of(film),
                                    .pixels = job->pixels,
                                    .slice = job->slice};
    pt_launch launch = {PT_UTILITY(film_gather, &params), .items = 3 * job->slice.pixel_count,
                        .item_cost = job->slice.sample_count, .stream_index = job->stream_index};
    return pt_device_launch(film->device, &launch, err);
}

static bool accumulate_passes(const pt_film *film, const pt_job *job, pt_error *err) {
    pt_pass_accumulate_params params = {
        .job = *job, .film = film->sums, .area = pt_film_area_of(film)};
    pt_launch launch = {PT_UTILITY(pass_accumulate, &params), .items = job->slice.pixel_count,
                        .item_cost = job->slice.sample_count, .stream_index = job->stream_index};
    return pt_device_launch(film->device, &launch, err);
}

/* Adds the job's slice to every layer of the film. */
static bool run_job(const pt_film *film, const pt_job *job, uint64_t *rays, pt_error *err) {
    pt_backend *backend = film->device->backend;
    uint32_t features =
        job->scene.features | (job->settings.sampler == PT_SAMPLER_SOBOL ? 0 : PT_FEATURE_PHILOX);
    /* A back end allocates its queues before it traces, so running out of memory adds no sample. */
    bool done = false;
    do
        done = backend->calls->render(backend, job, features, film->device->schedule, rays, err);
    while (!done && pt_device_reclaim(film->device, UINT64_MAX, err));
    if (job->slot_for_each_sample) {
        done = done && gather_samples(film, job, err);
        if (!done) /* What is left in the samples' slots must not reach another film. */
            pt_device_drop_sample_sums(film->device);
    }
    if (done && (film->sums.layers & PASS_LAYERS) &&
        !pt_device_is_interrupted(film->device, job->stream_index))
        done = accumulate_passes(film, job, err);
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

bool pt_film_render(pt_film *film, const pt_kernel_scene *scene, const pt_kernel_settings *settings,
                    pt_slice slice, uint64_t *rays, pt_error *err) {
    assert(slice.pixel_count > 0 && slice.first_pixel + slice.pixel_count <= film->active_count);
    assert(settings->max_bounces <= PT_MAX_BOUNCES);
    assert(!film->shape.stream_index || !pt_film_has_layer(&film->sums, PT_LAYER_SQUARES));
    if (film->camera_medium == PT_NONE && !find_camera_medium(film, scene, &settings->camera, err))
        return false;
    pt_job job = pt_film_job(film, scene, settings);
    job.camera_medium = film->camera_medium;
    if (pt_film_has_layer(&film->sums, PT_LAYER_SQUARES) && !use_sample_slots(film, &job, err))
        return false;
    /* Each vertex of a path can add emission and a light sample, and the last an unlit colour too.
     */
    uint32_t crossings = scene->features & PT_FEATURE_MEDIUM_STACK ? PT_MAX_CROSSINGS : 0;
    uint32_t terms_per_sample = 2 * (settings->max_bounces + crossings) + 2;
    /* Kernels count a launch's samples in 31 bits. */
    uint32_t capacity = job.slot_for_each_sample ? job.film.slots : INT32_MAX;
    uint32_t most_samples =
        PT_CLAMP(capacity / slice.pixel_count, 1, PT_FILM_TERMS / terms_per_sample);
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
