/* The kernels as the CPU runs them. kernels.c is compiled once for each instruction set. */
#pragma once

#include "gpu/kernel/utility/params.h"

typedef struct {
    const char *instructions;
    /* Renders pixels [begin, end) of the job's slice and returns the number of rays. It stops early
     * once another thread sets `interrupted`. */
    uint64_t (*render)(const pt_job *job, uint32_t features, size_t begin, size_t end,
                       const uint32_t *interrupted);
    /* Runs items [begin, end) of a utility kernel. */
    void (*run_utility)(pt_utility_kernel kernel, const void *params, size_t begin, size_t end);
} pt_cpu_kernels;

/* The portable kernels have the same box test as the GPU. */
extern const pt_cpu_kernels pt_cpu_kernels_portable;
extern const pt_cpu_kernels pt_cpu_kernels_avx2;

/* The fastest kernels that this processor runs; or the portable ones if PHOTOND_NO_SIMD is set. */
const pt_cpu_kernels *pt_cpu_choose_kernels(void);
