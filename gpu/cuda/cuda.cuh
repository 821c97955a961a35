/* What the files of the CUDA back end share. */
#pragma once

extern "C" {
#include "base/error.h"
}
#include "gpu/kernel/texture.h"
extern "C" {
#include "gpu/backend.h"
}

#include <cuda_runtime.h>

#define PT_ALL_LANES 0xffffffffu
#define PT_BLOCK 128

struct pt_cuda {
    pt_backend base;
    int ordinal;
    int multiprocessors;
    cudaStream_t stream; /* For all that touches a film. */
    struct pt_launcher *launcher;
};

/* Records a failed call in err, and notes if the device is lost. */
bool pt_cuda_check(pt_cuda *cuda, cudaError_t status, const char *call, pt_error *err);
#define PT_CUDA(call) pt_cuda_check(cuda, call, #call, err)

bool pt_cuda_render(pt_backend *backend, const pt_job *job, uint32_t features, pt_schedule schedule,
                    uint64_t *rays, pt_error *err);
void pt_launcher_destroy(pt_cuda *cuda);

bool pt_cuda_carry(pt_backend *backend, const pt_kernel_film *film, size_t sum_count,
                   pt_error *err);
bool pt_cuda_develop(pt_backend *backend, const pt_kernel_film *film, uint32_t pixel_count,
                     const pt_development *how, void *picture, pt_error *err);
bool pt_cuda_trace(pt_backend *backend, const pt_kernel_scene *scene, const pt_ray *rays,
                   pt_hit *hits, uint32_t count, pt_error *err);
/* Fails if this build holds no machine code that the card can run. */
cudaError_t pt_cuda_probe_kernels();
