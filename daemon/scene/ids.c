/* The values of objects and materials in the id passes. One that the document does not give is a
 * hash of the key, so it holds when other things come and go. Users store these: the hash may never
 * change. 24 bits are exact in a float and in the colour of a PNG. */
#include "daemon/scene/source.h"

#include "gpu/kernel/sample/sampler.h"

#include <stdlib.h>

enum { ID_COUNT = 1 << 24, PAGE_IDS = 1 << 12, PAGE_COUNT = ID_COUNT / PAGE_IDS };

/* A bit for each id. A page is cleared at its first use, since every edit makes these sets and most
 * hold few ids. */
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

/* FNV-1a, mixed; and if that is taken, the next free one. */
static uint32_t hashed_id(id_set *taken, const char *key) {
    uint32_t hash = 2166136261u;
    for (const unsigned char *c = (const unsigned char *)key; *c; c++)
        hash = (hash ^ *c) * 16777619u;
    uint32_t id = pt_hash(hash) % ID_COUNT;
    for (uint32_t tries = 0; !claim(taken, id) && tries < ID_COUNT; tries++)
        id = (id + 1) % ID_COUNT;
    return id;
}

/* Item i has its key at keys + i * stride, and its id at ids + i * stride: PT_NO_INDEX for none. */
static bool fill_ids(const char *keys, char *ids, size_t count, size_t stride, pt_error *err) {
    id_set *taken = malloc(sizeof *taken);
    if (!taken)
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for ids");
    memset(taken->in_use, 0, sizeof taken->in_use);
    claim(taken, 0);
    for (int hashing = 0; hashing < 2; hashing++) {
        for (size_t i = 0; i < count; i++) {
            uint32_t *id = (uint32_t *)(ids + i * stride);
            const char *key = *(const char *const *)(keys + i * stride);
            if (!hashing && *id != PT_NO_INDEX)
                claim(taken, *id);
            if (hashing && *id == PT_NO_INDEX)
                *id = hashed_id(taken, key ? key : "");
        }
    }
    free(taken);
    return true;
}

#define FILL_IDS(buffer, type)                                                                     \
    (!(buffer).size ||                                                                             \
     fill_ids((buffer).data + offsetof(type, key), (buffer).data + offsetof(type, id),             \
              PT_ITEM_COUNT(buffer, type), sizeof(type), err))

bool pt_source_assign_ids(pt_source *source, pt_error *err) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(source->materials, pt_source_material); i++) {
        pt_source_material *material = &PT_ITEMS(source->materials, pt_source_material)[i];
        material->id = (uint32_t)pt_json_number(material->json, "id", PT_NO_INDEX);
    }
    return FILL_IDS(source->objects, pt_source_object) &&
           FILL_IDS(source->materials, pt_source_material);
}
