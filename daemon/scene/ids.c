/* The values of objects and materials in the id passes. One that the document does not give is a
 * hash of the key, so it holds when other things come and go. Users store these: the hash may never
 * change. 24 bits are exact in a float and in the colour of a PNG. */
#include "daemon/scene/links.h"

#include "gpu/kernel/sample/sampler.h"

#include <stdlib.h>

enum { ID_COUNT = 1 << 24, PAGE_IDS = 1 << 12, PAGE_COUNT = ID_COUNT / PAGE_IDS };

/* A bit for each id. A page is cleared at its first use, since most scenes have few ids. */
typedef struct {
    bool in_use[PAGE_COUNT];
    uint8_t pages[PAGE_COUNT][PAGE_IDS / 8];
} id_set;

static bool claim(id_set *taken, uint32_t id) {
    uint8_t *page = taken->pages[id / PAGE_IDS], *byte = &page[id % PAGE_IDS / 8];
    if (!taken->in_use[id / PAGE_IDS])
        memset(page, 0, sizeof *taken->pages);
    taken->in_use[id / PAGE_IDS] = true;
    bool was_free = !(*byte >> id % 8 & 1);
    *byte |= (uint8_t)(1 << id % 8);
    return was_free;
}

/* The FNV-1a hash of the key, mixed; or if that id is taken, the next free id. */
static uint32_t hashed_id(id_set *taken, const char *key) {
    uint32_t hash = 2166136261u;
    for (const unsigned char *c = (const unsigned char *)key; *c; c++)
        hash = (hash ^ *c) * 16777619u;
    uint32_t id = pt_hash(hash) % ID_COUNT;
    for (uint32_t tries = 0; !claim(taken, id) && tries < ID_COUNT; tries++)
        id = (id + 1) % ID_COUNT;
    return id;
}

bool pt_ids_fill(const char *const *keys, uint32_t *ids, size_t count, pt_error *err) {
    id_set *taken = malloc(sizeof *taken);
    if (!taken)
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for ids");
    memset(taken->in_use, 0, sizeof taken->in_use);
    claim(taken, 0);
    for (size_t i = 0; i < count; i++)
        if (ids[i] != PT_NO_INDEX)
            claim(taken, ids[i]);
    for (size_t i = 0; i < count; i++)
        if (ids[i] == PT_NO_INDEX)
            ids[i] = hashed_id(taken, keys[i] ? keys[i] : "");
    free(taken);
    return true;
}
