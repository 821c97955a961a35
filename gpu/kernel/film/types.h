/* The structs of films and of the pictures that are resolved from films, which cross between host
 * and device. */
#pragma once

#include "gpu/kernel/material/types.h"

typedef struct {
    uint32_t left, top, width, height;
} pt_rectangle;

/* The lobe passes, which divide the colour by how the camera's ray first scattered: constant, name
 * on the wire, and channels. Each has a layer, and an indirect one follows its direct one. */
#define PT_LOBE_PASSES(X)                                                                          \
    X(DIFFUSE_DIRECT, diffuse_direct, 3)                                                           \
    X(DIFFUSE_INDIRECT, diffuse_indirect, 3)                                                       \
    X(GLOSSY_DIRECT, glossy_direct, 3)                                                             \
    X(GLOSSY_INDIRECT, glossy_indirect, 3)                                                         \
    X(TRANSMISSION_DIRECT, transmission_direct, 3)                                                 \
    X(TRANSMISSION_INDIRECT, transmission_indirect, 3)                                             \
    X(VOLUME_DIRECT, volume_direct, 3)                                                             \
    X(VOLUME_INDIRECT, volume_indirect, 3)                                                         \
    X(EMISSION, emission, 3)                                                                       \
    X(BACKGROUND, background, 3)

#define PT_LOBE_LAYER(constant, name, channels) PT_LAYER_##constant,
/* A film's layers. Paths add to the first four. A shadow catcher shows backdrop * caught /
 * unshadowed. Stored films keep their layers in this order, so a new layer goes last. */
enum {
    PT_LAYER_COLOR,      /* Less the light that is in the layers of light groups. */
    PT_LAYER_CAUGHT,     /* The light that a shadow catcher reflects. */
    PT_LAYER_UNSHADOWED, /* What the catcher would reflect without shadows. */
    PT_LAYER_BACKDROP,   /* The environment behind the catcher. */
    PT_LAYER_SQUARES,    /* The squares of whole samples, for the variance. */
    PT_LAYER_ALBEDO,
    PT_LAYER_NORMAL,   /* The normal plus 1, since sums are never negative. */
    PT_LAYER_COVERAGE, /* x is the coverage by objects, and y by shadow catchers. */
    PT_LOBE_PASSES(PT_LOBE_LAYER) PT_LAYER_COUNT
};
#undef PT_LOBE_LAYER

/* Sets of layers: those that paths add the colour to, and those of the lobe passes. */
#define PT_PATH_LAYERS ((1u << PT_LAYER_SQUARES) - 1u)
#define PT_LOBE_LAYERS ((1u << PT_LAYER_COUNT) - (1u << PT_LAYER_DIFFUSE_DIRECT))

/* A film's sums: see film.h. Each layer has `slots` slots, and each slot has three channels. A slot
 * stands for a pixel, or for one sample of a launch. */
typedef struct {
    uint64_t *low, *high; /* The two parts of each sum. */
    uint32_t slots;
    uint32_t layers;              /* A bit for each PT_LAYER_* that is stored. */
    uint32_t group_count, unused; /* After those layers, each of these light groups has one. */
} pt_kernel_film;

/* The rectangle of the whole picture that a film has slots for, row by row. */
typedef struct {
    uint32_t left, top, width, height;
    uint32_t picture_width;
} pt_film_area;

/* A Cryptomatte pass has this many pairs for each pixel: the number of an object or a material, or
 * PT_NONE; and its coverage, as a float. The greatest coverage comes first. */
#define PT_CRYPTOMATTE_RANKS 6

/* The passes: constant, name on the wire, and channels. The name of a light group's pass goes on
 * with a colon and the group's name. */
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
    X(SAMPLE_COUNT, sample_count, 1)                                                               \
    X(CATEGORY_ID, category_id, 1)                                                                 \
    X(UV, uv, 2)                                                                                   \
    X(OBJECT_POSITION, object_position, 3)                                                         \
    PT_LOBE_PASSES(X)                                                                              \
    X(DENOISED, denoised, 3)                                                                       \
    X(CRYPTOMATTE_OBJECT, cryptomatte_object, 2 * PT_CRYPTOMATTE_RANKS)                            \
    X(CRYPTOMATTE_MATERIAL, cryptomatte_material, 2 * PT_CRYPTOMATTE_RANKS)                        \
    X(LIGHT, light, 3)

#define PT_PASS_CONSTANT(constant, name, channels) PT_PASS_##constant,
typedef enum { PT_PASSES(PT_PASS_CONSTANT) PT_PASS_COUNT } pt_pass;
#undef PT_PASS_CONSTANT

#define PT_LAYER_OF_LOBE_PASS(pass) (PT_LAYER_DIFFUSE_DIRECT + ((pass)-PT_PASS_DIFFUSE_DIRECT))

/* Sets of passes. PT_PASSES_OF_OBJECTS need the table of pt_kernel_object. */
enum {
    PT_PASSES_OF_IDS = 1 << PT_PASS_OBJECT_ID | 1 << PT_PASS_MATERIAL_ID | 1 << PT_PASS_CATEGORY_ID,
    PT_PASSES_OF_OBJECTS =
        1 << PT_PASS_CATEGORY_ID | 1 << PT_PASS_UV | 1 << PT_PASS_OBJECT_POSITION,
    PT_PASSES_OF_LOBES = (2 << PT_PASS_BACKGROUND) - (1 << PT_PASS_DIFFUSE_DIRECT),
    PT_PASSES_OF_RADIANCE =
        1 << PT_PASS_COLOR | PT_PASSES_OF_LOBES | 1 << PT_PASS_DENOISED | 1 << PT_PASS_LIGHT,
    PT_PASSES_OF_COLORS = PT_PASSES_OF_RADIANCE | 1 << PT_PASS_ALBEDO,
    PT_PASSES_OF_CRYPTOMATTE = 1 << PT_PASS_CRYPTOMATTE_OBJECT | 1 << PT_PASS_CRYPTOMATTE_MATERIAL,
};

enum {
    PT_OBJECT_SPHERE = 1 << 0,
    /* `instances` copies the object. Its maps then start from the space of the hit instance's BLAS,
     * and not from the world, so that every copy has the same positions and UVs. */
    PT_OBJECT_COPIED = 1 << 1,
};

/* What labels and some passes need of an object. Only a frame that has those uploads the table,
 * which pt_kernel_submesh.object indexes. */
typedef struct PT_ALIGNED {
    pt_affine to_root; /* From the world to the space of the root of the object's label. */
    pt_affine
        to_sphere; /* With PT_OBJECT_SPHERE, from the world to the sphere's own axes and centre. */
    uint32_t category;
    uint32_t label; /* Or PT_NONE. */
    uint32_t flags; /* PT_OBJECT_* */
    uint32_t unused;
} pt_kernel_object;

enum { PT_TONEMAP_NONE, PT_TONEMAP_NEUTRAL, PT_TONEMAP_AGX, PT_TONEMAP_ACES };

/* A colour look-up table (LUT). The colour c is looked up at c * scale + start. */
typedef struct {
    pt_texture_handle table; /* Or 0 for no table. */
    pt_vec3 scale, start;
    uint32_t is_3d, unused;
} pt_look;

/* How a film is resolved into a picture. */
typedef struct {
    uint32_t pass;
    uint32_t channels; /* Of the picture. A colour picture with 4 has alpha. */
    uint32_t as_bytes; /* Whole steps for display; or else the values, in 32 bits. */
    uint32_t samples;  /* How many samples each active pixel has. */
    pt_rectangle region;
    float gain; /* The exposure, as a factor. */
    uint32_t tonemap;
    pt_look look;
    float alpha_threshold; /* The ray through a pixel's centre ignores surfaces of less alpha. */
    pt_vec3 low, high;     /* The scene's bounds, which scale depth and position as bytes. */
    pt_vec3 origin;        /* The kernels' origin, in the user's coordinates. */
    uint32_t denoise;      /* Whether the built-in denoiser filters the colour. */
    uint32_t first_sample;
    uint32_t has_16_bits;       /* With as_bytes, a channel has 16 bits and not 8. */
    uint32_t background_motion; /* The motion pass has the motion of points at infinity. */
    uint32_t is_acescg;         /* Linear colours have the primaries of ACEScg, not of Rec. 709. */
    uint32_t group;             /* For PT_PASS_LIGHT, which of the film's light groups. */
} pt_resolve_params;

/* A picture that is being resolved: its format, and its pixels. */
typedef struct {
    pt_resolve_params how;
    void *output;
} pt_resolve_target;

PT_PIN(pt_kernel_film, 32, slots, 16);
PT_PIN(pt_kernel_object, 112, category, 96);
PT_PIN(pt_resolve_params, 144, look, 40);
