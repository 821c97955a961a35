#include "daemon/import/worker/recenter.h"

#include <math.h>
#include <string.h>

/* Below this, a float is exact to 0.03 mm if the unit is the metre. */
static const double NEAR = 1024;
/* A model is far if its distance from zero is this many times its size, as for a scene's origin. */
static const double FAR = 64;
static const double MAX_COORDINATE = 1e12;

static bool is_far_from_zero(const double position[3]) {
    return fabs(position[0]) >= NEAR || fabs(position[1]) >= NEAR || fabs(position[2]) >= NEAR;
}

bool pt_has_residual(const double position[3], const float rounded[3]) {
    bool has_any = false;
    for (int axis = 0; axis < 3 && is_far_from_zero(position); axis++)
        has_any |= (float)(position[axis] - rounded[axis]) != 0;
    return has_any;
}

void pt_residuals_add(pt_buffer *residuals, size_t vertex, const double position[3],
                      const float rounded[3]) {
    if (!is_far_from_zero(position) || (!residuals->size && !pt_has_residual(position, rounded)))
        return;
    float lost[3];
    for (int axis = 0; axis < 3; axis++)
        lost[axis] = (float)(position[axis] - rounded[axis]);
    size_t skipped = vertex * sizeof lost - residuals->size;
    char *room = pt_buffer_extend(residuals, skipped + sizeof lost);
    if (!room)
        return;
    memset(room, 0, skipped);
    memcpy(room + skipped, lost, sizeof lost);
}

/* Exporters leave unused vertices at zero, and those say nothing of where the model is. */
static bool is_placed(const float p[3]) {
    return (p[0] || p[1] || p[2]) && fabsf(p[0]) + fabsf(p[1]) + fabsf(p[2]) < MAX_COORDINATE;
}

void pt_recenter(pt_reader *reader, float *positions, size_t count, const pt_buffer *residuals) {
    if (!residuals->size)
        return;
    float low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (const float *p = positions; p < positions + 3 * count; p += 3) {
        for (int axis = 0; axis < 3 && is_placed(p); axis++) {
            low[axis] = PT_MIN(low[axis], p[axis]);
            high[axis] = PT_MAX(high[axis], p[axis]);
        }
    }
    double middle[3], distance = 0, size = 0;
    for (int axis = 0; axis < 3; axis++) {
        middle[axis] = round(((double)low[axis] + high[axis]) / 2);
        distance = hypot(distance, middle[axis]);
        size = hypot(size, (double)high[axis] - low[axis]);
    }
    if (!(distance > FAR * size))
        return;
    memcpy(reader->origin, middle, sizeof middle);
    const float *lost = PT_ITEMS(*residuals, float);
    for (size_t i = 0; i < 3 * count; i++) {
        double residual = i < residuals->size / sizeof(float) ? lost[i] : 0;
        positions[i] = (float)(positions[i] - middle[i % 3] + residual);
    }
}
