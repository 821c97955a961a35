/* Films in host memory, and the way there and back. */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "gpu/kernel/film/film.h"

#include <stdlib.h>

size_t pt_film_sum_count(const pt_kernel_film *sums) {
    return (size_t)3 * sums->slots * pt_count_bits(sums->layers);
}

bool pt_film_copy_create(pt_film_copy *copy, const pt_film_shape *shape, pt_error *err) {
    *copy = (pt_film_copy){
        *shape, {.slots = shape->area.width * shape->area.height, .layers = shape->layers}};
    size_t count = pt_film_sum_count(&copy->sums);
    if (!(copy->sums.low = pt_alloc(2 * count, sizeof(uint64_t), err)))
        return false;
    copy->sums.high = copy->sums.low + count;
    return !shape->adaptive || (copy->history = pt_alloc(1, pt_history_bytes(&copy->sums), err));
}

void pt_film_copy_free(pt_film_copy *copy) {
    free(copy->sums.low);
    free(copy->history);
    *copy = (pt_film_copy){0};
}

static bool transfer(const pt_film *film, uint64_t *sums, const uint64_t *from_sums,
                     uint32_t *history, const uint32_t *from_history, pt_error *err) {
    pt_backend *backend = film->device->backend;
    return backend->calls->copy(backend, sums, from_sums,
                                2 * pt_film_sum_count(&film->sums) * sizeof *sums, err) &&
           (!history || backend->calls->copy(backend, history, from_history,
                                             pt_history_bytes(&film->sums), err));
}

bool pt_film_read(const pt_film *film, pt_film_copy *copy, pt_error *err) {
    return pt_film_copy_create(copy, &film->shape, err) &&
           transfer(film, copy->sums.low, film->sums.low, copy->history, film->history, err);
}

static bool close_pixels(pt_film *film, const uint32_t *closed_at, pt_error *err) {
    const pt_rectangle *area = &film->shape.area;
    uint32_t *open = pt_alloc(film->sums.slots, sizeof *open, err), count = 0;
    for (uint32_t i = 0; open && i < film->sums.slots; i++)
        if (!closed_at[i])
            open[count++] =
                (area->top + i / area->width) * film->shape.width + area->left + i % area->width;
    bool done = open && pt_film_set_open_pixels(film, open, count, err);
    free(open);
    return done;
}

pt_film *pt_film_restore(pt_device *device, const pt_film_copy *copy, pt_error *err) {
    pt_film *film = pt_film_create(device, &copy->shape, err);
    if (film && transfer(film, film->sums.low, copy->sums.low, film->history, copy->history, err) &&
        (!copy->history || close_pixels(film, copy->history + copy->sums.slots, err)))
        return film;
    pt_film_destroy(film);
    return NULL;
}
