/* Which rays see an object or a light, and which objects a light shines on. */
#pragma once

#include "daemon/scene/digest.h"

#include <stdint.h>

/* The keys `visibility` and `holdout`, as bits of a tag: PT_RAY_* and PT_TAG_HOLDOUT. */
typedef struct {
    uint32_t stated; /* An object inherits the other bits. */
    uint32_t bits;
} pt_visibility;

static inline uint32_t pt_visibility_over(pt_visibility own, uint32_t inherited) {
    return own.bits | (inherited & ~own.stated);
}

/* The keys `include` and `exclude`: a set of objects that a light shines on. */
typedef struct {
    pt_digest digest; /* Equal for equal lists. */
    bool has_include; /* Or else the set starts with every object. */
    uint32_t include_count, count;
    const char *keys[]; /* The included objects, and then the excluded. */
} pt_light_link;
