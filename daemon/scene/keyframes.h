/* The `keyframes` of a document's entry or of a camera: some of its keys as functions of time. They
 * are immutable and counted, so any thread may read them. */
#pragma once

#include "base/memory.h"
#include "daemon/import/model.h"
#include "daemon/scene/counted.h"
#include "daemon/scene/transform.h"

/* What a curve's values are, which decides how they are interpolated. */
typedef enum {
    PT_CURVE_NUMBERS,
    PT_CURVE_FLAG,       /* 0 or 1, which holds until the next keyframe. */
    PT_CURVE_QUATERNION, /* [x, y, z, w] */
    PT_CURVE_MATRIX,     /* A pt_transform. */
    PT_CURVE_EXTRINSICS, /* The same, but its inverse is what is interpolated. */
} pt_curve_kind;

/* One key over time. */
typedef struct {
    const char *group, *key; /* The key, and the member that holds it or NULL: "sky" and "haze". */
    pt_curve_kind kind;
    pt_interpolation interpolation;
    uint32_t animation; /* The one of a model that it belongs to; PT_NO_INDEX in a document. */
    uint32_t count;     /* Of keyframes: at least 1. */
    uint32_t width;     /* The numbers in a value. */
    uint32_t rank;      /* 0 if a value is one number, 1 for a list, and 2 for a list of rows. */
    uint32_t columns;   /* In each of those rows. */
    double minimum, maximum; /* Of each number, since a cubic spline can overshoot. */
    const double *times;     /* In seconds, never decreasing. */
    const double *values; /* For each keyframe a value; if cubic: in-tangent, value, out-tangent. */
} pt_curve;

typedef struct {
    pt_counted counted;
    /* The document's come first. Of several for one key, the first that plays counts. */
    pt_curve *curves;
    uint32_t curve_count;
    pt_arena arena;
} pt_keyframes;

/* How a model's animations play: for each, PT_STOPPED, or 0 to play once, or the period of its
 * loop. NULL serves keyframes that are not a model's. */
typedef const double *pt_playback;
#define PT_STOPPED (-1.0)

/* The curve that drives this key, or NULL. `keyframes` and `group` may be NULL. */
const pt_curve *pt_keyframes_find(const pt_keyframes *keyframes, pt_playback playback,
                                  const char *group, const char *key);
/* The curves that drive a key, in turn: the one after `previous`, or the first if that is NULL. */
const pt_curve *pt_keyframes_next(const pt_keyframes *keyframes, pt_playback playback,
                                  const pt_curve *previous);
/* Writes `width` numbers. Outside the keyframes' range, the first or last value holds. */
void pt_curve_evaluate(const pt_curve *curve, pt_playback playback, double time, double *value);

/* One of the numbers alone, of a document's curve of PT_CURVE_NUMBERS. */
double pt_curve_component(const pt_curve *curve, double time, uint32_t component);
/* The value of a key of three numbers, which is `rest` if no curve drives it. */
pt_point pt_keyframes_point(const pt_keyframes *keyframes, pt_playback playback, const char *key,
                            double time, pt_point rest);

/* A value between two keyframes is a weighted sum of the first value, the second value, the first's
 * out-tangent and the second's in-tangent. `t` runs from 0 to 1 over `span` seconds. */
void pt_hermite_weights(double t, double span, double weights[4]);
/* Turns the weights of a linear blend of two quaternions, whose dot product is `cosine`, into those
 * of slerp, the short way round. */
void pt_slerp_weights(double cosine, double weights[2]);
