#include "daemon/scene/kit.h"

#include <search.h>
#include <stdlib.h>

enum { DIGEST = crypto_generichash_BYTES };

typedef struct {
    char key[2 * DIGEST + 1];
    size_t refcount; /* Under the depot's lock. */
    pt_kit kit;
    void *contents;
} piece;

static int compare_pieces(const void *a, const void *b) {
    return strcmp(a, b);
}

static void destroy(piece *p) {
    pt_kit_free(&p->kit);
    free(p);
}

static void release(pt_depot *depot, piece *p) {
    pthread_mutex_lock(&depot->lock);
    bool last = --p->refcount == 0;
    if (last)
        tdelete(p, &depot->pieces, compare_pieces);
    pthread_mutex_unlock(&depot->lock);
    if (last)
        destroy(p);
}

void pt_kit_free(pt_kit *kit) {
    pt_allocations_free(&kit->resident);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(kit->pieces, piece *); i++)
        release(kit->depot, PT_ITEMS(kit->pieces, piece *)[i]);
    pt_buffer_free(&kit->pieces);
    pt_map_free(&kit->piece_numbers);
    pt_arena_free(&kit->arena);
}

uint64_t pt_kit_bytes(const pt_kit *kit) {
    uint64_t bytes = kit->resident.bytes;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(kit->pieces, piece *); i++)
        bytes += pt_kit_bytes(&PT_ITEMS(kit->pieces, piece *)[i]->kit);
    return bytes;
}

void pt_recipe_begin(pt_recipe *recipe, const char *kind) {
    crypto_generichash_init(recipe, NULL, 0, DIGEST);
    pt_recipe_add_text(recipe, kind);
}

void pt_recipe_add(pt_recipe *recipe, const void *data, size_t size) {
    crypto_generichash_update(recipe, (const unsigned char *)&size, sizeof size);
    if (size)
        crypto_generichash_update(recipe, data, size);
}

void pt_recipe_add_text(pt_recipe *recipe, const char *text) {
    pt_recipe_add(recipe, text, strlen(text));
}

/* Holds the depot's piece with this key. If there is none, `made` becomes it, unless it is NULL. */
static piece *hold(pt_depot *depot, const char *key, piece *made) {
    pthread_mutex_lock(&depot->lock);
    piece **found = made ? tsearch(made, &depot->pieces, compare_pieces)
                         : tfind(key, &depot->pieces, compare_pieces);
    piece *held = found ? *found : NULL;
    if (held)
        held->refcount++;
    pthread_mutex_unlock(&depot->lock);
    return held;
}

/* Two threads may make the same piece at once; the slower one's is thrown away. */
static piece *make_piece(const pt_kit *kit, const char *key, size_t size, pt_piece_maker make,
                         const void *context, pt_error *err) {
    piece *made = pt_alloc(1, sizeof *made, err), *held = NULL;
    if (!made)
        return NULL;
    memcpy(made->key, key, sizeof made->key);
    made->kit = pt_kit_in(kit->depot, kit->cancelled);
    if ((made->contents = pt_arena_alloc(&made->kit.arena, 1, size, err)) &&
        make(&made->kit, made->contents, context, err) && !made->kit.resident.failed &&
        !(held = hold(kit->depot, key, made)))
        pt_error_set(err, PT_E_OUT_OF_MEMORY, "out of host memory for a part of the scene");
    if (held != made)
        destroy(made);
    return held;
}

const void *pt_kit_piece(pt_kit *kit, pt_recipe *recipe, size_t size, pt_piece_maker make,
                         const void *context, pt_error *err) {
    unsigned char digest[DIGEST];
    char key[2 * DIGEST + 1];
    crypto_generichash_final(recipe, digest, sizeof digest);
    uint32_t number =
        pt_map_get(&kit->piece_numbers, sodium_bin2hex(key, sizeof key, digest, sizeof digest));
    if (number != PT_MAP_MISSING)
        return PT_ITEMS(kit->pieces, piece *)[number]->contents;
    piece *held = hold(kit->depot, key, NULL);
    if (!held && !(held = make_piece(kit, key, size, make, context, err)))
        return NULL;
    number = PT_ITEM_COUNT(kit->pieces, piece *);
    pt_buffer_append(&kit->pieces, (const void *)&held, sizeof(void *));
    if (pt_buffer_check(&kit->pieces, err))
        return pt_map_put(&kit->piece_numbers, key, number, err) ? held->contents : NULL;
    release(kit->depot, held);
    return NULL;
}
