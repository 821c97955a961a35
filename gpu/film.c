/* Films on the device: making and freeing them, and keeping their lists of active pixels. */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "gpu/kernel/film/film.h"

#include <stdlib.h>

static size_t all_slots(const pt_kernel_film *sums) {
    return (size_t)sums->slots * pt_film_layer_count(sums);
}

pt_rectangle pt_rectangle_with_border(pt_rectangle r, uint32_t width, uint32_t height) {
    uint32_t left = r.left - (r.left > 0), top = r.top - (r.top > 0);
    return (pt_rectangle){.left = left,
                          .top = top,
                          .width = PT_MIN(r.left + r.width + 1, width) - left,
                          .height = PT_MIN(r.top + r.height + 1, height) - top};
}

bool pt_film_set_active_pixels(pt_film *film, const uint32_t *pixels, uint32_t count,
                               pt_error *err) {
    uint32_t *active = NULL;
    if (count) {
        active = pt_device_allocate(film->device, count * sizeof *active, pixels, err);
        if (!active)
            return false;
    }
    pt_device_release(film->device, film->active, film->active_count * sizeof *active);
    film->active = active;
    film->active_count = count;
    return true;
}

/* Makes every pixel of the film's area active. A film of the whole picture needs no list. */
static bool activate_area(pt_film *film, pt_error *err) {
    pt_film_area area = pt_film_area_of(film);
    film->active_count = film->sums.slots;
    if (area.width == film->shape.width && area.height == film->shape.height)
        return true;
    uint32_t *pixels = pt_alloc(film->sums.slots, sizeof *pixels, err);
    if (!pixels)
        return false;
    for (uint32_t slot = 0; slot < film->sums.slots; slot++)
        pixels[slot] = pt_film_area_pixel(&area, slot);
    bool done = pt_film_set_active_pixels(film, pixels, film->sums.slots, err);
    free(pixels);
    return done;
}

static bool upload_batch(pt_film *film, pt_error *err) {
    const pt_film_shape *shape = &film->shape;
    if (!shape->pictures)
        return true;
    film->batch = (pt_kernel_batch){
        .pictures = pt_upload(&film->batch_memory, shape->pictures,
                              shape->picture_count * sizeof *shape->pictures, err),
        .picture_pixels = film->sums.slots / shape->picture_count};
    return !film->batch_memory.failed;
}

static bool allocate_arrays(pt_film *film, pt_error *err) {
    pt_kernel_film *sums = &film->sums;
    if (!upload_batch(film, err))
        return false;
    film->active_count = sums->slots;
    if (!sums->layers)
        return true;
    /* A shadow ray names its slot, in any of the layers that paths add to, in 32 bits. */
    uint32_t named_layers = sums->group_count ? pt_film_layer_count(sums)
                                              : pt_count_bits(sums->layers & PT_PATH_LAYERS);
    if ((uint64_t)sums->slots * named_layers > UINT32_MAX)
        return pt_fail(err, PT_E_LIMIT, "the picture has too many pixels for %s",
                       sums->group_count ? "so many light groups" : "a shadow catcher");
    sums->low = pt_device_allocate(film->device, pt_film_bytes(all_slots(sums)), NULL, err);
    if (!sums->low)
        return false;
    sums->high = sums->low + 3 * all_slots(sums);
    if (!activate_area(film, err))
        return false;
    if (!film->shape.adaptive)
        return true;
    film->history = pt_device_allocate(film->device, pt_history_bytes(sums), NULL, err);
    return film->history != NULL;
}

pt_film *pt_film_create(pt_device *device, const pt_film_shape *shape, pt_error *err) {
    pt_film *film = pt_alloc(1, sizeof *film, err);
    if (!film)
        return NULL;
    *film = (pt_film){.device = device,
                      .shape = *shape,
                      .sums = pt_film_layout(shape),
                      .camera_medium = PT_NONE,
                      .batch_memory = {.device = device}};
    if (allocate_arrays(film, err))
        return film;
    pt_film_destroy(film);
    return NULL;
}

void pt_film_destroy(pt_film *film) {
    if (!film)
        return;
    pt_device_release(film->device, film->sums.low, pt_film_bytes(all_slots(&film->sums)));
    pt_device_release(film->device, film->active, film->active_count * sizeof *film->active);
    pt_device_release(film->device, film->history, pt_history_bytes(&film->sums));
    pt_device_release(film->device, film->open_sample, pt_open_sample_bytes(&film->sums));
    pt_allocations_free(&film->batch_memory);
    pt_plan_free(&film->plan);
    free(film);
}

uint32_t pt_film_active_pixels(const pt_film *film) {
    return film->active_count;
}

double pt_film_tail_seconds(const pt_film *film) {
    return film->device->backend->tail_seconds[film->shape.stream_index];
}

static bool mark_converged(const pt_film *film, uint32_t samples, float noise, pt_error *err) {
    pt_adaptive_check_params params = {.film = film->sums,
                                       .area = pt_film_area_of(film),
                                       .pixels = film->active,
                                       .samples = samples,
                                       .noise = noise,
                                       .converged_at = film->history};
    pt_launch launch = {PT_UTILITY(adaptive_check, &params), .items = film->active_count,
                        .stream_index = film->shape.stream_index};
    return pt_device_launch(film->device, &launch, err);
}

bool pt_film_retire_converged(pt_film *film, uint32_t samples, float noise, pt_error *err) {
    if (!mark_converged(film, samples, noise, err))
        return false;
    size_t bytes = ((size_t)film->active_count + 1) * sizeof(uint32_t);
    uint32_t *still_active = pt_alloc(1, bytes, err); /* A count, and then the pixels. */
    if (!still_active)
        return false;
    pt_adaptive_retire_params params = {.area = pt_film_area_of(film),
                                        .samples = samples,
                                        .pixels = film->active,
                                        .converged_at = film->history,
                                        .retired_at = pt_film_retired_at(film)};
    pt_launch launch = {
        PT_UTILITY(adaptive_retire, &params), .items = film->active_count,
        .stream_index = film->shape.stream_index,
        .output = {.host = still_active, .bytes = bytes, .params_field = &params.still_active}};
    bool done = pt_device_launch(film->device, &launch, err);
    if (done && still_active[0] != film->active_count)
        done = pt_film_set_active_pixels(film, still_active + 1, still_active[0], err);
    free(still_active);
    return done;
}
