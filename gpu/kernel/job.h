/* The structs that describe a launch, which cross between host and device. */
#pragma once

#include "gpu/kernel/types.h"

typedef struct {
    pt_vec3 position;
    pt_vec3 right, up, forward; /* Of unit length. */
} pt_camera_pose;

enum { PT_PERSPECTIVE, PT_ORTHOGRAPHIC, PT_PANORAMIC };

typedef struct {
    uint32_t projection;
    float lens_radius, focus_distance;
    /* Of the picture: at distance 1, or in scene units if orthographic. */
    float half_width, half_height, center_x, center_y;
    uint32_t distorts;
    float distortion[5]; /* OpenCV's k1, k2, p1, p2 and k3. */
    pt_camera_pose poses[PT_MAX_MOTION_STEPS];
} pt_kernel_camera;

enum { PT_FILTER_BOX, PT_FILTER_TENT, PT_FILTER_GAUSSIAN };
enum { PT_SAMPLER_SOBOL, PT_SAMPLER_RANDOM };
enum { PT_TONEMAP_NONE, PT_TONEMAP_NEUTRAL, PT_TONEMAP_AGX, PT_TONEMAP_ACES };

#define PT_MAX_BOUNCES 1024u
/* The most clear surfaces that a path goes through; they do not count as bounces. */
#define PT_MAX_CROSSINGS 128u

/* All that decides the value of a sample. */
typedef struct {
    uint32_t width, height;
    uint32_t seed[2];
    uint32_t max_bounces, roulette_after;
    float roulette_threshold;
    uint32_t filter, sampler;
    float clamp;          /* The most that one term of indirect light may add to a channel. */
    uint32_t transparent; /* The camera does not see the environment. */
    uint32_t blurs;       /* The shutter is open for a while. */
    pt_kernel_camera camera;
} pt_kernel_settings;

/* A block of samples: a run of the film's open pixels, times a run of sample indices. */
typedef struct {
    uint32_t first_pixel, pixel_count;
    uint32_t first_sample, sample_count;
} pt_slice;

typedef struct {
    uint32_t left, top, width, height;
} pt_rectangle;

/* Paths add to the first four. A shadow catcher shows backdrop * caught / unshadowed. */
enum {
    PT_LAYER_COLOR,
    PT_LAYER_CAUGHT,
    PT_LAYER_UNSHADOWED,
    PT_LAYER_BACKDROP,
    PT_LAYER_SQUARES, /* Of whole samples. */
    PT_LAYER_ALBEDO,
    PT_LAYER_NORMAL,   /* Plus 1, since sums are never negative. */
    PT_LAYER_COVERAGE, /* By objects, and by shadow catchers. */
    PT_LAYER_COUNT
};

/* Layers of slots, with three sums in a slot, each in two parts: see film.h. */
typedef struct {
    uint64_t *low, *high;
    uint32_t slots;  /* In a layer. */
    uint32_t layers; /* A bit for each that is there. */
} pt_kernel_film;

/* The first four Sobol dimensions of a 16-bit index, a byte of the index at a time: see sampler.h.
 */
typedef struct {
    uint64_t by_byte[2][256];
} pt_sobol_table;

/* What one launch works on. */
typedef struct {
    pt_kernel_scene scene;
    pt_kernel_film film;
    const pt_sobol_table *sobol;
    pt_shading_tables tables;
    const uint32_t *pixels; /* The open ones, as indices in the whole picture; NULL for all. */
    pt_slice slice;
    uint32_t slot_for_each_sample; /* Of the slice; or else for each open pixel. */
    uint32_t camera_interior;      /* The solid that the camera is in, or 0. */
    uint32_t stream_index;         /* Only for the back end: see device.h. */
    pt_kernel_settings settings;
} pt_job;

#define PT_PASSES(X)                                                                               \
    X(COLOR, color, 3)                                                                             \
    X(ALBEDO, albedo, 3)                                                                           \
    X(NORMAL, normal, 3)                                                                           \
    X(DEPTH, depth, 1)                                                                             \
    X(POSITION, position, 3)                                                                       \
    X(OBJECT_ID, object_id, 1)                                                                     \
    X(MATERIAL_ID, material_id, 1)                                                                 \
    X(MOTION, motion, 2)                                                                           \
    X(ALPHA, alpha, 1)                                                                             \
    X(VARIANCE, variance, 3)                                                                       \
    X(SAMPLE_COUNT, sample_count, 1)

#define PT_PASS_CONSTANT(constant, name, channels) PT_PASS_##constant,
typedef enum { PT_PASSES(PT_PASS_CONSTANT) PT_PASS_COUNT } pt_pass;
#undef PT_PASS_CONSTANT

/* A colour table. Input c is looked up at c * scale + start. */
typedef struct {
    pt_texture_handle table; /* Or 0 for none. */
    pt_vec3 scale, start;
    uint32_t is_3d, unused;
} pt_look;

/* How a film becomes a picture. */
typedef struct {
    uint32_t pass;
    uint32_t channels; /* Of the picture; colour with 4 has alpha. */
    uint32_t as_bytes; /* For looking at; or else 32 bits a channel, as they are. */
    uint32_t samples;
    pt_rectangle region;
    float gain;
    uint32_t tonemap;
    pt_look look;
    float alpha_threshold; /* The least alpha that the passes of a pixel's centre see. */
    pt_vec3 low, high;     /* The scene's bounds, which scale depth and position as bytes. */
    pt_vec3 origin;        /* Where the kernels' zero is, for the user. */
    uint32_t denoise;      /* The colour, with the built-in filter. */
    uint32_t first_sample;
} pt_resolve_params;

/* What a denoiser knows of a pixel. */
typedef struct PT_ALIGNED {
    pt_vec4 color; /* And alpha. */
    pt_vec3 normal;
    float depth;
    pt_vec3 albedo;
    uint32_t fixed; /* It shows a light or the background, which must not spread. */
} pt_guide;

/* What lies at a pixel's centre. */
typedef struct {
    pt_vec3 position, normal;
    float distance, depth;
    uint32_t object, material; /* Their numbers; PT_NONE for a miss. */
} pt_picked;

/* What the small kernels work on: see chores.h. */
typedef struct {
    pt_job job;
    pt_kernel_film film; /* Has a slot for each pixel of `area`, where job.film may not. */
    pt_rectangle area;
    uint32_t *calm_at;   /* For each slot, the samples at which its noise first passed, or 0; */
    uint32_t *closed_at; /* and those at which it stopped. NULL without a noise target. */
    float noise;
    uint32_t count; /* Of items. */
    pt_resolve_params how;
    const void *input;
    void *output;
    const pt_vec4 *filtered; /* For each slot: the denoiser's result so far, or NULL. */
    uint32_t level, unused;
} pt_chore;

#define PT_CHORES(X)                                                                               \
    X(carry)                                                                                       \
    X(survey)                                                                                      \
    X(resolve)                                                                                     \
    X(judge)                                                                                       \
    X(close)                                                                                       \
    X(develop)                                                                                     \
    X(measure)                                                                                     \
    X(pick)                                                                                        \
    X(locate)                                                                                      \
    X(guide)                                                                                       \
    X(prepare)                                                                                     \
    X(smooth)                                                                                      \
    X(empty)                                                                                       \
    X(trace)                                                                                       \
    X(look_up)

#define PT_CHORE_CONSTANT(name) PT_CHORE_##name,
typedef enum { PT_CHORES(PT_CHORE_CONSTANT) } pt_chore_kind;
#undef PT_CHORE_CONSTANT

PT_PIN(pt_kernel_camera, 580, poses, 52);
PT_PIN(pt_kernel_settings, 628, camera, 48);
PT_PIN(pt_kernel_film, 24, slots, 16);
PT_PIN(pt_job, 976, slice, 320);
PT_PIN(pt_resolve_params, 128, look, 40);
PT_PIN(pt_chore, 1200, how, 1040);
PT_PIN(pt_guide, 48, albedo, 32);
PT_PIN(pt_picked, 40, object, 32);
