/* Copies of films: to and from host memory for checkpoints, and snapshots on the device. */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "gpu/kernel/film/film.h"

#include <stdlib.h>

size_t pt_film_sum_count(const pt_kernel_film *sums) {
    return (size_t)3 * sums->slots * pt_film_layer_count(sums);
}

bool pt_film_copy_create(pt_film_copy *copy, const pt_film_shape *shape, pt_error *err) {
    *copy = (pt_film_copy){.shape = *shape, .sums = pt_film_layout(shape)};
    size_t count = pt_film_sum_count(&copy->sums);
    copy->sums.low = pt_alloc(2 * count, sizeof(uint64_t), err);
    if (!copy->sums.low)
        return false;
    copy->sums.high = copy->sums.low + count;
    if (!shape->adaptive)
        return true;
    copy->history = pt_alloc(1, pt_history_bytes(&copy->sums), err);
    return copy->history != NULL;
}

void pt_film_copy_free(pt_film_copy *copy) {
    free(copy->sums.low);
    free(copy->history);
    *copy = (pt_film_copy){0};
}

/* Copies a film's sums, and its history if it has one, in either direction. */
static bool transfer(const pt_film *film, uint64_t *sums, const uint64_t *from_sums,
                     uint32_t *history, const uint32_t *from_history, pt_error *err) {
    pt_backend *backend = film->device->backend;
    size_t sum_bytes = 2 * pt_film_sum_count(&film->sums) * sizeof *sums;
    if (!backend->calls->copy(backend, sums, from_sums, sum_bytes, err))
        return false;
    return !history ||
           backend->calls->copy(backend, history, from_history, pt_history_bytes(&film->sums), err);
}

bool pt_film_read(const pt_film *film, pt_film_copy *copy, pt_error *err) {
    if (!pt_film_copy_create(copy, &film->shape, err))
        return false;
    return transfer(film, copy->sums.low, film->sums.low, copy->history, film->history, err);
}

/* Leaves active only the pixels that had not retired in the copy. */
static bool restore_active_pixels(pt_film *film, const pt_film_copy *copy, pt_error *err) {
    const uint32_t *retired_at = copy->history + copy->sums.slots;
    pt_film_area area = pt_film_area_of(film);
    uint32_t *active = pt_alloc(film->sums.slots, sizeof *active, err);
    if (!active)
        return false;
    uint32_t count = 0;
    for (uint32_t slot = 0; slot < film->sums.slots; slot++)
        if (!retired_at[slot])
            active[count++] = pt_film_area_pixel(&area, slot);
    bool done = pt_film_set_active_pixels(film, active, count, err);
    free(active);
    return done;
}

pt_film *pt_film_restore(pt_device *device, const pt_film_copy *copy, pt_error *err) {
    pt_film *film = pt_film_create(device, &copy->shape, err);
    if (!film)
        return NULL;
    bool done = transfer(film, film->sums.low, copy->sums.low, film->history, copy->history, err);
    if (done && copy->history)
        done = restore_active_pixels(film, copy, err);
    if (done)
        return film;
    pt_film_destroy(film);
    return NULL;
}

pt_film *pt_film_snapshot(const pt_film *film, pt_error *err) {
    pt_film *snapshot = pt_film_create(film->device, &film->shape, err);
    if (snapshot && !transfer(film, snapshot->sums.low, film->sums.low, snapshot->history,
                              film->history, err)) {
        pt_film_destroy(snapshot);
        return NULL;
    }
    return snapshot;
}
