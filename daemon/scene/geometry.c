/* Decides which objects go straight into the scene's tree and which become instances, and builds
 * the trees. One tree traces faster than two levels, so an object is an instance only where copies
 * would cost real memory. */
#include "daemon/scene/outline.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    COPY_BUDGET =
        2000000, /* If copies of all repeated meshes add no more triangles, all are copied. */
    ALWAYS_COPIED = 16, /* A mesh this small costs little more as a copy. */
};

/* A mesh or a sphere, and the objects that show it. */
typedef struct {
    const pt_mesh *mesh; /* NULL for a sphere. */
    uint64_t triangles;
    uint32_t users;
    bool instanced, has_alpha;
    pt_primitive_list list;
    pt_outline *outline;
    uint32_t root;
} shape;

typedef struct {
    const pt_source_object *object;
    shape *shape;
    uint32_t material_flags; /* Of all its materials. */
    bool instanced;
    pt_transform inverse;
} placement;

typedef struct {
    const placement *placement;
    pt_box box;
} instance_bounds;

typedef struct {
    pt_compiled *compiled;
    pt_arena arena;
    shape *shapes;
    placement *placements;
    uint32_t shape_count, placement_count;
    pt_triangle_writer writer;
    pt_primitive_list world;
    pt_instance *instances;
    instance_bounds *instanced;
    uint32_t next_sphere_id; /* Counts down, so that triangles can count up. */
} geometry;

static bool place_object(geometry *g, const pt_source_object *object, pt_map *shape_numbers,
                         pt_error *err) {
    char key[32];
    snprintf(key, sizeof key, "%p",
             object->mesh ? (const void *)object->mesh : (const void *)object);
    uint32_t number = pt_map_get(shape_numbers, key);
    if (number == PT_MAP_MISSING && !pt_map_put(shape_numbers, key, number = g->shape_count++, err))
        return false;
    placement *p = &g->placements[g->placement_count++];
    *p = (placement){.object = object, .shape = &g->shapes[number]};
    p->shape->mesh = object->mesh;
    p->shape->triangles = 0;
    p->shape->users++;
    for (uint32_t i = 0; i < (object->mesh ? object->mesh->part_count : 1); i++) {
        const pt_part *part = object->mesh ? &object->mesh->parts[i] : NULL;
        uint32_t material = pt_source_material_of(object, part);
        if (!pt_use_material(g->compiled, material, err))
            return false;
        p->material_flags |= g->compiled->materials[material].base.flags;
        p->shape->triangles += part ? part->triangle_count : 0;
        g->compiled->data.arrays.features |= !part          ? PT_FEATURE_SHAPES
                                             : part->colors ? PT_FEATURE_MATERIALS
                                                            : 0;
    }
    g->compiled->triangles += p->shape->triangles;
    return true;
}

static bool place_objects(geometry *g, pt_error *err) {
    const pt_source *source = g->compiled->source;
    uint32_t count = PT_ITEM_COUNT(source->objects, pt_source_object);
    g->shapes = pt_arena_alloc(&g->arena, count, sizeof *g->shapes, err);
    g->placements = pt_arena_alloc(&g->arena, count, sizeof *g->placements, err);
    pt_map shape_numbers = {0};
    bool done = g->shapes && g->placements;
    for (uint32_t i = 0; done && i < count; i++) {
        const pt_source_object *object = &PT_ITEMS(source->objects, pt_source_object)[i];
        if (object->visible && (object->mesh || pt_json_get(object->json, "sphere")))
            done = place_object(g, object, &shape_numbers, err);
    }
    pt_map_free(&shape_numbers);
    return done;
}

static void choose_instances(geometry *g) {
    uint64_t copies = 0;
    for (const shape *s = g->shapes; s < g->shapes + g->shape_count; s++)
        copies += s->triangles * (s->users - 1);
    for (placement *p = g->placements; p < g->placements + g->placement_count; p++) {
        const pt_transform *world = &p->object->world;
        bool wanted = false;
        if (p->shape
                ->mesh) /* Light sampling needs an emitter's triangles in the scene's own space. */
            wanted = copies > COPY_BUDGET && p->shape->users > 1 &&
                     p->shape->triangles > ALWAYS_COPIED &&
                     !(p->material_flags & PT_MATERIAL_EMITS);
        else /* A sphere of the scene's tree cannot be squashed, nor its texture turned. */
            wanted = pt_transform_uniform_scale(world) == 0 ||
                     ((p->material_flags & PT_MATERIAL_MAPS) &&
                      fmin(world->x.x, fmin(world->y.y, world->z.z)) <
                          pt_point_length(world->x) * (1 - 1e-12));
        p->instanced = wanted && pt_transform_invert(world, &p->inverse);
        p->shape->instanced |= p->instanced;
        p->shape->has_alpha |=
            p->instanced && (p->material_flags & (PT_MATERIAL_MASK | PT_MATERIAL_BLEND));
    }
}

static uint32_t tag_for(const pt_part *part, uint32_t material, uint32_t material_flags) {
    bool attributes = part && (part->normals || part->colors ||
                               (part->uvs && (material_flags & PT_MATERIAL_MAPS)));
    return material | (part ? 0 : PT_TAG_SPHERE) | (attributes ? PT_TAG_ATTRIBUTES : 0) |
           (material_flags & (PT_MATERIAL_MASK | PT_MATERIAL_BLEND) ? PT_TAG_ALPHA : 0);
}

/* For a shape's own tree, which must serve the materials of all its instances. */
static uint32_t shared_tag(const shape *s, const pt_part *part) {
    return tag_for(part, part ? part->material : 0,
                   PT_MATERIAL_MAPS | (s->has_alpha ? PT_MATERIAL_MASK : 0));
}

static uint32_t copy_tag(const geometry *g, const placement *p, const pt_part *part) {
    uint32_t material = pt_source_material_of(p->object, part);
    return tag_for(part, material, g->compiled->materials[material].base.flags);
}

/* The vertices that a mesh needs: for the copy `p`, or for its own tree if that is NULL. */
static uint64_t count_vertices(const geometry *g, const shape *s, const placement *p) {
    uint64_t count = 0;
    for (uint32_t i = 0; s->mesh && i < s->mesh->part_count; i++) {
        const pt_part *part = &s->mesh->parts[i];
        count += (p ? copy_tag(g, p, part) : shared_tag(s, part)) & PT_TAG_ATTRIBUTES
                     ? part->vertex_count
                     : 0;
    }
    return count;
}

static bool allocate_arrays(geometry *g, pt_error *err) {
    uint64_t copied = 0, shared = 0, vertices = 0, instances = 0;
    for (const placement *p = g->placements; p < g->placements + g->placement_count; p++) {
        instances += p->instanced;
        copied += p->instanced ? 0 : p->shape->triangles;
        vertices += p->instanced ? 0 : count_vertices(g, p->shape, p);
    }
    for (const shape *s = g->shapes; s < g->shapes + g->shape_count; s++) {
        shared += s->instanced ? s->triangles : 0;
        vertices += s->instanced ? count_vertices(g, s, NULL) : 0;
    }
    pt_compiled *c = g->compiled;
    if (copied + shared > c->max_triangles || vertices >= PT_NONE)
        return pt_fail(err, PT_E_LIMIT,
                       "the scene would store %" PRIu64 " triangles; max_triangles is %" PRIu64,
                       copied + shared, c->max_triangles);
    c->data.counts.vertices = vertices;
    c->data.counts.corners = vertices ? 3 * (copied + shared) : 0;
    c->data.arrays.corners = g->writer.corners =
        pt_arena_alloc(&c->arena, c->data.counts.corners, sizeof(uint32_t), err);
    c->data.arrays.vertices = g->writer.vertices =
        pt_arena_alloc(&c->arena, vertices, sizeof(pt_vertex), err);
    c->data.arrays.instances = g->instances =
        pt_arena_alloc(&c->arena, instances, sizeof(pt_instance), err);
    g->instanced = pt_arena_alloc(&g->arena, instances, sizeof *g->instanced, err);
    g->world = (pt_primitive_list){
        pt_arena_alloc(&g->arena, copied + g->placement_count, sizeof(pt_primitive), err), 0,
        pt_empty_box()};
    return g->writer.corners && g->writer.vertices && g->instances && g->instanced &&
           g->world.items;
}

static bool check_reach(const placement *p, pt_box box, pt_error *err) {
    pt_vec3 sum = pt_add(box.low, box.high);
    return (pt_box_reach(box) <= 2 * PT_MAX_COORDINATE && !isnan(sum.x + sum.y + sum.z)) ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "objects.%.200s: it reaches further than %g from the origin", p->object->key,
                   (double)PT_MAX_COORDINATE);
}

static bool write_sphere(geometry *g, const placement *p, const pt_transform *transform,
                         uint32_t tag, pt_primitive_list *list, pt_error *err) {
    const cJSON *json = pt_json_get(p->object->json, "sphere");
    pt_vec3 center = pt_narrow(pt_transform_point(transform, pt_json_point(json, "center", 0)));
    float radius =
        (float)(pt_json_number(json, "radius", 1) * pt_transform_uniform_scale(transform));
    pt_box box = pt_box_grown((pt_box){center, center}, radius);
    if (radius > 0) {
        list->items[list->count++] =
            pt_make_primitive(center, pt_splat(radius), center, g->next_sphere_id--, tag);
        list->box = pt_box_union(list->box, box);
    }
    return check_reach(p, box, err);
}

static bool write_copy(geometry *g, const placement *p, pt_error *err) {
    const pt_mesh *mesh = p->shape->mesh;
    for (uint32_t i = 0; mesh && i < mesh->part_count; i++)
        pt_write_triangles(&g->writer, &mesh->parts[i], &p->object->world,
                           copy_tag(g, p, &mesh->parts[i]), &g->world);
    return mesh || write_sphere(g, p, &p->object->world, copy_tag(g, p, NULL), &g->world, err);
}

static bool write_shared(geometry *g, const placement *p, pt_error *err) {
    shape *s = p->shape;
    s->list = (pt_primitive_list){
        pt_arena_alloc(&g->arena, s->triangles + 1, sizeof(pt_primitive), err), 0, pt_empty_box()};
    if (!s->list.items || !(s->outline = pt_arena_alloc(&g->arena, 1, sizeof *s->outline, err)) ||
        (!s->mesh && !write_sphere(g, p, &PT_IDENTITY, shared_tag(s, NULL), &s->list, err)))
        return false;
    for (uint32_t i = 0; s->mesh && i < s->mesh->part_count; i++)
        pt_write_triangles(&g->writer, &s->mesh->parts[i], &PT_IDENTITY,
                           shared_tag(s, &s->mesh->parts[i]), &s->list);
    pt_outline_make(s->outline, &s->list);
    return true;
}

static bool write_instance(geometry *g, const placement *p, pt_error *err) {
    if (!p->shape->outline && !write_shared(g, p, err))
        return false;
    if (!p->shape->list.count)
        return true;
    const pt_source_object *object = p->object;
    pt_box box = pt_outline_box(p->shape->outline, &object->world);
    if (!check_reach(p, box, err))
        return false;
    pt_scene_data *data = &g->compiled->data;
    uint32_t number = (uint32_t)data->counts.instances++;
    data->arrays.features |= PT_FEATURE_SHAPES;
    g->instances[number] = (pt_instance){pt_transform_narrow(&p->inverse),
                                         pt_transform_narrow(&object->world),
                                         0,
                                         object->material,
                                         object->first_material,
                                         0};
    g->instanced[number] = (instance_bounds){p, box};
    g->world.items[g->world.count++] =
        pt_make_primitive(box.low, box.high, box.low, number, PT_TAG_INSTANCE);
    return true;
}

/* Only instances that might stick out of the bounds so far have their triangles visited. Taking
 * them in a scattered order keeps those few. */
static pt_box tight_bounds(const geometry *g) {
    const uint64_t prime = 2654435761u;
    size_t count = g->compiled->data.counts.instances;
    pt_box bounds = g->world.box;
    for (size_t i = 0; i < count; i++) {
        const instance_bounds *instance = &g->instanced[i * prime % count];
        if (!pt_box_holds(pt_box_grown(bounds, pt_box_reach(instance->box) * 0x1p-18f),
                          instance->box))
            bounds = pt_box_union(bounds, pt_tight_box(&instance->placement->shape->list,
                                                       &instance->placement->object->world));
    }
    return pt_box_is_empty(bounds) ? (pt_box){{0, 0, 0}, {0, 0, 0}} : bounds;
}

static bool build_trees(geometry *g, pt_error *err) {
    pt_compiled *c = g->compiled;
    uint32_t root = 0;
    if (!pt_bvh_build(&c->forest, g->world.items, g->world.count, c->cancelled, &root, err))
        return false;
    for (size_t i = 0; i < c->data.counts.instances; i++) {
        shape *s = g->instanced[i].placement->shape;
        if (!s->root &&
            !pt_bvh_build(&c->forest, s->list.items, s->list.count, c->cancelled, &s->root, err))
            return false;
        g->instances[i].root = s->root;
    }
    return true;
}

static bool compile_geometry(geometry *g, pt_error *err) {
    if (!place_objects(g, err))
        return false;
    choose_instances(g);
    if (!allocate_arrays(g, err))
        return false;
    for (const placement *p = g->placements; p < g->placements + g->placement_count; p++)
        if (!(p->instanced ? write_instance(g, p, err) : write_copy(g, p, err)))
            return false;
    g->compiled->bounds = tight_bounds(g);
    return pt_compile_lights(g->compiled, g->world.items, g->world.count, err) &&
           build_trees(g, err);
}

bool pt_compile_geometry(pt_compiled *compiled, pt_error *err) {
    geometry g = {
        .compiled = compiled, .writer = {.compiled = compiled}, .next_sphere_id = PT_NONE - 1};
    bool done = compile_geometry(&g, err);
    pt_arena_free(&g.arena);
    return done;
}
