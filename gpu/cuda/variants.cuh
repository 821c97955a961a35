/* Kernel variants. Each kernel is compiled for a few sets of features, and a job gets the first
 * variant that has all of the job's features. The layout of the queues depends on the scene alone,
 * so any variants of the kernels may be combined. */
#pragma once

#include "gpu/cuda/queues.cuh"

typedef void (*pt_wave_kernel)(pt_job, pt_wave);

struct pt_variant {
    uint32_t features;
    pt_wave_kernel kernel;
};

#define PT_VARIANT(kernel, features)                                                               \
    pt_variant {                                                                                   \
        (features), kernel<(features)>                                                             \
    }

constexpr uint32_t PT_LIGHTS = PT_FEATURE_LIGHT_TREE | PT_FEATURE_LIGHT_GRID |
                               PT_FEATURE_ENVIRONMENT | PT_FEATURE_LIGHT_GROUPS;
constexpr uint32_t PT_SHADING =
    PT_LIGHTS | PT_FEATURE_MATERIALS | PT_FEATURE_MICROFACETS | PT_FEATURE_GLASS;
constexpr uint32_t PT_GEOMETRY = PT_FEATURE_SHAPES | PT_FEATURE_INSTANCES;
/* Kernels choose between camera paths and light paths when they are compiled. */
constexpr uint32_t PT_FROM_CAMERA = PT_FEATURE_ALL & ~PT_FEATURE_FROM_LIGHT;
constexpr uint32_t PT_FROM_LIGHT = PT_FEATURE_ALL & ~PT_FEATURE_LIGHT_TRACING;
/* Few jobs have these, and they all share the slowest kernels. */
constexpr uint32_t PT_RARE = PT_FEATURE_MEDIA | PT_FEATURE_MOTION | PT_FEATURE_PHILOX;
/* The tools of a lighting artist. They share one more set of kernels, so that no other pays. */
constexpr uint32_t PT_STUDIO =
    PT_FEATURE_AREA_LIGHTS | PT_FEATURE_VISIBILITY | PT_FEATURE_LOBE_PASSES;
/* What characters are made of. These too have a set of kernels. */
constexpr uint32_t PT_CHARACTERS = PT_FEATURE_CURVES | PT_FEATURE_SUBSURFACE;
constexpr uint32_t PT_STILL_TRIANGLES =
    PT_FEATURE_ALL &
    ~(PT_GEOMETRY | PT_FEATURE_MOTION | PT_FEATURE_MEDIA | PT_STUDIO | PT_FEATURE_CURVES);

static inline pt_wave_kernel pt_choose_variant(const pt_variant *variants, uint32_t features) {
    while (features & ~variants->features)
        variants++;
    return variants->kernel;
}

/* A kernel with a thread for each item of a queue or list, and its block size. */
struct pt_stage {
    pt_wave_kernel kernel;
    uint32_t block;
};

/* The kernels that follow traversal in each round, in order. */
struct pt_stages {
    pt_stage stages[PT_LIST_COUNT + 3];
    uint32_t count;
    /* The first stages finish the shadow rays. They wait on a few slow rays, so they run on a side
     * stream beside the others. */
    uint32_t aside_count;

    void add(pt_wave_kernel kernel, uint32_t block) {
        stages[count++] = {.kernel = kernel, .block = block};
    }
};

/* Each adds the stages that a job with these features needs. See the file of the same name. */
void pt_add_first_hit_stages(pt_stages &stages, uint32_t features);
void pt_add_shadow_stages(pt_stages &stages, uint32_t features);
void pt_add_shade_stages(pt_stages &stages, uint32_t features, uint32_t traits);
void pt_add_shade_by_class_stages(pt_stages &stages, uint32_t features, uint32_t traits);
void pt_add_shade_studio_stages(pt_stages &stages, uint32_t features, uint32_t traits);
void pt_add_shade_characters_stages(pt_stages &stages, uint32_t features);
void pt_add_shade_light_stages(pt_stages &stages, uint32_t features);
/* See megakernel.cu. */
pt_wave_kernel pt_megakernel_for(uint32_t features);
