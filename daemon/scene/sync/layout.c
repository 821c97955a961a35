/* Chooses how each object is placed, and what its submeshes are bound to. An object is an instance
 * only where it has `instances`, where time moves it, or where flattening would cost real memory.
 */
#include "daemon/scene/sync/geometry.h"

#include <inttypes.h>

enum {
    /* Repeated meshes are flattened if all their copies together add no more triangles than this.
     */
    FLATTENING_BUDGET = 2000000,
    ALWAYS_FLATTENED = 16, /* A mesh with so few triangles costs little more as a copy. */
    /* The copies of an emitting submesh are sampled as lights up to this many primitives in all. */
    MOST_COPIED_LIGHTS = 1 << 22,
    MANY_COPIES = 4096,
};

/* The visible objects that show one mesh of a model in one variant, or equal solids. */
typedef struct {
    const pt_graph_object *first;
    uint32_t count;
    uint32_t first_instanced; /* An object, or PT_NONE. */
} mesh_users;

typedef struct {
    pt_geometry_sync *s;
    const pt_graph *graph;
    mesh_users *set; /* A hash set with linear probing. */
    size_t capacity;
    uint64_t repeated_triangles; /* What flattening all repeated meshes would add. */
} layout;

static bool may_share(const pt_graph_object *object) {
    return object->submesh_count &&
           (object->use != PT_NO_INDEX ? object->triangle_count || !pt_is_points(object->geometry)
                                       : object->geometry->is_solid);
}

static bool show_same_mesh(const pt_graph_object *a, const pt_graph_object *b) {
    return a->use == PT_NO_INDEX ? pt_same_digest(&a->geometry->digest, &b->geometry->digest)
                                 : a->submeshes == b->submeshes && a->variant == b->variant;
}

/* NULL for an object whose geometry is its own. */
static mesh_users *users_of(const layout *l, const pt_graph_object *object) {
    if (!may_share(object))
        return NULL;
    size_t identity = (uintptr_t)object->submeshes + object->variant;
    if (object->use == PT_NO_INDEX)
        memcpy(&identity, object->geometry->digest.bytes, sizeof identity);
    for (size_t at = identity * 0x9e3779b97f4a7c15u >> 32;; at++) {
        mesh_users *users = &l->set[at & (l->capacity - 1)];
        if (!users->first)
            *users = (mesh_users){.first = object, .first_instanced = PT_NONE};
        if (show_same_mesh(users->first, object))
            return users;
    }
}

static void bind_materials(layout *l, const pt_graph_object *object, pt_placement *placement) {
    pt_scene_geometry *geometry = l->s->geometry;
    for (uint32_t i = 0; i < placement->submesh_count; i++) {
        const pt_submesh *submesh = pt_object_submesh(object, i);
        uint32_t material = placement->submeshes[i].material = pt_material_shown(object, submesh);
        placement->material_flags |= l->s->materials[material].base.flags;
        geometry->strand_count += pt_strand_count(submesh);
        geometry->features |= (pt_has_triangles(submesh)  ? 0
                               : pt_strand_count(submesh) ? PT_FEATURE_CURVES
                                                          : PT_FEATURE_SHAPES) |
                              (submesh && submesh->colors ? PT_FEATURE_MATERIALS : 0);
    }
    uint64_t triangles = object->triangle_count;
    mesh_users *users = users_of(l, object);
    geometry->triangles += triangles * placement->copy_count;
    l->repeated_triangles += users && users->count++ ? triangles : 0;
}

static bool list_objects(layout *l, pt_error *err) {
    const pt_graph *graph = l->graph;
    pt_scene_geometry *geometry = l->s->geometry;
    pt_arena *arena = &geometry->resource.host;
    size_t submesh_count = 0, sharing = 0;
    for (uint32_t i = 0; i < graph->object_count; i++) {
        uint32_t count = graph->objects[i].submesh_count;
        submesh_count += count;
        sharing += may_share(&graph->objects[i]);
    }
    for (l->capacity = 1; l->capacity <= 2 * sharing;)
        l->capacity *= 2;
    l->set = pt_arena_alloc(&l->s->scratch, l->capacity, sizeof *l->set, err);
    geometry->placements = pt_arena_alloc(arena, graph->object_count, sizeof(pt_placement), err);
    geometry->visible = pt_arena_alloc(arena, graph->object_count, sizeof(uint32_t), err);
    pt_placed_submesh *submeshes = pt_arena_alloc(arena, submesh_count, sizeof *submeshes, err);
    if (!l->set || !geometry->placements || !geometry->visible || !submeshes)
        return false;
    for (uint32_t i = 0; i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[i];
        pt_placement *placement = &geometry->placements[i];
        *placement = (pt_placement){.submeshes = submeshes,
                                    .submesh_count = object->submesh_count,
                                    .first_static_shape = PT_NONE,
                                    .subtree = PT_NONE,
                                    .instance = PT_NONE,
                                    .copy_count = pt_copy_count(graph, i),
                                    .first_user = i};
        submeshes += placement->submesh_count;
        if (object->visible && placement->submesh_count && placement->copy_count) {
            geometry->visible[geometry->visible_count++] = i;
            bind_materials(l, object, placement);
        }
    }
    return true;
}

static bool wants_instance(const layout *l, const pt_graph_object *object,
                           uint32_t material_flags) {
    const pt_transform *world = &object->world;
    if (pt_has_triangles(object->submeshes)) {
        /* An emitter gains nothing, as its triangles are stored for light sampling anyway. */
        if (l->repeated_triangles <= FLATTENING_BUDGET ||
            object->triangle_count <= ALWAYS_FLATTENED || (material_flags & PT_MATERIAL_EMITS))
            return false;
        const mesh_users *users = users_of(l, object);
        return users && users->count > 1;
    }
    /* A flattened sphere or strand cannot be squashed, and a sphere's texture and tangents cannot
     * be turned. */
    return pt_transform_uniform_scale(world) == 0 ||
           ((material_flags & (PT_MATERIAL_MAPS | PT_MATERIAL_RICH)) &&
            !pt_strand_count(object->submeshes) &&
            fmin(world->x.x, fmin(world->y.y, world->z.z)) <
                pt_point_length(world->x) * (1 - 1e-12));
}

static pt_placement_kind choose_kind(const layout *l, const pt_graph_object *object,
                                     uint32_t material_flags) {
    if (object->deforms)
        return PT_DEFORMED;
    pt_transform inverse;
    return object->moves || object->instancer != PT_NO_INDEX ||
                   (wants_instance(l, object, material_flags) &&
                    pt_transform_invert(&object->world, &inverse))
               ? PT_INSTANCED
               : PT_FLATTENED;
}

/* Adds to `needs` what a submesh needs to show a material. */
static uint32_t needs_for(uint32_t needs, const pt_submesh *submesh, const pt_material *material) {
    static const uint32_t directed[] = {PT_MAP_NORMAL, PT_MAP_COAT_NORMAL, PT_MAP_ANISOTROPY};
    uint32_t flags = material->base.flags;
    if (!pt_has_triangles(submesh))
        return pt_strand_count(submesh) ? PT_NEEDS_VERTICES : 0;
    for (size_t i = 0; i < PT_COUNT(directed) && !(needs & PT_NEEDS_TANGENTS); i++) {
        bool wanted = directed[i] == PT_MAP_ANISOTROPY ? material->rich.anisotropy > 0
                                                       : flags >> directed[i] & 1;
        if (wanted && submesh->second_uvs && material->more.second_uvs >> directed[i] & 1)
            needs |= PT_NEEDS_TANGENTS_ON_SECOND_UVS;
        else if (wanted && (submesh->uvs || submesh->tangents))
            needs |= PT_NEEDS_TANGENTS_ON_FIRST_UVS;
    }
    if ((needs & PT_NEEDS_TANGENTS) || (submesh->second_uvs && (flags & PT_MATERIAL_SECOND_UVS)))
        needs |= PT_NEEDS_VERTICES | PT_NEEDS_CORNERS;
    if (submesh->normals || submesh->colors || (submesh->uvs && (flags & PT_MATERIAL_MAPS)))
        needs |= PT_NEEDS_VERTICES;
    return submesh->uvs ? needs | PT_NEEDS_UV_PASS : needs;
}

/* The instances of a mesh share its attributes, so the first of them collects the needs of all. */
static bool place_object(layout *l, uint32_t number, pt_error *err) {
    const pt_graph_object *object = &l->graph->objects[number];
    pt_scene_geometry *geometry = l->s->geometry;
    pt_placement *placement = &geometry->placements[number];
    placement->kind = choose_kind(l, object, placement->material_flags);
    geometry->has_deformed |= placement->kind == PT_DEFORMED;
    geometry->has_moving |= placement->kind == PT_DEFORMED || object->moves;
    geometry->has_many_copies |= placement->copy_count > MANY_COPIES;
    if (placement->kind != PT_FLATTENED) {
        placement->posed = geometry->posed_count++;
        placement->instance = geometry->instance_count;
        geometry->instance_count += placement->copy_count;
    }
    mesh_users *users = placement->kind == PT_INSTANCED ? users_of(l, object) : NULL;
    if (users) {
        users->first_instanced = PT_MIN(users->first_instanced, number);
        placement->first_user = users->first_instanced;
    }
    pt_placed_submesh *shared = geometry->placements[placement->first_user].submeshes;
    for (uint32_t i = 0; i < placement->submesh_count; i++)
        shared[i].needs = needs_for(shared[i].needs, pt_object_submesh(object, i),
                                    &l->s->materials[placement->submeshes[i].material]);
    if (object->submeshes)
        return true;
    pt_shape sphere =
        pt_shape_of(object->geometry, NULL,
                    placement->kind == PT_FLATTENED ? &object->world : &PT_IDENTITY, false);
    return pt_shape_corners(&sphere, 0, (pt_vec3[3]){0}) != PT_NOT_FINITE ||
           pt_too_far(object, err);
}

/* Numbers the primitives of one BLAS, which holds these objects' submeshes of one kind. Ids break
 * ties and seed alpha tests, so this order is part of a picture's bits: submeshes with corner
 * attributes come first. */
static void number_primitives(const layout *l, const uint32_t *objects, uint32_t count,
                              pt_placement_kind kind) {
    uint32_t id = 0;
    for (int plain = 0; plain < 2; plain++) {
        for (uint32_t i = 0; i < count; i++) {
            const pt_placement *placement = &l->s->geometry->placements[objects[i]];
            for (uint32_t k = 0; placement->kind == kind && k < placement->submesh_count; k++) {
                if (((placement->submeshes[k].needs & PT_NEEDS_CORNERS) == 0) != plain)
                    continue;
                placement->submeshes[k].first_id = id;
                id += pt_primitive_count(pt_object_submesh(&l->graph->objects[objects[i]], k));
            }
        }
    }
}

/* Light sampling leaves out curves, and an instanced sphere whose emission varies, since a sphere
 * light cannot follow a texture that turns with the instance. */
static bool is_sampled(const pt_placement *placement, const pt_submesh *submesh, uint32_t flags) {
    bool varies = flags & (1u << PT_MAP_EMISSIVE | PT_MATERIAL_MASK | PT_MATERIAL_BLEND);
    bool are_too_many =
        placement->copy_count > 1 &&
        (uint64_t)placement->copy_count * pt_primitive_count(submesh) > MOST_COPIED_LIGHTS;
    return (flags & PT_MATERIAL_EMITS) && !are_too_many && !pt_strand_count(submesh) &&
           !(varies && !pt_has_triangles(submesh) && placement->kind == PT_INSTANCED);
}

static bool number_all(const layout *l, pt_error *err) {
    const pt_scene_geometry *geometry = l->s->geometry;
    uint64_t stored = 0, rows = 0, lights = 0;
    number_primitives(l, geometry->visible, geometry->visible_count, PT_FLATTENED);
    for (uint32_t i = 0; i < geometry->visible_count; i++) {
        uint32_t number = geometry->visible[i];
        const pt_graph_object *object = &l->graph->objects[number];
        pt_placement *placement = &geometry->placements[number];
        const pt_placed_submesh *shared = geometry->placements[placement->first_user].submeshes;
        if (placement->kind != PT_FLATTENED && placement->first_user == number)
            number_primitives(l, &number, 1, placement->kind);
        stored += placement->first_user == number && object->submeshes
                      ? object->geometry->primitive_count
                      : 0;
        for (uint32_t k = 0; k < placement->submesh_count; k++) {
            pt_placed_submesh *submesh = &placement->submeshes[k];
            submesh->needs = shared[k].needs;
            submesh->first_id = shared[k].first_id;
            const pt_submesh *part = pt_object_submesh(object, k);
            bool sampled =
                is_sampled(placement, part, l->s->materials[submesh->material].base.flags);
            submesh->first_light = sampled ? (uint32_t)lights : PT_NONE;
            lights += sampled ? (uint64_t)pt_primitive_count(part) * placement->copy_count : 0;
            placement->has_rows_for_copies |= sampled;
        }
        rows += (uint64_t)placement->submesh_count * pt_row_set_count(placement);
    }
    uint64_t most = l->s->params->max_triangles;
    return (stored <= most && stored + rows < PT_NONE && lights < PT_NONE) ||
           pt_fail(err, PT_E_LIMIT,
                   "the scene would store %" PRIu64 " triangles; max_triangles is %" PRIu64,
                   PT_MAX(stored, lights), most);
}

bool pt_geometry_lay_out(pt_geometry_sync *s, pt_error *err) {
    layout l = {.s = s, .graph = s->params->graph};
    if (!list_objects(&l, err))
        return false;
    for (uint32_t i = 0; i < s->geometry->visible_count; i++)
        if (!place_object(&l, s->geometry->visible[i], err))
            return false;
    s->geometry->features |= s->geometry->instance_count ? PT_FEATURE_INSTANCES : 0;
    return number_all(&l, err);
}
