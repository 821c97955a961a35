/* A job is the argument of the path-tracing kernels: a scene, the settings, the samples to take and
 * the film that receives them. These structs cross between host and device. */
#pragma once

#include "gpu/kernel/camera/types.h"
#include "gpu/kernel/film/types.h"

enum { PT_SAMPLER_SOBOL, PT_SAMPLER_RANDOM };

#define PT_MAX_BOUNCES 1024u
/* The most surfaces that a path or a shadow ray passes straight through. These crossings do not
 * count as bounces. */
#define PT_MAX_CROSSINGS 128u

/* With the scene, these settings decide the value of every sample. */
typedef struct {
    uint32_t width, height;
    uint32_t seed[2];
    uint32_t max_bounces;
    uint32_t roulette_after;  /* Russian roulette spares this many bounces. */
    float roulette_threshold; /* A path with at least this throughput always survives. */
    uint32_t filter, sampler;
    float clamp;              /* The most that one term of indirect light may add to a channel. */
    uint32_t transparent;     /* The camera does not see the environment. */
    uint32_t has_motion_blur; /* The shutter is open for a while, so rays sample a time. */
    pt_kernel_camera camera;
} pt_kernel_settings;

/* A block of samples: a run of the film's active pixels, times a run of sample indices. */
typedef struct {
    uint32_t first_pixel, pixel_count;
    uint32_t first_sample, sample_count;
} pt_slice;

/* The first four Sobol dimensions, by each byte of a 16-bit index: see sample/sampler.h. */
typedef struct {
    uint64_t by_byte[2][256];
} pt_sobol_table;

typedef struct {
    pt_kernel_scene scene;
    pt_kernel_film film;
    const pt_sobol_table *sobol;
    pt_shading_tables tables;
    const uint32_t *pixels; /* The active pixels, as indices in the whole picture; NULL for all. */
    pt_slice slice;
    /* Whether `film` has a slot for each sample of the slice, and not for each pixel. */
    uint32_t slot_for_each_sample;
    uint32_t camera_medium; /* The medium of the solid that the camera is in, or 0. */
    uint32_t stream_index;  /* Only the back end reads this: see gpu/device.h. */
    pt_kernel_settings settings;
} pt_job;

PT_PIN(pt_kernel_settings, 640, camera, 48);
PT_PIN(pt_job, 968, slice, 296);
