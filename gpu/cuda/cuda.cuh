/* What the files of the CUDA back end share. */
#pragma once

extern "C" {
#include "base/error.h"
}
#include "gpu/kernel/utility/params.h"
extern "C" {
#include "gpu/backend.h"
}

#include <cuda_runtime.h>

#define PT_ALL_LANES 0xffffffffu
#define PT_BLOCK 128
/* The most that a kernel's parameters may take with drivers before 530. nvcc accepts more. */
#define PT_MAX_PARAMETER_BYTES 4096

/* For __launch_bounds__, which may not ask for more threads than a multiprocessor holds. */
constexpr int pt_blocks_that_fit(int block, int wanted) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
    const int threads = 2048;
#elif __CUDA_ARCH__ > 800
    const int threads = 1536;
#else
    const int threads = 1024;
#endif
    return wanted < threads / block ? wanted : threads / block;
}

struct pt_cuda_stream {
    cudaStream_t handle;          /* All work on this stream's films goes here. */
    struct pt_launcher *launcher; /* The wavefront's memory, made on first use: see render.cu. */
};

struct pt_cuda {
    pt_backend base;
    int ordinal;
    int multiprocessors;
    cudaMemPool_t pool; /* Null on a card without memory pools, such as some virtual GPUs. */
    /* The last is for the light paths that are traced beside stream 0's camera paths. */
    pt_cuda_stream streams[PT_MAX_STREAMS + 1];
};

/* Returns whether a call succeeded. If not, sets err, and notes whether the device is lost. */
bool pt_cuda_check(pt_cuda *cuda, cudaError_t status, const char *call, pt_error *err);
#define PT_CUDA(call) pt_cuda_check(cuda, call, #call, err)

/* These allocate and free in the stream's order. Without a pool, freeing waits for the card. */
bool pt_cuda_malloc(pt_cuda *cuda, void **memory, size_t bytes, cudaStream_t stream, pt_error *err);
bool pt_cuda_free(pt_cuda *cuda, void *memory, cudaStream_t stream, pt_error *err);

void *pt_cuda_open_ipc(pt_backend *backend, const pt_ipc_handle *handle, size_t bytes,
                       pt_error *err);
void pt_cuda_close_ipc(pt_backend *backend, void *memory);

bool pt_cuda_render(pt_backend *backend, const pt_job *job, const pt_job *light_job,
                    pt_schedule schedule, uint64_t *rays, pt_error *err);
void pt_launcher_destroy(pt_cuda *cuda, pt_cuda_stream *stream);

bool pt_cuda_create_texture(pt_backend *backend, const pt_texture_data *data,
                            pt_backend_texture *texture, pt_error *err);
void pt_cuda_destroy_texture(pt_backend *backend, const pt_backend_texture *texture);

bool pt_cuda_launch(pt_backend *backend, const pt_launch *launch, pt_error *err);
bool pt_cuda_launch_builder(pt_backend *backend, uint32_t kernel, const pt_build_params *params,
                            uint32_t items, pt_error *err);
/* Fails if this build holds no machine code that the card can run. */
cudaError_t pt_cuda_probe_kernels();
