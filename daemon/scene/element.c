#include "daemon/scene/element.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

const char *const pt_table_names[] = {[PT_OBJECTS] = "objects",
                                      [PT_MATERIALS] = "materials",
                                      [PT_LIGHTS] = "lights",
                                      [PT_MEDIA] = "media",
                                      [PT_LOOKS] = "looks"};

static int compare_key_to_element(const void *key, const void *element) {
    return strcmp(key, (*(const pt_element *const *)element)->key);
}

static int compare_elements(const void *a, const void *b) {
    return compare_key_to_element((*(const pt_element *const *)a)->key, b);
}

uint32_t pt_table_find(const pt_table *table, const char *key) {
    const pt_element *const *found = table
                                         ? bsearch(key, (const void *)table->elements, table->count,
                                                   sizeof(void *), compare_key_to_element)
                                         : NULL;
    return found ? (uint32_t)(found - table->elements) : PT_NO_INDEX;
}

const void *pt_table_get(const pt_table *table, const char *key) {
    uint32_t position = pt_table_find(table, key);
    return position == PT_NO_INDEX ? NULL : table->elements[position];
}

/* Each change of a refcount waits for its cache miss, unless the element was asked for earlier. */
static void prefetch_ahead(const pt_table *table, uint32_t position) {
    enum { DISTANCE = 16 };
    if (position + DISTANCE < table->count)
        __builtin_prefetch(table->elements[position + DISTANCE], 1);
}

static void destroy(pt_counted *counted) {
    pt_table *table = (pt_table *)counted;
    for (uint32_t i = 0; i < table->count; i++) {
        prefetch_ahead(table, i);
        pt_release(table->elements[i]);
    }
    free(table);
}

/* Merges `added` into the table, from the back so that no element is overwritten before it moves.
 */
static void insert_sorted(pt_table *table, const pt_element **added, uint32_t count) {
    qsort((void *)added, count, sizeof(void *), compare_elements);
    uint32_t old = table->count;
    table->count += count;
    while (count) {
        bool keep_old = old && strcmp(table->elements[old - 1]->key, added[count - 1]->key) > 0;
        uint32_t place = old + count - 1;
        table->elements[place] = keep_old ? table->elements[--old] : added[--count];
    }
}

pt_table *pt_table_apply(const pt_table *table, const pt_table_change *changes, size_t count,
                         pt_error *err) {
    uint32_t old_count = table ? table->count : 0, added_count = 0;
    pt_table *next = pt_alloc(1, sizeof *next + (old_count + count) * sizeof(void *), err);
    const pt_element **added = next ? pt_alloc(count, sizeof(void *), err) : NULL;
    if (!added) {
        free(next);
        return NULL;
    }
    pt_counted_init(&next->counted, destroy);
    for (uint32_t i = 0; i < old_count; i++)
        next->elements[i] = table->elements[i];
    for (size_t i = 0; i < count; i++) {
        uint32_t position = pt_table_find(table, changes[i].key);
        if (position != PT_NO_INDEX)
            next->elements[position] = changes[i].element;
        else if (changes[i].element)
            added[added_count++] = changes[i].element;
    }
    for (uint32_t i = 0; i < old_count; i++)
        if (next->elements[i])
            next->elements[next->count++] = next->elements[i];
    insert_sorted(next, added, added_count);
    free((void *)added);
    for (uint32_t i = 0; i < next->count; i++) {
        prefetch_ahead(next, i);
        pt_retain(next->elements[i]);
    }
    return next;
}
