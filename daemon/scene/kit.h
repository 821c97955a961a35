/* What scenes are made of, and how they share it.
 *
 * A piece is something costly that never changes, such as a texture or a BVH. It is known by a
 * digest of all that it is made from, and lives while any kit holds it. Compiling a scene asks for
 * each piece, so it makes only those that no other scene has; and it gets the same bits either way.
 * A kit belongs to one thread at a time; the depot is for any. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "gpu/device.h"

#include <pthread.h>
#include <sodium.h>
#include <stdatomic.h>

/* The pieces on a device. */
typedef struct {
    pt_device *device;
    pthread_mutex_t lock;
    void *pieces;
} pt_depot;

static inline pt_depot pt_depot_on(pt_device *device) {
    return (pt_depot){device, PTHREAD_MUTEX_INITIALIZER, NULL};
}

/* Host memory, device memory and pieces that are freed together. */
typedef struct {
    pt_depot *depot;
    const atomic_bool *cancelled; /* While it is being filled. */
    pt_arena arena;
    pt_allocations resident;
    pt_buffer pieces;
    pt_map piece_numbers;
} pt_kit;

static inline pt_kit pt_kit_in(pt_depot *depot, const atomic_bool *cancelled) {
    return (pt_kit){.depot = depot, .cancelled = cancelled, .resident.device = depot->device};
}

void pt_kit_free(pt_kit *kit);
/* On the device, with its pieces. */
uint64_t pt_kit_bytes(const pt_kit *kit);

#define PT_UPLOAD(kit, array, count)                                                               \
    pt_upload(&(kit)->resident, array, (size_t)(count) * sizeof *(array), err)

/* What a piece is made from. */
typedef crypto_generichash_state pt_recipe;

void pt_recipe_begin(pt_recipe *recipe, const char *kind);
void pt_recipe_add(pt_recipe *recipe, const void *data, size_t size);
void pt_recipe_add_text(pt_recipe *recipe, const char *text);
/* For a value without padding. */
#define PT_RECIPE_ADD(recipe, value) pt_recipe_add(recipe, &(value), sizeof(value))

/* Fills in a zeroed piece, with all that it needs in its own kit. */
typedef bool (*pt_piece_maker)(pt_kit *kit, void *piece, const void *context, pt_error *err);

/* Finds the piece or makes it, and holds it for as long as the kit lives. */
const void *pt_kit_piece(pt_kit *kit, pt_recipe *recipe, size_t size, pt_piece_maker make,
                         const void *context, pt_error *err);
