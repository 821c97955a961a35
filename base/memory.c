/* Checked allocation. An arena is a list of separate blocks, not a bump allocator. */
#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ARENA_ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

struct pt_arena_block {
    struct pt_arena_block *next;
};

void pt_prefer_huge_pages(void *block, size_t size) {
    if (size < (size_t)4 * HUGE_PAGE)
        return;
    size_t skip = -(uintptr_t)block % HUGE_PAGE;
    madvise((char *)block + skip, (size - skip) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static void *allocate(size_t count, size_t size, size_t extra, pt_error *err) {
    size_t bytes = 0;
    bool wraps = __builtin_mul_overflow(count, size, &bytes) ||
                 __builtin_add_overflow(bytes, extra, &bytes) || bytes > PTRDIFF_MAX;
    void *block = wraps ? NULL : calloc(1, bytes ? bytes : 1);
    if (block)
        pt_prefer_huge_pages(block, bytes);
    else
        pt_error_set(err, PT_E_OUT_OF_MEMORY, "out of host memory for %zu items of %zu bytes",
                     count, size);
    return block;
}

void *pt_alloc(size_t count, size_t size, pt_error *err) {
    return allocate(count, size, 0, err);
}

void *pt_arena_alloc(pt_arena *arena, size_t count, size_t size, pt_error *err) {
    struct pt_arena_block *block = allocate(count, size, sizeof *block + ARENA_ALIGNMENT, err);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    arena->bytes += count * size;
    char *start = (char *)(block + 1);
    return start + -(uintptr_t)start % ARENA_ALIGNMENT;
}

char *pt_arena_printf(pt_arena *arena, pt_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = pt_arena_alloc(arena, size, 1, err);
    if (text) {
        va_start(args, format);
        vsnprintf(text, size, format, args);
        va_end(args);
    }
    return text;
}

void pt_arena_free(pt_arena *arena) {
    while (arena->blocks) {
        struct pt_arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    arena->bytes = 0;
}
