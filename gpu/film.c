/* Films: adding samples to them, closing their pixels, and developing them. */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "gpu/kernel/film/denoise.h"

#include <stdlib.h>

enum {
    PATH_LAYERS = (1 << PT_LAYER_SQUARES) - 1,
    SURVEY_LAYERS = 1 << PT_LAYER_ALBEDO | 1 << PT_LAYER_NORMAL | 1 << PT_LAYER_COVERAGE,
};

static size_t all_slots(const pt_kernel_film *sums) {
    return (size_t)sums->slots * pt_count_bits(sums->layers);
}

bool pt_film_set_open_pixels(pt_film *film, const uint32_t *pixels, uint32_t count, pt_error *err) {
    uint32_t *open = NULL;
    if (count && !(open = pt_device_allocate(film->device, count * sizeof *open, pixels, err)))
        return false;
    pt_device_release(film->device, film->open, film->open_count * sizeof *open);
    film->open = open;
    film->open_count = count;
    return true;
}

static bool open_area(pt_film *film, pt_error *err) {
    const pt_rectangle *area = &film->shape.area;
    film->open_count = film->sums.slots;
    if (area->width == film->shape.width && area->height == film->shape.height)
        return true;
    uint32_t *pixels = pt_alloc(film->open_count, sizeof *pixels, err);
    for (uint32_t i = 0; pixels && i < film->open_count; i++)
        pixels[i] =
            (area->top + i / area->width) * film->shape.width + area->left + i % area->width;
    bool done = pixels && pt_film_set_open_pixels(film, pixels, film->open_count, err);
    free(pixels);
    return done;
}

pt_film *pt_film_create(pt_device *device, const pt_film_shape *shape, pt_error *err) {
    pt_film *film = pt_alloc(1, sizeof *film, err);
    if (!film)
        return NULL;
    *film = (pt_film){
        device, *shape, {.slots = shape->area.width * shape->area.height, .layers = shape->layers}};
    film->camera_interior = PT_NONE;
    pt_kernel_film *sums = &film->sums;
    if ((uint64_t)sums->slots * pt_count_bits(sums->layers & PATH_LAYERS) > UINT32_MAX)
        pt_error_set(err, PT_E_LIMIT, "the picture has too many pixels for a shadow catcher");
    else if ((sums->low = pt_device_allocate(device, pt_film_bytes(all_slots(sums)), NULL, err)))
        sums->high = sums->low + 3 * all_slots(sums);
    if (sums->low && open_area(film, err) &&
        (!shape->adaptive ||
         (film->history = pt_device_allocate(device, pt_history_bytes(&film->sums), NULL, err))))
        return film;
    pt_film_destroy(film);
    return NULL;
}

void pt_film_destroy(pt_film *film) {
    if (!film)
        return;
    pt_device_release(film->device, film->sums.low, pt_film_bytes(all_slots(&film->sums)));
    pt_device_release(film->device, film->open, film->open_count * sizeof *film->open);
    pt_device_release(film->device, film->history, pt_history_bytes(&film->sums));
    free(film);
}

uint32_t pt_film_active_pixels(const pt_film *film) {
    return film->open_count;
}

void pt_spread_seed(uint64_t seed, uint32_t words[2]) {
    /* Feistel rounds: different seeds give different words, and each word depends on every bit. */
    words[0] = (uint32_t)seed;
    words[1] = (uint32_t)(seed >> 32);
    for (uint32_t round = 1; round <= 3; round++)
        words[round & 1] ^= pt_hash(words[~round & 1] + round * 0x9e3779b9u);
}

static pt_chore chore_on(const pt_film *film, const pt_kernel_scene *scene,
                         const pt_kernel_settings *settings) {
    const pt_device *device = film->device;
    return (pt_chore){.job = {*scene, film->sums, device->sobol, device->tables, film->open,
                              .stream_index = film->shape.stream_index, .settings = *settings},
                      .film = film->sums,
                      .area = film->shape.area,
                      .calm_at = film->history,
                      .closed_at = film->history ? film->history + film->sums.slots : NULL};
}

static bool run(const pt_film *film, pt_chore_kind kind, pt_chore *chore, uint32_t count,
                pt_error *err) {
    pt_backend *backend = film->device->backend;
    chore->count = count;
    return backend->calls->run_chore(backend, kind, chore, NULL, 0, err);
}

/* A sample's square needs all of its terms, so each sample of a launch gets a slot of its own. */
static bool use_sample_slots(pt_film *film, pt_job *job, pt_error *err) {
    pt_device *device = film->device;
    size_t slots = device->backend->sample_slots;
    if (!pt_device_sample_sums(device, err))
        return false;
    uint32_t layers = film->sums.layers & PATH_LAYERS;
    job->film = (pt_kernel_film){device->sample_sums, device->sample_sums + 3 * slots,
                                 (uint32_t)slots / pt_count_bits(layers), layers};
    job->slot_for_each_sample = true;
    return true;
}

/* A camera is in a solid if that surrounds it. One that is not closed might be a mere pane. */
static bool locate_camera(pt_film *film, pt_chore *chore, pt_error *err) {
    pt_backend *backend = film->device->backend;
    uint32_t seen[4] = {0};
    chore->count = PT_COUNT(seen);
    if (film->camera_interior == PT_NONE) {
        if (chore->job.scene.interior_count > 1 &&
            !backend->calls->run_chore(backend, PT_CHORE_locate, chore, seen, sizeof seen, err))
            return false;
        film->camera_interior =
            seen[0] == seen[1] && seen[0] == seen[2] && seen[0] == seen[3] ? seen[0] : 0;
    }
    chore->job.camera_interior = film->camera_interior;
    return true;
}

static bool launch(pt_film *film, pt_chore *chore, uint64_t *rays, pt_error *err) {
    pt_backend *backend = film->device->backend;
    const pt_job *job = &chore->job;
    uint32_t features =
        job->scene.features | (job->settings.sampler == PT_SAMPLER_SOBOL ? 0 : PT_FEATURE_PHILOX);
    uint32_t pixels = job->slice.pixel_count;
    if (backend->calls->render(backend, job, features, film->device->schedule, rays, err) &&
        (!job->slot_for_each_sample || run(film, PT_CHORE_resolve, chore, 3 * pixels, err)))
        return !(film->sums.layers & SURVEY_LAYERS) ||
               run(film, PT_CHORE_survey, chore, pixels, err);
    /* What is left in the samples' slots must not reach another film. */
    if (job->slot_for_each_sample)
        pt_device_drop_sample_sums(film->device);
    return false;
}

bool pt_film_render(pt_film *film, const pt_kernel_scene *scene, const pt_kernel_settings *settings,
                    pt_slice slice, uint64_t *rays, pt_error *err) {
    assert(slice.pixel_count > 0 && slice.first_pixel + slice.pixel_count <= film->open_count);
    assert(settings->max_bounces <= PT_MAX_BOUNCES);
    assert(!film->shape.stream_index || !pt_has_layer(&film->sums, PT_LAYER_SQUARES));
    pt_chore chore = chore_on(film, scene, settings);
    pt_slice *part = &chore.job.slice;
    if (!locate_camera(film, &chore, err) ||
        (pt_has_layer(&film->sums, PT_LAYER_SQUARES) && !use_sample_slots(film, &chore.job, err)))
        return false;
    /* Each step can add emission and a light sample, and the last an unlit colour too. */
    uint32_t terms_per_sample =
        2 * (settings->max_bounces +
             (scene->features & PT_FEATURE_MEDIUM_STACK ? PT_MAX_CROSSINGS : 0)) +
        2;
    /* Kernels count a launch's samples in 31 bits. */
    uint32_t room = chore.job.slot_for_each_sample ? chore.job.film.slots : INT32_MAX;
    uint32_t most_samples = PT_CLAMP(room / slice.pixel_count, 1, PT_FILM_TERMS / terms_per_sample);
    for (uint32_t done = 0; done < slice.sample_count; done += part->sample_count) {
        part->first_sample = slice.first_sample + done;
        part->sample_count = PT_MIN(slice.sample_count - done, most_samples);
        uint32_t terms = part->sample_count * terms_per_sample;
        if (film->terms + terms > PT_FILM_TERMS) {
            if (!run(film, PT_CHORE_carry, &chore, film->sums.slots, err))
                return false;
            film->terms = 0;
        }
        film->terms += terms;
        for (uint32_t pixels = 0; pixels < slice.pixel_count; pixels += part->pixel_count) {
            part->first_pixel = slice.first_pixel + pixels;
            part->pixel_count = PT_MIN(slice.pixel_count - pixels, room);
            if (!launch(film, &chore, rays, err))
                return false;
        }
    }
    return true;
}

bool pt_film_retire_converged(pt_film *film, uint32_t samples, float noise, pt_error *err) {
    pt_backend *backend = film->device->backend;
    pt_chore chore =
        chore_on(film, &(pt_kernel_scene){0}, &(pt_kernel_settings){.width = film->shape.width});
    chore.how.samples = samples;
    chore.noise = noise;
    size_t bytes = ((size_t)film->open_count + 1) * sizeof(uint32_t);
    uint32_t *open = pt_alloc(1, bytes, err);
    bool done =
        open && run(film, PT_CHORE_judge, &chore, film->open_count, err) &&
        backend->calls->run_chore(backend, PT_CHORE_close, &chore, open, bytes, err) &&
        (open[0] == film->open_count || pt_film_set_open_pixels(film, open + 1, open[0], err));
    free(open);
    return done;
}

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

static pt_chore developing(const pt_film *film, const pt_kernel_scene *scene,
                           const pt_kernel_settings *settings, const pt_resolve_params *how,
                           uint32_t count) {
    pt_chore chore = chore_on(film, scene, settings);
    chore.how = *how;
    chore.count = count;
    return chore;
}

/* `memory` has a guide and two colours for each slot. Leaves the result in chore->filtered. */
static bool denoise(const pt_film *film, pt_chore *chore, char *memory, pt_error *err) {
    enum { GUIDE_SAMPLES = 4 };
    uint32_t slots = film->sums.slots;
    pt_vec4 *colors = (pt_vec4 *)(memory + slots * sizeof(pt_guide));
    chore->job.slice = (pt_slice){.first_sample = chore->how.first_sample,
                                  .sample_count = PT_MIN(chore->how.samples, GUIDE_SAMPLES)};
    chore->input = chore->output = memory;
    bool done = run(film, PT_CHORE_guide, chore, slots, err);
    chore->output = colors;
    done = done && run(film, PT_CHORE_prepare, chore, slots, err);
    for (chore->level = 0; done && chore->level < PT_DENOISE_LEVELS; chore->level++) {
        chore->filtered = chore->output;
        chore->output = chore->level % 2 ? colors : colors + slots;
        done = run(film, PT_CHORE_smooth, chore, slots, err);
    }
    chore->filtered = chore->output;
    return done;
}

bool pt_film_resolve(const pt_film *film, const pt_kernel_scene *scene,
                     const pt_kernel_settings *settings, const pt_resolve_params *how,
                     void *picture, pt_error *err) {
    pt_backend *backend = film->device->backend;
    uint32_t layers = pt_layers_for_pass(how->pass);
    assert(!(layers & ~film->sums.layers));
    pt_chore chore = developing(film, scene, settings, how, 0);
    size_t bytes = film->sums.slots * (sizeof(pt_guide) + 2 * sizeof(pt_vec4));
    char *memory = how->denoise ? pt_device_allocate(film->device, bytes, NULL, err) : NULL;
    bool done = !how->denoise || (memory && denoise(film, &chore, memory, err));
    chore.count = how->region.width * how->region.height;
    done = done && backend->calls->run_chore(backend, layers ? PT_CHORE_develop : PT_CHORE_measure,
                                             &chore, picture, pt_resolved_bytes(how), err);
    pt_device_release(film->device, memory, bytes);
    return done;
}

bool pt_film_read_guides(const pt_film *film, const pt_kernel_scene *scene,
                         const pt_kernel_settings *settings, const pt_resolve_params *how,
                         pt_guide *guides, pt_error *err) {
    enum { GUIDE_SAMPLES = 16 };
    pt_backend *backend = film->device->backend;
    pt_chore chore = developing(film, scene, settings, how, film->sums.slots);
    chore.job.slice = (pt_slice){.first_sample = how->first_sample,
                                 .sample_count = PT_MIN(how->samples, GUIDE_SAMPLES)};
    return backend->calls->run_chore(backend, PT_CHORE_guide, &chore, guides,
                                     chore.count * sizeof *guides, err);
}

bool pt_film_pick(const pt_film *film, const pt_kernel_scene *scene,
                  const pt_kernel_settings *settings, const pt_resolve_params *how,
                  pt_picked *picked, pt_error *err) {
    pt_backend *backend = film->device->backend;
    pt_chore chore = developing(film, scene, settings, how, 1);
    return backend->calls->run_chore(backend, PT_CHORE_pick, &chore, picked, sizeof *picked, err);
}
