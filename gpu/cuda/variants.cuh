/* Each kernel is compiled for a few sets of features, and a job gets the first that has all of the
 * job's. Paths wait in the queues in a form that depends on the scene alone, so any may be mixed.
 */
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

/* A wavefront's shading: see shade.cu. */
struct pt_shader {
    pt_wave_kernel kernel;
    uint32_t block;
};
pt_shader pt_shade_kernel_for(uint32_t features);
/* Whole paths in one kernel: see megakernel.cu. */
pt_wave_kernel pt_megakernel_for(uint32_t features);
