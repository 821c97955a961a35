/* Terraces are removed by wavelet shrinkage. The à trous transform splits the heights into octaves,
 * and an octave is dropped wherever it is no stronger than the error of rounding. So edges and real
 * detail stay as sharp as they were. */
#include "daemon/scene/sync/heights.h"

#include "base/parallel.h"

#include <stdlib.h>
#include <string.h>

enum { OCTAVES = 6, RADIUS = 2, ROWS_AT_A_TIME = 32 };
static const float WEIGHTS[2 * RADIUS + 1] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

/* One pass of the B-spline filter, along one axis. */
typedef struct {
    const float *from;
    float *to;
    int32_t size[2];
    int axis;
    int32_t step; /* Between taps, in texels. */
    uint32_t wrap;
    bool continues_slopes;
} filter_pass;

/* Adds a tap to `count` texels. `line` is where the axis starts for the first of them. */
static void add_tap(const filter_pass *p, const float *line, int32_t index, float weight,
                    int32_t count, float *sums) {
    int32_t size = p->size[p->axis], nearest = pt_texture_wrap_index(p->wrap, size, index);
    size_t stride = p->axis ? (size_t)p->size[0] : 1;
    const float *values = line + (size_t)nearest * stride;
    if (!p->continues_slopes || p->wrap != PT_WRAP_CLAMP || nearest == index) {
        for (int32_t i = 0; i < count; i++)
            sums[i] += weight * values[i];
        return;
    }
    /* A reflection through the edge's texel keeps a slope from flattening towards the edge. */
    const float *inside = line + (size_t)(2 * nearest - index) * stride;
    for (int32_t i = 0; i < count; i++)
        sums[i] += weight * (2 * values[i] - inside[i]);
}

static void filter_rows(void *context, size_t begin, size_t end) {
    const filter_pass *p = context;
    int32_t width = p->size[0];
    /* An axis that is shorter than the filter is left as it is. */
    int32_t step = RADIUS * p->step < p->size[p->axis] ? p->step : 0;
    for (size_t y = begin; y < end; y++) {
        const float *row = p->from + y * (size_t)width;
        float *sums = p->to + y * (size_t)width;
        memset(sums, 0, (size_t)width * sizeof *sums);
        for (int32_t tap = -RADIUS; tap <= RADIUS; tap++) {
            float weight = WEIGHTS[tap + RADIUS];
            int32_t shift = tap * step, first = PT_MAX(-shift, 0), count = width - abs(shift);
            if (p->axis) {
                add_tap(p, p->from, (int32_t)y + shift, weight, width, sums);
                continue;
            }
            add_tap(p, row, first + shift, weight, count, sums + first);
            for (int32_t i = 0, x = shift < 0 ? 0 : count; i < abs(shift); i++, x++)
                add_tap(p, row, x + shift, weight, 1, sums + x);
        }
    }
}

typedef struct {
    const pt_image_data *image;
    const pt_texture_sampling *sampling;
    float *heights;
    float *finer, *coarser; /* The heights, low-pass filtered above and below the octave. */
    float *power, *between;
} shrinkage;

/* `to` may be `from`. */
static void blur(const shrinkage *s, const float *from, float *to, int32_t step) {
    for (int axis = 0; axis < 2; axis++) {
        filter_pass pass = {.from = axis ? s->between : from,
                            .to = axis ? to : s->between,
                            .size = {(int32_t)s->image->width, (int32_t)s->image->height},
                            .axis = axis,
                            .step = step,
                            .wrap = s->sampling->wrap[axis],
                            .continues_slopes = from != s->power};
        pt_parallel_for(s->image->height, ROWS_AT_A_TIME, filter_rows, &pass);
    }
}

static void measure_power(void *context, size_t begin, size_t end) {
    const shrinkage *s = context;
    for (size_t i = begin; i < end; i++)
        s->power[i] = pt_square((s->finer[i] - s->coarser[i]) * UINT8_MAX);
}

/* Rounding has a variance of 1/12 of a step squared. An octave with three times that is kept. */
static void shrink(void *context, size_t begin, size_t end) {
    const shrinkage *s = context;
    for (size_t i = begin; i < end; i++)
        s->heights[i] -= pt_clamp(1.5f - 6 * s->power[i], 0, 1) * (s->finer[i] - s->coarser[i]);
}

static bool remove_terraces(shrinkage *s, pt_error *err) {
    enum { TEXELS_AT_A_TIME = 1 << 16 };
    size_t count = (size_t)s->image->width * s->image->height;
    float *planes = pt_alloc(count, 4 * sizeof *planes, err);
    if (!planes)
        return false;
    s->finer = memcpy(planes, s->heights, count * sizeof *planes);
    s->coarser = planes + count;
    s->power = planes + 2 * count;
    s->between = planes + 3 * count;
    for (int octave = 0; octave < OCTAVES; octave++) {
        blur(s, s->finer, s->coarser, 1 << octave);
        pt_parallel_for(count, TEXELS_AT_A_TIME, measure_power, s);
        blur(s, s->power, s->power, 1 << octave);
        pt_parallel_for(count, TEXELS_AT_A_TIME, shrink, s);
        float *spare = s->finer;
        s->finer = s->coarser;
        s->coarser = spare;
    }
    free(planes);
    return true;
}

float *pt_heights_of(const pt_image_data *image, const pt_texture_sampling *sampling,
                     pt_arena *arena, pt_error *err) {
    size_t count = (size_t)image->width * image->height;
    float *heights = pt_arena_alloc(arena, count, sizeof *heights, err);
    if (!heights)
        return NULL;
    for (size_t i = 0; i < count; i++)
        heights[i] = pt_image_channel(image, 4 * i);
    if (image->floats || image->shorts)
        return heights;
    shrinkage s = {.image = image, .sampling = sampling, .heights = heights};
    return remove_terraces(&s, err) ? heights : NULL;
}
