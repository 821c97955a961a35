/* `keyframes` as the key of a document's entry or of a camera. */
#pragma once

#include "daemon/scene/keyframes.h"

typedef struct {
    /* The catalog's definition of what has the keyframes. Each value is checked against it. */
    const char *definition;
    const cJSON *given; /* The value of the key `keyframes`, or NULL. */
    /* What a model brings, or NULL: a list of objects like `given`. Each also has `animation`, an
     * index below `animation_count`. Its times may repeat, and its `interpolation` may be "cubic",
     * with an in-tangent, a value and an out-tangent in its lists for each time. */
    const cJSON *of_model;
    uint32_t animation_count;
} pt_keyframes_source;

/* The result does not point into the JSON; give it to pt_release. An error starts with the key,
 * from "keyframes" on. */
const pt_keyframes *pt_keyframes_decode(const pt_keyframes_source *source, pt_error *err);
/* The keys that the keyframes drive, with their values at `time`: a JSON Merge Patch for what has
 * them. A rotation is a quaternion there, and a matrix is its rows. */
cJSON *pt_keyframes_at(const pt_keyframes *keyframes, pt_playback playback, double time,
                       pt_error *err);
