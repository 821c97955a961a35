/* Opening memory that another process has allocated on the card. */
#include "gpu/cuda/cuda.cuh"

extern "C" {
#include "base/log.h"
}

#include <dlfcn.h>
#include <string.h>

/* The runtime cannot tell an allocation's size, so this asks the driver, which the runtime has
 * loaded. Returns 0 on failure. */
static size_t allocation_bytes(void *memory) {
    using address_range_function = int (*)(uintptr_t * base, size_t * bytes, uintptr_t address);
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return 0;
    auto address_range = (address_range_function)dlsym(driver, "cuMemGetAddressRange_v2");
    uintptr_t base = 0;
    size_t bytes = 0;
    bool is_known = address_range && address_range(&base, &bytes, (uintptr_t)memory) == 0;
    dlclose(driver);
    return is_known ? bytes - ((uintptr_t)memory - base) : 0;
}

void *pt_cuda_open_ipc(pt_backend *backend, const pt_ipc_handle *handle, size_t bytes,
                       pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    cudaIpcMemHandle_t theirs;
    static_assert(sizeof theirs == sizeof *handle);
    memcpy(&theirs, handle, sizeof theirs);
    void *memory = nullptr;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)))
        return nullptr;
    if (!PT_CUDA(cudaIpcOpenMemHandle(&memory, theirs, cudaIpcMemLazyEnablePeerAccess))) {
        if (!pt_backend_is_lost(backend))
            err->kind = PT_E_INVALID_PARAMS;
        return nullptr;
    }
    size_t available = allocation_bytes(memory);
    if (available >= bytes)
        return memory;
    pt_cuda_close_ipc(backend, memory);
    pt_error_set(err, PT_E_INVALID_PARAMS,
                 "the allocation has %zu bytes, and the pictures need %zu", available, bytes);
    return nullptr;
}

void pt_cuda_close_ipc(pt_backend *backend, void *memory) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_error problem, *err = &problem;
    if (pt_backend_is_lost(backend))
        return;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) || !PT_CUDA(cudaIpcCloseMemHandle(memory)))
        pt_log(PT_LOG_WARNING, "%s", err->message);
}
