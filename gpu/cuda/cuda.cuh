/* What the files of the CUDA back end share. */
#pragma once

extern "C" {
#include "base/error.h"
}
#include "gpu/kernel/job.h"
#include "gpu/kernel/util/texture.h"
extern "C" {
#include "gpu/backend.h"
}

#include <cuda_runtime.h>

#define PT_ALL_LANES 0xffffffffu
#define PT_BLOCK 128

struct pt_rail {
    cudaStream_t stream; /* For all that touches its films. */
    struct pt_launcher *launcher;
};

struct pt_cuda {
    pt_backend base;
    int ordinal;
    int multiprocessors;
    pt_rail streams[PT_MAX_STREAMS];
};

/* Records a failed call in err, and notes if the device is lost. */
bool pt_cuda_check(pt_cuda *cuda, cudaError_t status, const char *call, pt_error *err);
#define PT_CUDA(call) pt_cuda_check(cuda, call, #call, err)

bool pt_cuda_render(pt_backend *backend, const pt_job *job, uint32_t features, pt_schedule schedule,
                    uint64_t *rays, pt_error *err);
void pt_launcher_destroy(pt_cuda *cuda, pt_rail *rail);

bool pt_cuda_create_texture(pt_backend *backend, const pt_texture_data *data,
                            pt_backend_texture *texture, pt_error *err);
void pt_cuda_destroy_texture(pt_backend *backend, const pt_backend_texture *texture);

bool pt_cuda_run_chore(pt_backend *backend, pt_chore_kind kind, const pt_chore *chore, void *output,
                       size_t bytes, pt_error *err);
/* Fails if this build holds no machine code that the card can run. */
cudaError_t pt_cuda_probe_kernels();
