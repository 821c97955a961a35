/* Allocation with checked sizes, and an arena for allocations that are freed together. */
#pragma once

#include "base/error.h"

#include <stddef.h>

#define PT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PT_CLAMP(value, low, high) PT_MIN(PT_MAX(value, low), high)
/* The struct whose `member` is at `pointer`: container_of. */
#define PT_OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Zeroed memory for count items, to be released with free. A count of 0 is fine. */
void *pt_alloc(size_t count, size_t size, pt_error *err);

/* Asks for huge pages behind a large block, which makes its first use several times cheaper. */
void pt_prefer_huge_pages(void *block, size_t size);

/* Starts zeroed. */
typedef struct {
    struct pt_arena_block *blocks;
    size_t bytes; /* The sum of the sizes that were asked for. */
} pt_arena;

/* As pt_alloc, but aligned to 64 bytes and released by pt_arena_free. */
void *pt_arena_alloc(pt_arena *arena, size_t count, size_t size, pt_error *err);
char *pt_arena_printf(pt_arena *arena, pt_error *err, const char *format, ...) PT_PRINTF(3);
void pt_arena_free(pt_arena *arena);
