/* Light linking: numbers the distinct sets of objects that lights shine on, and finds for each
 * object the sets that it is not in. */
#include "daemon/scene/links.h"

#include <stdlib.h>

typedef struct {
    pt_graph *graph;
    /* For each object, the bits of the sets whose `include` and `exclude` name it; or NULL. */
    uint64_t (*named)[2];
    uint64_t with_include;
} linking;

uint32_t pt_graph_light_link(const pt_graph *graph, const pt_light_link *link) {
    for (uint32_t i = 0; link && i < graph->light_link_count; i++)
        if (pt_same_digest(&link->digest, &graph->light_links[i]->digest))
            return i + 1;
    return 0;
}

static bool add_set(linking *l, const pt_light_link *link, pt_error *err) {
    pt_graph *graph = l->graph;
    if (!link || pt_graph_light_link(graph, link))
        return true;
    if (graph->light_link_count == PT_MAX_LIGHT_LINKS)
        return pt_fail(err, PT_E_LIMIT, "%s: a scene may have at most %u different such lists",
                       link->has_include ? "include" : "exclude", PT_MAX_LIGHT_LINKS);
    if (!l->named)
        l->named = pt_alloc(graph->object_count, sizeof *l->named, err);
    if (!l->named)
        return false;
    graph->light_links[graph->light_link_count++] = link;
    uint64_t bit = UINT64_C(1) << graph->light_link_count;
    l->with_include |= link->has_include ? bit : 0;
    for (uint32_t i = 0; i < link->count; i++) {
        bool excludes = i >= link->include_count;
        uint32_t object = 0;
        if (!pt_links_follow(graph->tables, graph->links, PT_OBJECTS,
                             excludes ? "exclude" : "include", link->keys[i], &object, err))
            return false;
        l->named[object][excludes] |= bit;
    }
    return true;
}

static bool add_sets_of(linking *l, pt_table_kind kind, pt_error *err) {
    const pt_table *table = l->graph->tables[kind];
    for (uint32_t i = 0; i < table->count; i++)
        if (!add_set(l, table->elements[i]->link, err))
            return pt_fail_in(err, "%s.%s", pt_table_names[kind], table->elements[i]->key);
    return true;
}

/* An object that no list names is as its parent is, and a root is as the air is. */
static bool inherit_sets(const linking *l, pt_error *err) {
    pt_graph *graph = l->graph;
    uint64_t *unlinked = pt_arena_alloc(
        &graph->arena, (size_t)graph->object_count + PT_RECEIVER_OBJECTS, sizeof *unlinked, err);
    if (!unlinked)
        return false;
    unlinked[PT_RECEIVER_AIR] = l->with_include;
    for (uint32_t i = 0; i < graph->object_count; i++) {
        uint32_t object = graph->order[i], parent = graph->objects[object].parent;
        uint64_t inherited =
            unlinked[parent == PT_NO_INDEX ? PT_RECEIVER_AIR : PT_RECEIVER_OBJECTS + parent];
        unlinked[PT_RECEIVER_OBJECTS + object] =
            (inherited & ~l->named[object][0]) | l->named[object][1];
    }
    graph->unlinked_sets = unlinked;
    return true;
}

static bool link_lights(linking *l, pt_error *err) {
    if (!add_set(l, l->graph->globals->element.link, err))
        return pt_fail_in(err, "environment");
    if (!add_sets_of(l, PT_LIGHTS, err))
        return false;
    if (l->graph->has_tagged_objects && !add_sets_of(l, PT_OBJECTS, err))
        return false;
    return !l->named || inherit_sets(l, err);
}

bool pt_graph_link_lights(pt_graph *graph, pt_error *err) {
    linking l = {.graph = graph};
    bool done = link_lights(&l, err);
    free(l.named);
    return done;
}
