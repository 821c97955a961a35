#include "daemon/scene/links.h"

#include "daemon/scene/animation.h"

#include <stdlib.h>

typedef struct {
    pt_counted counted;
    pt_graph_object rows[];
} object_rows;

static bool is_zero(pt_point point) {
    return pt_same_point(point, (pt_point){0});
}

static void free_rows(pt_counted *counted) {
    free(counted);
}

static void set_object(pt_graph_object *row, const pt_object *object) {
    const pt_geometry *geometry = object->geometry;
    row->object = object;
    row->geometry = geometry;
    row->submeshes = geometry && geometry->mesh ? geometry->mesh->submeshes : NULL;
    row->submesh_count = pt_submesh_count(geometry);
    row->triangle_count = geometry ? geometry->triangle_count : 0;
    row->deforms = pt_deforms(row);
}

static bool may_show(const pt_graph *graph, const pt_object *object) {
    return object->visible ||
           pt_keyframes_find(object->element.keyframes, pt_graph_playback(graph, &object->element),
                             NULL, "visible");
}

/* Passes visibility and transforms down to the objects that are stale and their descendants, and
 * then measures the scene from `origin`, or from one that suits it if that is NULL. */
static void place_objects(pt_graph *graph, pt_graph_object *objects, bool *stale,
                          const pt_point *origin) {
    for (uint32_t i = 0; i < graph->object_count; i++) {
        uint32_t number = graph->links->order[i];
        pt_graph_object *row = &objects[number];
        const pt_graph_object *parent = row->parent == PT_NO_INDEX ? NULL : &objects[row->parent];
        stale[number] |= parent && stale[row->parent];
        if (stale[number]) {
            row->visibility =
                pt_visibility_over(row->object->visibility, parent ? parent->visibility : 0);
            row->link =
                row->object->element.link || !parent ? row->object->element.link : parent->link;
        }
        graph->has_tagged_objects |= row->visibility || row->link;
        if (!stale[number])
            continue;
        row->visible = row->object->visible && (!parent || parent->visible);
        row->may_show = may_show(graph, row->object) && (!parent || parent->may_show);
        row->world = row->object->local;
        if (parent) {
            pt_transform space = pt_space_of_child(parent->object, parent->world, row->object);
            row->world = pt_transform_compose(&space, &row->object->local);
        }
    }
    graph->origin = origin ? *origin : pt_origin_choose(objects, graph->object_count);
    for (uint32_t i = 0; !is_zero(graph->origin) && i < graph->object_count; i++)
        objects[i].world.origin = pt_point_along(objects[i].world.origin, graph->origin, -1);
}

static bool link_objects(pt_graph *next, const pt_graph *last, bool keeps_origin, pt_error *err) {
    const pt_table *table = next->tables[PT_OBJECTS];
    next->object_count = table->count;
    bool same_structure = last && pt_links_hold(last->tables, next->tables);
    if (same_structure)
        next->links = pt_retain(last->links);
    if (same_structure && table == last->tables[PT_OBJECTS]) {
        next->object_rows = pt_retain(last->object_rows);
        next->objects = last->objects;
        next->origin = last->origin;
        next->has_tagged_objects = last->has_tagged_objects;
        return true;
    }
    object_rows *made = pt_alloc(1, sizeof *made + table->count * sizeof *made->rows, err);
    if (!made)
        return false;
    pt_counted_init(&made->counted, free_rows);
    next->object_rows = &made->counted;
    next->objects = made->rows;
    if (same_structure)
        memcpy(made->rows, last->objects, table->count * sizeof *made->rows);
    else
        next->links = pt_links_create(next->tables, made->rows, err);
    bool *stale = next->links ? pt_alloc(table->count, sizeof *stale, err) : NULL;
    if (!stale)
        return false;
    /* A transform that was measured from another origin has lost digits, so it is made anew. */
    bool all_stale = !same_structure || !is_zero(last->origin);
    for (uint32_t i = 0; i < table->count; i++) {
        if (!all_stale && table->elements[i] == last->tables[PT_OBJECTS]->elements[i])
            continue;
        uint32_t number = next->links->object_numbers[i];
        set_object(&made->rows[number], (const pt_object *)table->elements[i]);
        stale[number] = true;
    }
    place_objects(next, made->rows, stale, last && keeps_origin ? &last->origin : NULL);
    free(stale);
    return true;
}

static bool list_materials(pt_graph *graph, pt_error *err) {
    const pt_table *table = graph->tables[PT_MATERIALS];
    graph->material_count = table->count + 1;
    pt_graph_material *rows =
        pt_arena_alloc(&graph->arena, graph->material_count, sizeof *rows, err);
    if (!rows)
        return false;
    rows[0].material = graph->default_material;
    for (uint32_t i = 0; i < table->count; i++)
        rows[graph->links->material_numbers[i]].material = (const void *)table->elements[i];
    for (uint32_t i = 0; i < graph->material_count; i++)
        rows[i].id = graph->links->material_ids[i];
    graph->materials = rows;
    return true;
}

/* For a light or a medium. Clears *visible if the parent is hidden. */
static bool find_parent(const pt_graph *graph, pt_table_kind table, const pt_element *element,
                        const char *name, uint32_t *parent, bool *visible, pt_error *err) {
    if (!pt_links_follow(graph->tables, graph->links, PT_OBJECTS, "parent", name, parent, err))
        return pt_fail_in(err, "%s.%s", pt_table_names[table], element->key);
    *visible &= *parent == PT_NO_INDEX || graph->objects[*parent].visible;
    return true;
}

static bool list_lights(pt_graph *graph, pt_error *err) {
    const pt_table *table = graph->tables[PT_LIGHTS];
    pt_graph_light *rows = pt_arena_alloc(&graph->arena, table->count, sizeof *rows, err);
    graph->lights = rows;
    graph->environment = graph->globals->environment;
    graph->environment_element = &graph->globals->element;
    for (uint32_t i = 0; rows && i < table->count; i++) {
        const pt_scene_light *light = (const void *)table->elements[i];
        const pt_model_use *origin = light->element.origin;
        const pt_object *owner =
            origin ? pt_table_get(graph->tables[PT_OBJECTS], origin->key) : NULL;
        double intensity = (owner ? owner->light_scale : 1) * light->intensity;
        pt_graph_light row = {.light = light,
                              .intensity = pt_narrow(pt_point_scaled(light->color, intensity)),
                              .playback = pt_graph_playback(graph, &light->element)};
        bool visible = light->visible;
        if (!find_parent(graph, PT_LIGHTS, &light->element, light->parent, &row.parent, &visible,
                         err))
            return false;
        if (visible && !light->dome) {
            rows[graph->light_count++] = row;
        } else if (visible && graph->environment.kind == PT_ENVIRONMENT_NONE) {
            graph->environment = *light->dome;
            graph->environment.intensity = intensity;
            graph->environment_element = &light->element;
        }
    }
    return rows != NULL;
}

static bool list_media(pt_graph *graph, pt_error *err) {
    const pt_table *table = graph->tables[PT_MEDIA];
    pt_graph_medium *rows = pt_arena_alloc(&graph->arena, table->count, sizeof *rows, err);
    graph->media = rows;
    for (uint32_t i = 0; rows && i < table->count; i++) {
        pt_graph_medium row = {.medium = (const void *)table->elements[i]};
        bool visible = row.medium->visible;
        if (!find_parent(graph, PT_MEDIA, &row.medium->element, row.medium->parent, &row.parent,
                         &visible, err))
            return false;
        if (visible)
            rows[graph->medium_count++] = row;
    }
    return rows != NULL;
}

static bool check_copies(const pt_graph *graph, pt_error *err) {
    enum { MAX_COPIES = 1 << 24 };
    uint64_t count = 0;
    for (uint32_t i = 0; graph->has_instances && i < graph->object_count; i++)
        count += graph->objects[i].geometry && graph->objects[i].instancer != PT_NO_INDEX
                     ? pt_copy_count(graph, i)
                     : 0;
    for (uint32_t i = 0; graph->has_instances && i < graph->light_count; i++)
        count += pt_copy_count(graph, graph->lights[i].parent);
    return count <= MAX_COPIES ||
           pt_fail(err, PT_E_LIMIT,
                   "instances: a scene may have at most %d, counting each mesh and light of a file",
                   MAX_COPIES);
}

static bool apply(pt_graph *next, const pt_graph *last, const pt_edit *edit, pt_error *err) {
    next->globals = pt_retain(edit->globals || !last ? edit->globals : last->globals);
    next->default_material = pt_retain(last ? last->default_material : edit->default_material);
    for (int i = 0; i < PT_TABLE_COUNT; i++) {
        const pt_table *table = last ? last->tables[i] : NULL;
        next->tables[i] = table && !edit->counts[i]
                              ? pt_retain(table)
                              : pt_table_apply(table, edit->changes[i], edit->counts[i], err);
        if (!next->tables[i])
            return false;
    }
    if (!link_objects(next, last, edit->keeps_origin, err))
        return false;
    next->uses = next->links->uses;
    next->use_count = next->links->use_count;
    next->order = next->links->order;
    next->has_instances = next->links->has_instances;
    return list_materials(next, err) && list_lights(next, err) && list_media(next, err) &&
           check_copies(next, err) && pt_graph_list_light_groups(next, err) &&
           pt_graph_link_lights(next, err) && pt_graph_list_keyframes(next, err);
}

pt_graph *pt_graph_apply(const pt_graph *graph, const pt_edit *edit, pt_error *err) {
    pt_graph *next = pt_alloc(1, sizeof *next, err);
    if (!next || apply(next, graph, edit, err))
        return next;
    pt_graph_destroy(next);
    return NULL;
}

const pt_graph_object *pt_graph_find_object(const pt_graph *graph, const char *key) {
    uint32_t position = pt_table_find(graph->tables[PT_OBJECTS], key);
    return &graph->objects[graph->links->object_numbers[position]];
}

pt_playback pt_graph_playback(const pt_graph *graph, const pt_element *element) {
    return element->origin ? pt_links_find_use(graph->links, element->origin)->playback : NULL;
}

void pt_graph_destroy(pt_graph *graph) {
    if (!graph)
        return;
    for (int i = 0; i < PT_TABLE_COUNT; i++)
        pt_release(graph->tables[i]);
    pt_release(graph->globals);
    pt_release(graph->default_material);
    pt_release(graph->links);
    pt_release(graph->object_rows);
    pt_buffer_free(&graph->keyed);
    pt_arena_free(&graph->arena);
    free(graph);
}
