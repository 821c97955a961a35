/* The kernels as the CPU runs them. Paths are compiled once for each instruction set. */
#pragma once

#include "gpu/kernel/job.h"

typedef struct {
    const char *instructions;
    /* Renders pixels [begin, end) of the job's slice and returns the number of rays. */
    uint64_t (*render)(const pt_job *job, uint32_t features, size_t begin, size_t end);
    void (*run_chore)(pt_chore_kind kind, const pt_chore *chore, size_t begin, size_t end);
} pt_cpu_kernels;

/* Has the same box test as the GPU. */
extern const pt_cpu_kernels pt_cpu_kernels_portable;
extern const pt_cpu_kernels pt_cpu_kernels_avx2;

/* The fastest that this processor runs; or the portable ones if PHOTOND_NO_SIMD is set. */
const pt_cpu_kernels *pt_cpu_choose_kernels(void);
