/* A job is the argument of the path-tracing kernels: a scene, the settings, the samples to take and
 * the film that receives them. These structs cross between host and device. */
#pragma once

#include "gpu/kernel/camera/types.h"
#include "gpu/kernel/film/types.h"

enum { PT_SAMPLER_SOBOL, PT_SAMPLER_RANDOM };
enum { PT_LIGHT_TRACING_AUTO, PT_LIGHT_TRACING_ALWAYS, PT_LIGHT_TRACING_NEVER };

#define PT_MAX_BOUNCES 1024u
/* The most surfaces that a path or a shadow ray passes straight through. These crossings do not
 * count as bounces. */
#define PT_MAX_CROSSINGS 128u
/* Light hair owes its colour to long paths. So after the bounces that direct light and the lobe
 * passes go by, this many on hair do not count. */
#define PT_COUNTED_HAIR_BOUNCES 2u
#define PT_MAX_HAIR_BOUNCES 1024u

#define PT_FILM_GROUP_TABLE 40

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
    uint32_t light_tracing;   /* PT_LIGHT_TRACING_* */
    float regularize;         /* The least roughness after a path's first non-delta bounce. */
    /* For each of the scene's light groups, and first for no group: which of the film's groups gets
     * the light, counted from 1; or 0 if the colour's own layer does. */
    uint8_t film_groups[PT_FILM_GROUP_TABLE];
    pt_kernel_camera camera;
} pt_kernel_settings;

/* The pictures of a batch lie one below the other in one film, so that a pixel's index runs through
 * all of them. Their settings differ only in the seed and the camera, and all or none of them clip.
 */
typedef struct {
    const pt_kernel_settings *pictures; /* NULL for a single picture. */
    const uint32_t *camera_media;       /* For each picture; NULL if all are the job's. */
    uint32_t picture_pixels, unused;
} pt_kernel_batch;

/* A bit to add to a set of features, for a kernel that starts no path of a batch, and no path whose
 * first hit goes to the passes. That code would cost all its other paths registers. */
#define PT_PLAIN_STARTS (1u << 27)

/* A block of samples: a run of the film's active pixels, times a run of sample indices. */
typedef struct {
    uint32_t first_pixel, pixel_count;
    uint32_t first_sample, sample_count;
} pt_slice;

/* The first four Sobol dimensions, by each byte of a 16-bit index: see sample/sampler.h. */
typedef struct {
    uint64_t by_byte[2][256];
} pt_sobol_table;

/* A sphere that light paths are aimed at. */
typedef struct {
    pt_vec3 center;
    float radius, probability;
} pt_emission_target;

#define PT_EMISSION_TARGETS 4

/* The light paths that belong to each sample index. gpu/pilot.c chooses them. */
typedef struct {
    uint32_t path_count; /* 0 for no light tracing. */
    uint32_t grid_side;  /* The root of the number of paths that are traced. */
    /* A pixel's area on the image plane, or a panorama's pixel's solid angle at the horizon. */
    float pixel_area;
    /* Target 0 is the whole scene, towards which a lamp shines as it does by nature. */
    pt_emission_target targets[PT_EMISSION_TARGETS];
} pt_light_tracing;

#define PT_LIGHT_GRID_CELLS 16384u
#define PT_LIGHT_CELL_ONE 32768.0f

/* A CDF over the clusters, in units of 1 / PT_LIGHT_CELL_ONE. It may end below one. */
typedef struct PT_ALIGNED {
    uint16_t cumulative[PT_LIGHT_CLUSTERS];
} pt_light_cell;

/* See light/grid.h. */
typedef struct {
    const pt_light_cell *cells;
    float nearest;        /* Cells get no smaller within this distance of the camera. */
    uint32_t is_learning; /* Every point then selects by cells[0]. */
} pt_light_grid;

/* What a job's film has a slot for. */
enum {
    PT_SLOTS_FOR_PIXELS,
    PT_SLOTS_FOR_SLICE, /* For each sample of the slice. */
    /* For each sample that the slice has of any pixel in the film's area, since a splat may land
     * on any of those. */
    PT_SLOTS_FOR_AREA,
};

/* With PT_FEATURE_FROM_LIGHT, a job's "pixels" are the light paths of a sample. */
typedef struct {
    pt_kernel_scene scene;
    pt_kernel_film film;
    const pt_sobol_table *sobol;
    pt_shading_tables tables;
    const uint32_t *pixels; /* The active pixels, as indices in the whole picture; NULL for all. */
    pt_slice slice;
    uint32_t slots_are_for; /* PT_SLOTS_FOR_* */
    uint32_t camera_medium; /* The medium of the solid that the camera is in, or 0. */
    uint32_t stream_index;  /* Only the back end reads this: see gpu/device.h. */
    pt_kernel_settings settings;
    pt_film_area area;
    pt_light_tracing light_tracing;
    pt_light_grid light_grid;
    const uint32_t *retired_at; /* See film/adaptive.h. NULL without adaptive sampling. */
    /* The film with a slot for each pixel, for the passes; it has no layers if none are kept. */
    pt_kernel_film pass_film;
    pt_kernel_batch batch;
} pt_job;

/* The settings whose camera a pixel is seen through. All pixels of a batch are active, so here and
 * below an active pixel's number will do for `pixel`. */
PT_KERNEL_FN const pt_kernel_settings *pt_pixel_settings(const pt_job *job, uint32_t pixel) {
    return job->batch.pictures ? &job->batch.pictures[pixel / job->batch.picture_pixels]
                               : &job->settings;
}

/* The medium of the solid that a pixel's camera is in, or 0. */
PT_KERNEL_FN uint32_t pt_pixel_camera_medium(const pt_job *job, uint32_t pixel) {
    return job->batch.camera_media
               ? PT_FETCH_WORD(&job->batch.camera_media[pixel / job->batch.picture_pixels])
               : job->camera_medium;
}

PT_PIN(pt_kernel_settings, 96 + sizeof(pt_kernel_camera), camera, 96);
PT_PIN(pt_job, 400 + sizeof(pt_kernel_scene) + sizeof(pt_kernel_camera), slice,
       80 + sizeof(pt_kernel_scene));
