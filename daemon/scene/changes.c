/* The change set of an edit. It is found by comparing two graphs and not from the edit itself,
 * because an edit also changes objects that it does not name, such as the children of a group. */
#include "daemon/scene/links.h"

#include <stdlib.h>

static uint32_t change_flags(const pt_graph_object *was, const pt_graph_object *now) {
    const pt_geometry *a = was->geometry, *b = now->geometry;
    bool same_geometry = a == b || (a && b && pt_same_digest(&a->digest, &b->digest));
    return (same_geometry ? 0 : PT_CHANGED_GEOMETRY) |
           (pt_same_transform(&was->world, &now->world) ? 0 : PT_CHANGED_TRANSFORM) |
           (pt_same_linear_part(&was->world, &now->world) ? 0 : PT_CHANGED_LINEAR_PART);
}

/* Walks the two sorted tables together. Returns the position in `was` of the element with the
 * same key, or PT_NO_INDEX. */
static uint32_t match(const pt_table *was, uint32_t *cursor, const pt_element *element) {
    for (; *cursor < was->count; ++*cursor) {
        const pt_element *old = was->elements[*cursor];
        int order = old == element ? 0 : strcmp(old->key, element->key);
        if (order >= 0)
            return order == 0 ? (*cursor)++ : PT_NO_INDEX;
    }
    return PT_NO_INDEX;
}

bool pt_graph_compare(const pt_graph *before, const pt_graph *after, pt_changes *changes,
                      pt_error *err) {
    changes->materials = before->tables[PT_MATERIALS] != after->tables[PT_MATERIALS] ||
                         before->links != after->links;
    if (before->objects == after->objects)
        return true;
    const pt_table *table = after->tables[PT_OBJECTS];
    changes->objects = pt_alloc(table->count, sizeof *changes->objects, err);
    if (!changes->objects)
        return false;
    for (uint32_t i = 0, cursor = 0; i < table->count; i++) {
        uint32_t old = before->links == after->links
                           ? i
                           : match(before->tables[PT_OBJECTS], &cursor, table->elements[i]);
        uint32_t number = after->links->object_numbers[i];
        pt_object_change *change = &changes->objects[number];
        change->previous = old == PT_NO_INDEX ? old : before->links->object_numbers[old];
        change->flags =
            old == PT_NO_INDEX
                ? PT_CHANGED_GEOMETRY | PT_CHANGED_TRANSFORM | PT_CHANGED_LINEAR_PART
                : change_flags(&before->objects[change->previous], &after->objects[number]);
    }
    return true;
}

void pt_changes_free(pt_changes *changes) {
    free(changes->objects);
    *changes = (pt_changes){0};
}
