/* Runs layout.h's reader on the card. */
#include "tests/unit/layout.h"

static __global__ void read_fields(const __grid_constant__ layout_structs structs,
                                   uint32_t *words) {
    layout_read(&structs, words);
}

extern "C" bool layout_read_on_device(const layout_structs *structs, uint32_t *words) {
    const size_t bytes = LAYOUT_ROOM * sizeof *words;
    uint32_t *memory = nullptr;
    if (cudaMalloc(&memory, bytes) != cudaSuccess || cudaMemset(memory, 0, bytes) != cudaSuccess)
        return false;
    read_fields<<<1, 1>>>(*structs, memory);
    bool copied = cudaMemcpy(words, memory, bytes, cudaMemcpyDeviceToHost) == cudaSuccess;
    return cudaFree(memory) == cudaSuccess && copied;
}
