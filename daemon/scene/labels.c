#include "daemon/scene/labels.h"

#include "daemon/scene/animation.h"

#include <stdlib.h>

enum { FIRST_GROUP_WITHOUT_ID = 1 << 24 };

typedef struct {
    uint32_t root;
    bool has_given_id; /* Its own, or an ancestor's. */
} membership;

typedef struct {
    pt_label_set *set;
    const pt_graph *graph;
    pt_transform *worlds; /* NULL at rest. */
    membership *members;  /* For each object. */
} labeller;

static membership membership_of(const labeller *l, uint32_t number) {
    const pt_graph_object *row = &l->graph->objects[number];
    membership own = {.root = number, .has_given_id = row->object->id != PT_NO_INDEX};
    if (row->parent == PT_NO_INDEX)
        return own;
    const pt_graph_object *parent = &l->graph->objects[row->parent];
    membership inherited = l->members[row->parent];
    if (inherited.has_given_id)
        return row->id == parent->id ? inherited : own;
    bool continues_model =
        row->use != PT_NO_INDEX &&
        (parent->use == row->use || row->parent == l->graph->uses[row->use].owner);
    return continues_model && !own.has_given_id && row->object->category == PT_NO_INDEX ? inherited
                                                                                        : own;
}

static pt_transform mesh_to_world(const labeller *l, uint32_t object) {
    return l->worlds ? l->worlds[object] : l->graph->objects[object].world;
}

static pt_transform own_space_to_world(const labeller *l, uint32_t object) {
    return pt_parent_space(l->graph->objects[object].object, mesh_to_world(l, object));
}

/* A map that flattens space has no inverse, and every point then goes to the origin. */
static pt_transform inverse_or_zeros(pt_transform map) {
    pt_transform inverse;
    return pt_transform_invert_any(&map, &inverse) ? inverse : (pt_transform){0};
}

static pt_kernel_object describe_object(const labeller *l, uint32_t number) {
    const pt_graph_object *row = &l->graph->objects[number];
    pt_transform to_root = inverse_or_zeros(own_space_to_world(l, l->members[number].root));
    bool is_copied = row->instancer != PT_NO_INDEX;
    pt_transform world = mesh_to_world(l, number);
    if (is_copied && !row->deforms) /* A deformed mesh's BLAS is in the world already. */
        to_root = pt_transform_compose(&to_root, &world);
    pt_kernel_object object = {.to_root = pt_transform_narrow(&to_root),
                               .category = row->category,
                               .label = PT_NONE,
                               .flags = is_copied ? PT_OBJECT_COPIED : 0};
    if (!row->submeshes) {
        pt_transform to_sphere = is_copied ? PT_IDENTITY : inverse_or_zeros(world);
        to_sphere.origin = pt_point_along(to_sphere.origin, row->geometry->center, -1);
        object.to_sphere = pt_transform_narrow(&to_sphere);
        object.flags |= PT_OBJECT_SPHERE;
    }
    return object;
}

static int compare_parts(const void *first, const void *second) {
    const pt_label_part *a = first, *b = second;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return (a->object > b->object) - (a->object < b->object);
}

static int compare_labels(const void *a, const void *b) {
    return strcmp(((const pt_label *)a)->key, ((const pt_label *)b)->key);
}

/* Returns how many parts there are. Those of one label end up side by side. */
static uint32_t list_parts(const labeller *l, pt_label_part *parts) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < l->graph->object_count; i++) {
        const pt_graph_object *row = &l->graph->objects[i];
        membership member = l->members[i];
        bool is_seen = row->visible && !(row->visibility & PT_RAY_CAMERA);
        if (is_seen && row->submesh_count && row->id && pt_copy_count(l->graph, i))
            parts[count++] = (pt_label_part){
                .object = i,
                .id = row->id,
                .group = member.has_given_id ? row->id : FIRST_GROUP_WITHOUT_ID + member.root};
    }
    qsort(parts, count, sizeof *parts, compare_parts);
    return count;
}

/* The label of the group that starts at `parts`. A root without a category takes a part's. */
static pt_label make_label(const labeller *l, const pt_label_part *parts,
                           const pt_label_part *end) {
    uint32_t number = l->members[parts->object].root;
    const pt_graph_object *root = &l->graph->objects[number];
    pt_label label = {.key = root->object->element.key,
                      .category = root->category,
                      .world = own_space_to_world(l, number),
                      .parts = parts};
    label.world.origin = pt_point_along(label.world.origin, l->graph->origin, 1);
    for (const pt_label_part *part = parts; part < end && part->group == parts->group; part++) {
        label.part_count++;
        if (!label.category)
            label.category = l->graph->objects[part->object].category;
    }
    return label;
}

static bool list_labels(const labeller *l, pt_error *err) {
    pt_label_set *set = l->set;
    pt_label_part *parts = pt_arena_alloc(&set->arena, l->graph->object_count, sizeof *parts, err);
    if (!parts)
        return false;
    uint32_t part_count = list_parts(l, parts);
    set->labels =
        pt_arena_alloc(&set->arena, PT_MIN(part_count, PT_MAX_LABELS), sizeof *set->labels, err);
    if (!set->labels)
        return false;
    for (uint32_t i = 0; i < part_count; i += set->labels[set->count++].part_count) {
        if (set->count == PT_MAX_LABELS)
            return pt_fail(err, PT_E_LIMIT,
                           "labels: the scene has more than %d labelled objects; give groups of "
                           "them one `id`, or the `id` 0 for no label",
                           PT_MAX_LABELS);
        set->labels[set->count] = make_label(l, parts + i, parts + part_count);
    }
    qsort(set->labels, set->count, sizeof *set->labels, compare_labels);
    for (uint32_t i = 0; i < set->count; i++) {
        pt_label *label = &set->labels[i];
        for (uint32_t k = 0; k < label->part_count; k++)
            set->objects[label->parts[k].object].label = i;
        label->key = pt_arena_printf(&set->arena, err, "%s", label->key);
        if (!label->key)
            return false;
    }
    return true;
}

bool pt_label_set_create(pt_label_set *set, const pt_graph *graph, const pt_timing *timing,
                         bool lists_labels, pt_error *err) {
    labeller l = {.set = set, .graph = graph};
    l.members = pt_arena_alloc(&set->arena, graph->object_count, sizeof *l.members, err);
    set->objects = pt_arena_alloc(&set->arena, graph->object_count, sizeof *set->objects, err);
    if (!l.members || !set->objects)
        return false;
    if (timing->timed && graph->animated) {
        l.worlds = pt_arena_alloc(&set->arena, graph->object_count, sizeof *l.worlds, err);
        if (!l.worlds)
            return false;
        pt_worlds_at(graph, timing->time, l.worlds);
    }
    for (uint32_t i = 0; i < graph->object_count; i++) {
        uint32_t number = graph->order[i];
        l.members[number] = membership_of(&l, number);
        if (graph->objects[number].submesh_count)
            set->objects[number] = describe_object(&l, number);
    }
    return !lists_labels || list_labels(&l, err);
}
