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

constexpr uint32_t PT_LIGHTS = PT_FEATURE_LIGHT_TREE | PT_FEATURE_ENVIRONMENT;
constexpr uint32_t PT_SHADING =
    PT_LIGHTS | PT_FEATURE_MATERIALS | PT_FEATURE_MICROFACETS | PT_FEATURE_GLASS;
constexpr uint32_t PT_GEOMETRY = PT_FEATURE_SHAPES | PT_FEATURE_INSTANCES;

static inline pt_wave_kernel pt_choose_variant(const pt_variant *variants, uint32_t features) {
    while (features & ~variants->features)
        variants++;
    return variants->kernel;
}

/* A variant of the shading kernel, and its block size: see shade.cu. */
struct pt_shader {
    pt_wave_kernel kernel;
    uint32_t block;
};
pt_shader pt_shade_kernel_for(uint32_t features);
/* See megakernel.cu. */
pt_wave_kernel pt_megakernel_for(uint32_t features);
