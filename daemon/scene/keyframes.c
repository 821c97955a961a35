#include "daemon/scene/keyframes.h"

#include <string.h>

static bool plays(const pt_curve *curve, pt_playback playback) {
    return curve->animation == PT_NO_INDEX || (playback && playback[curve->animation] >= 0);
}

const pt_curve *pt_keyframes_find(const pt_keyframes *keyframes, pt_playback playback,
                                  const char *group, const char *key) {
    for (uint32_t i = 0; keyframes && i < keyframes->curve_count; i++) {
        const pt_curve *curve = &keyframes->curves[i];
        if (plays(curve, playback) && strcmp(curve->key, key) == 0 &&
            strcmp(curve->group ? curve->group : "", group ? group : "") == 0)
            return curve;
    }
    return NULL;
}

const pt_curve *pt_keyframes_next(const pt_keyframes *keyframes, pt_playback playback,
                                  const pt_curve *previous) {
    if (!keyframes || !keyframes->curve_count)
        return NULL;
    const pt_curve *end = keyframes->curves + keyframes->curve_count;
    for (const pt_curve *curve = previous ? previous + 1 : keyframes->curves; curve < end; curve++)
        if (plays(curve, playback) &&
            pt_keyframes_find(keyframes, playback, curve->group, curve->key) == curve)
            return curve;
    return NULL;
}

void pt_hermite_weights(double t, double span, double weights[4]) {
    double s = 1 - t;
    weights[0] = s * s * (1 + 2 * t);
    weights[1] = t * t * (1 + 2 * s);
    weights[2] = span * t * s * s;
    weights[3] = -span * t * t * s;
}

void pt_slerp_weights(double cosine, double weights[2]) {
    double angle = acos(fmin(fabs(cosine), 1));
    for (int i = 0; i < 2 && angle > 1e-4; i++)
        weights[i] = sin(weights[i] * angle) / sin(angle);
    weights[1] = copysign(weights[1], cosine);
}

static void slerp(const double from[4], const double to[4], double t, double result[4]) {
    double weights[2] = {1 - t, t}, cosine = 0;
    for (int i = 0; i < 4; i++)
        cosine += from[i] * to[i];
    pt_slerp_weights(cosine, weights);
    for (int i = 0; i < 4; i++)
        result[i] = weights[0] * from[i] + weights[1] * to[i];
}

static pt_point lerp_points(pt_point from, pt_point to, double t) {
    return pt_point_along(from, pt_point_along(to, from, -1), t);
}

static pt_transform lerp_transforms(const pt_transform *from, const pt_transform *to, double t) {
    return (pt_transform){lerp_points(from->x, to->x, t), lerp_points(from->y, to->y, t),
                          lerp_points(from->z, to->z, t), lerp_points(from->origin, to->origin, t)};
}

/* The rotations go by slerp, and the stretches and translations in straight lines (Shoemake and
 * Duff 1992). A flat matrix has no rotation of its own, and takes the other's. */
static pt_transform blend_transforms(const pt_transform *from, const pt_transform *to, double t) {
    double first[4] = {0, 0, 0, 1}, second[4] = {0, 0, 0, 1};
    bool has_first = pt_transform_rotation(from, first);
    if (!pt_transform_rotation(to, second))
        memcpy(second, first, sizeof first);
    if (!has_first)
        memcpy(first, second, sizeof first);
    pt_transform first_stretch = pt_transform_unrotated(from, first),
                 second_stretch = pt_transform_unrotated(to, second);
    pt_trs trs = {.matrix = lerp_transforms(&first_stretch, &second_stretch, t),
                  .scale = {1, 1, 1},
                  .is_quaternion = true};
    slerp(first, second, t, trs.rotation);
    pt_transform result = pt_transform_from_trs(&trs);
    result.origin = lerp_points(from->origin, to->origin, t);
    return result;
}

static pt_transform inverted(pt_transform transform) {
    pt_transform inverse;
    return pt_transform_invert_any(&transform, &inverse) ? inverse : transform;
}

static void blend_matrices(const pt_curve *curve, const double *from, const double *to, double t,
                           double *value) {
    pt_transform first, second, result;
    memcpy(&first, from, sizeof first);
    memcpy(&second, to, sizeof second);
    if (curve->kind == PT_CURVE_EXTRINSICS) {
        first = inverted(first);
        second = inverted(second);
        result = inverted(blend_transforms(&first, &second, t));
    } else {
        result = blend_transforms(&first, &second, t);
    }
    memcpy(value, &result, sizeof result);
}

static void blend_cubic(const pt_curve *curve, const double *from, const double *to, double t,
                        double span, double *value) {
    double w[4];
    pt_hermite_weights(t, span, w);
    const double *out_tangent = from + curve->width, *in_tangent = to - curve->width;
    for (size_t i = 0; i < curve->width; i++) {
        double sum = w[0] * from[i] + w[1] * to[i] + w[2] * out_tangent[i] + w[3] * in_tangent[i];
        value[i] = PT_CLAMP(sum, curve->minimum, curve->maximum);
    }
}

/* The last keyframe that is not after `time`, or else the first. */
static uint32_t key_before(const pt_curve *curve, double time) {
    uint32_t key = 0;
    for (uint32_t end = curve->count; end - key > 1;) {
        uint32_t middle = key + (end - key) / 2;
        *(curve->times[middle] <= time ? &key : &end) = middle;
    }
    return key;
}

/* Whether the curve has the value of this key at the time. */
static bool stands_still(const pt_curve *curve, uint32_t key, double time) {
    return curve->interpolation == PT_STEP || curve->kind == PT_CURVE_FLAG ||
           key + 1 == curve->count || time <= curve->times[key];
}

static double blend_numbers(const pt_curve *curve, double from, double to, double t) {
    return PT_CLAMP(from + t * (to - from), curve->minimum, curve->maximum);
}

void pt_curve_evaluate(const pt_curve *curve, pt_playback playback, double time, double *value) {
    double period = curve->animation == PT_NO_INDEX ? 0 : playback[curve->animation];
    if (period > 0)
        time -= floor(time / period) * period;
    uint32_t key = key_before(curve, time);
    bool cubic = curve->interpolation == PT_CUBIC;
    size_t width = curve->width, stride = cubic ? 3 * width : width;
    const double *from = curve->values + key * stride + (cubic ? width : 0), *to = from + stride;
    if (stands_still(curve, key, time) ||
        (!cubic && memcmp((const void *)from, (const void *)to, width * sizeof *from) == 0)) {
        memcpy(value, from, width * sizeof *value);
        return;
    }
    double span = curve->times[key + 1] - curve->times[key], t = (time - curve->times[key]) / span;
    if (cubic)
        blend_cubic(curve, from, to, t, span, value);
    else if (curve->kind == PT_CURVE_QUATERNION)
        slerp(from, to, t, value);
    else if (curve->kind != PT_CURVE_NUMBERS)
        blend_matrices(curve, from, to, t, value);
    else
        for (size_t i = 0; i < width; i++)
            value[i] = blend_numbers(curve, from[i], to[i], t);
}

double pt_curve_component(const pt_curve *curve, double time, uint32_t component) {
    uint32_t key = key_before(curve, time);
    const double *from = curve->values + (size_t)key * curve->width + component;
    if (stands_still(curve, key, time))
        return *from;
    double t = (time - curve->times[key]) / (curve->times[key + 1] - curve->times[key]);
    return blend_numbers(curve, *from, from[curve->width], t);
}

pt_point pt_keyframes_point(const pt_keyframes *keyframes, pt_playback playback, const char *key,
                            double time, pt_point rest) {
    const pt_curve *curve = pt_keyframes_find(keyframes, playback, NULL, key);
    if (!curve)
        return rest;
    double value[3] = {0};
    pt_curve_evaluate(curve, playback, time, value);
    return curve->width == 1 ? (pt_point){value[0], value[0], value[0]}
                             : (pt_point){value[0], value[1], value[2]};
}
