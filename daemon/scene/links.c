#include "daemon/scene/links.h"

#include "base/text.h"

#include <stdlib.h>

/* As many as there are ids, and as a light's flags can number. */
enum { MAX_MATERIALS = (1 << 24) - 1 };

static const pt_object *object_at(const pt_table *objects, uint32_t position) {
    return (const pt_object *)objects->elements[position];
}

static bool same_key(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool same_place(const pt_element *a, const pt_element *b) {
    return same_key(a->key, b->key) && a->origin == b->origin;
}

static bool same_references(const pt_object *a, const pt_object *b) {
    return same_place(&a->element, &b->element) && same_key(a->parent, b->parent) &&
           same_key(a->material, b->material) && a->id == b->id && a->category == b->category &&
           a->use == b->use && a->variant == b->variant && a->animation == b->animation &&
           a->loop == b->loop && a->moves == b->moves && !a->instances == !b->instances &&
           !a->element.keyframes == !b->element.keyframes;
}

bool pt_links_hold(const pt_table *const before[PT_TABLE_COUNT],
                   const pt_table *const after[PT_TABLE_COUNT]) {
    const pt_table *was = before[PT_OBJECTS], *now = after[PT_OBJECTS];
    if (was->count != now->count || before[PT_MATERIALS]->count != after[PT_MATERIALS]->count)
        return false;
    for (uint32_t i = 0; was != now && i < now->count; i++)
        if (was->elements[i] != now->elements[i] &&
            !same_references(object_at(was, i), object_at(now, i)))
            return false;
    was = before[PT_MATERIALS];
    now = after[PT_MATERIALS];
    for (uint32_t i = 0; was != now && i < now->count; i++) {
        const pt_scene_material *a = (const void *)was->elements[i],
                                *b = (const void *)now->elements[i];
        if (a != b && !(same_place(&a->element, &b->element) && a->id == b->id))
            return false;
    }
    return true;
}

bool pt_links_follow(const pt_table *const tables[PT_TABLE_COUNT], const pt_links *links,
                     pt_table_kind table, const char *member, const char *name, uint32_t *number,
                     pt_error *err) {
    *number = PT_NO_INDEX;
    if (!name)
        return true;
    uint32_t position = pt_table_find(tables[table], name);
    if (position != PT_NO_INDEX) {
        *number = (table == PT_OBJECTS ? links->object_numbers : links->material_numbers)[position];
        return true;
    }
    pt_nearest nearest = {.wanted = name};
    for (uint32_t i = 0; i < tables[table]->count; i++)
        pt_nearest_offer(&nearest, tables[table]->elements[i]->key);
    return pt_fail(err, PT_E_INVALID_PARAMS, "%s: there is no \"%.200s\" in %s%s%.100s%s", member,
                   name, pt_table_names[table], nearest.best ? "; the nearest is \"" : "",
                   nearest.best ? nearest.best : "", nearest.best ? "\"" : "");
}

typedef struct {
    const pt_table *const *tables;
    pt_links *links;
    pt_graph_object *objects;
    uint32_t object_count, material_count; /* Those that have a number so far. */
    pt_arena scratch;
} linker;

/* Gives each use of a model its range of object and material numbers. */
static bool list_uses(linker *l, pt_error *err) {
    const pt_table *objects = l->tables[PT_OBJECTS];
    pt_links *links = l->links;
    uint32_t count = 0;
    for (uint32_t i = 0; i < objects->count; i++)
        count += object_at(objects, i)->use != NULL;
    links->uses = pt_arena_alloc(&links->arena, count, sizeof *links->uses, err);
    if (!links->uses)
        return false;
    for (uint32_t i = 0; i < objects->count; i++) {
        const pt_model_use *use = object_at(objects, i)->use;
        if (!use)
            continue;
        links->uses[links->use_count++] = (pt_graph_use){
            .use = use, .first_object = l->object_count, .first_material = l->material_count};
        l->object_count += use->object_count;
        l->material_count += use->material_count;
    }
    return true;
}

static int compare_key_to_use(const void *key, const void *row) {
    return strcmp(key, ((const pt_graph_use *)row)->use->key);
}

pt_graph_use *pt_links_find_use(const pt_links *links, const pt_model_use *use) {
    return bsearch(use->key, links->uses, links->use_count, sizeof *links->uses,
                   compare_key_to_use);
}

static void number_materials(linker *l) {
    const pt_table *materials = l->tables[PT_MATERIALS];
    for (uint32_t i = 0; i < materials->count; i++) {
        const pt_element *element = materials->elements[i];
        l->links->material_numbers[i] =
            element->origin
                ? pt_links_find_use(l->links, element->origin)->first_material + element->index
                : l->material_count++;
    }
}

static void number_objects(linker *l) {
    const pt_table *objects = l->tables[PT_OBJECTS];
    pt_links *links = l->links;
    for (uint32_t i = 0, uses = 0; i < objects->count; i++) {
        const pt_object *object = object_at(objects, i);
        const pt_graph_use *use =
            object->element.origin ? pt_links_find_use(links, object->element.origin) : NULL;
        uint32_t number = use ? pt_node_object(use, object->element.index) : l->object_count++;
        links->object_numbers[i] = number;
        l->objects[number] =
            (pt_graph_object){.object = object,
                              .id = object->id,
                              .category = object->category == PT_NO_INDEX ? 0 : object->category,
                              .use = use ? (uint32_t)(use - links->uses) : PT_NO_INDEX,
                              .first_material = use ? use->first_material : 0,
                              .variant = PT_NO_INDEX,
                              .instancer = object->instances ? number : PT_NO_INDEX,
                              .moves = object->moves};
        links->has_instances |= object->instances != NULL;
        if (object->element.keyframes)
            pt_buffer_append(&links->keyed_objects, &number, sizeof number);
        if (object->use)
            links->uses[uses++].owner = number;
    }
}

static bool follow_references(linker *l, pt_error *err) {
    for (pt_graph_object *row = l->objects; row < l->objects + l->object_count; row++) {
        const pt_object *object = row->object;
        if (row->use != PT_NO_INDEX)
            row->variant = l->objects[l->links->uses[row->use].owner].object->variant;
        if (!pt_links_follow(l->tables, l->links, PT_MATERIALS, "material", object->material,
                             &row->material, err) ||
            !pt_links_follow(l->tables, l->links, PT_OBJECTS, "parent", object->parent,
                             &row->parent, err))
            return pt_fail_in(err, "objects.%s", object->element.key);
    }
    return true;
}

static bool inherit(pt_graph_object *object, const pt_graph_object *parent, pt_error *err) {
    if (object->instancer == PT_NO_INDEX)
        object->instancer = parent->instancer;
    else if (parent->instancer != PT_NO_INDEX)
        return pt_fail(
            err, PT_E_INVALID_PARAMS,
            "objects.%.200s.instances: an ancestor has instances too, and they cannot be nested",
            object->object->element.key);
    object->moves |= parent->moves;
    if (object->material == PT_NO_INDEX)
        object->material = parent->material;
    if (object->id == PT_NO_INDEX)
        object->id = parent->id;
    if (object->object->category == PT_NO_INDEX)
        object->category = parent->category;
    return true;
}

/* A topological sort. From each object it climbs to an ancestor that is already sorted and comes
 * back down, without recursion, since a chain of parents can be as long as the scene. */
static bool sort_by_ancestry(linker *l, pt_error *err) {
    struct {
        uint32_t waiting_child;
        enum { NEW, WAITING, SORTED } state;
    } *visits = pt_arena_alloc(&l->scratch, l->object_count, sizeof *visits, err);
    if (!visits)
        return false;
    pt_graph_object *objects = l->objects;
    uint32_t *order = l->links->order;
    for (uint32_t start = 0; start < l->object_count; start++) {
        uint32_t top = PT_NO_INDEX;
        for (uint32_t at = start; at != PT_NO_INDEX && visits[at].state != SORTED;
             at = objects[at].parent) {
            if (visits[at].state == WAITING)
                return pt_fail(err, PT_E_INVALID_PARAMS, "objects.%.200s: it is its own ancestor",
                               objects[at].object->element.key);
            visits[at].waiting_child = top;
            visits[at].state = WAITING;
            top = at;
        }
        for (uint32_t at = top; at != PT_NO_INDEX; at = visits[at].waiting_child) {
            visits[at].state = SORTED;
            *order++ = at;
            if (objects[at].parent != PT_NO_INDEX &&
                !inherit(&objects[at], &objects[objects[at].parent], err))
                return false;
        }
    }
    return true;
}

static bool assign_ids(linker *l, pt_error *err) {
    const pt_table *materials = l->tables[PT_MATERIALS];
    pt_links *links = l->links;
    const char **keys =
        pt_arena_alloc(&l->scratch, PT_MAX(l->object_count, l->material_count), sizeof *keys, err);
    uint32_t *ids = pt_arena_alloc(&l->scratch, l->object_count, sizeof *ids, err);
    if (!keys || !ids)
        return false;
    links->material_ids[0] = PT_NO_INDEX;
    for (uint32_t i = 0; i < materials->count; i++) {
        keys[links->material_numbers[i]] = materials->elements[i]->key;
        links->material_ids[links->material_numbers[i]] =
            ((const pt_scene_material *)materials->elements[i])->id;
    }
    if (!pt_ids_fill(keys, links->material_ids, l->material_count, err))
        return false;
    for (uint32_t i = 0; i < l->object_count; i++) {
        keys[i] = l->objects[i].object->element.key;
        ids[i] = l->objects[i].id;
    }
    if (!pt_ids_fill(keys, ids, l->object_count, err))
        return false;
    for (uint32_t i = 0; i < l->object_count; i++)
        l->objects[i].id = ids[i];
    return true;
}

static bool link_all(linker *l, pt_error *err) {
    pt_links *links = l->links;
    size_t objects = l->tables[PT_OBJECTS]->count, materials = l->tables[PT_MATERIALS]->count;
    if (materials > MAX_MATERIALS)
        return pt_fail(err, PT_E_LIMIT, "a scene may have at most %d materials", MAX_MATERIALS);
    links->object_numbers = pt_arena_alloc(&links->arena, objects, sizeof(uint32_t), err);
    links->order = pt_arena_alloc(&links->arena, objects, sizeof(uint32_t), err);
    links->material_numbers = pt_arena_alloc(&links->arena, materials, sizeof(uint32_t), err);
    links->material_ids = pt_arena_alloc(&links->arena, materials + 1, sizeof(uint32_t), err);
    if (!links->object_numbers || !links->order || !links->material_numbers ||
        !links->material_ids || !list_uses(l, err))
        return false;
    number_materials(l);
    number_objects(l);
    if (!pt_buffer_check(&links->keyed_objects, err) || !follow_references(l, err) ||
        !pt_links_bind_animations(links, l->objects, err))
        return false;
    return sort_by_ancestry(l, err) && assign_ids(l, err);
}

static void destroy(pt_counted *counted) {
    pt_buffer_free(&((pt_links *)counted)->keyed_objects);
    pt_arena_free(&((pt_links *)counted)->arena);
    free(counted);
}

pt_links *pt_links_create(const pt_table *const tables[PT_TABLE_COUNT], pt_graph_object *objects,
                          pt_error *err) {
    pt_links *links = pt_alloc(1, sizeof *links, err);
    if (!links)
        return NULL;
    pt_counted_init(&links->counted, destroy);
    linker l = {.tables = tables, .links = links, .objects = objects, .material_count = 1};
    bool done = link_all(&l, err);
    pt_arena_free(&l.scratch);
    if (done)
        return links;
    pt_release(links);
    return NULL;
}
