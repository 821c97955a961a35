/* What an EXR says of itself beside its channels. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PT_EXR_ZIP,
    PT_EXR_NONE,
    PT_EXR_RLE,
    PT_EXR_ZIPS,
    PT_EXR_PIZ,
    PT_EXR_DWAA,
    PT_EXR_DWAB
} pt_exr_compression;
extern const char *const pt_exr_compression_names[]; /* Ends in NULL. */

static inline bool pt_exr_is_lossy(pt_exr_compression compression) {
    return compression >= PT_EXR_DWAA;
}

/* A Cryptomatte layer's metadata. */
typedef struct {
    const char *name;     /* Or NULL for no layer. */
    const char *manifest; /* A JSON object, from each name to its id in hex. */
} pt_exr_cryptomatte;

/* The members are OpenEXR's standard attributes. A number that is 0 is left out. */
typedef struct {
    pt_exr_compression compression;
    bool is_acescg; /* Or else the primaries are those of Rec. 709. */
    /* Matrices by rows, for points that are rows. One that has only zeros is left out. */
    float world_to_camera[16], world_to_ndc[16];
    float focal_length, sensor_width, sensor_height; /* In millimetres. */
    float f_stop, focus_distance, exposure_seconds;
    bool has_frame;
    int32_t frame;
    double frame_rate;
    pt_exr_cryptomatte cryptomattes[2];
} pt_exr_header;

/* A name's id in Cryptomatte: the bits of a float that is neither denormal, infinite nor NaN. */
uint32_t pt_cryptomatte_id(const char *name);
