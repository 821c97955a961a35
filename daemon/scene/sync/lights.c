/* The lights that next-event estimation samples: emitting triangles and spheres, and punctual
 * and area lights. They and their light tree are one resource, keyed by the emitters' meshes,
 * places and materials, so an edit that changes none of those visits no triangle. */
#include "daemon/scene/sync/steps.h"

#include "base/parallel.h"
#include "daemon/scene/sync/textures.h"
#include "gpu/accel/area_bvh.h"
#include "gpu/kernel/light/lights.h"

/* One emitting submesh of one object. */
typedef struct {
    const pt_geometry *geometry;
    uint32_t number;
    const pt_submesh *submesh; /* Before any deformation. NULL for a sphere. */
    pt_copies copies[PT_MAX_MOTION_STEPS];
    bool is_mirrored; /* For a deformed mesh: its own transform has mirrored it. */
    const pt_deformed_object *deformed; /* Or NULL. */
    const pt_scene_material *given;
    const pt_material *material;
    pt_light light; /* What all of its lights have in common. */
    uint32_t tag;
} emitter;

typedef struct {
    const pt_posing *p;
    uint32_t step_count; /* 1, unless some light moves. */
    pt_buffer placed;    /* pt_light: for each point, spot and area light, its motion steps. */
    pt_buffer placed_tags;
    pt_digester *digester;
    pt_buffer steps[PT_MAX_MOTION_STEPS]; /* pt_light */
    pt_buffer indices, attributes, tags, area_nodes;
} light_list;

typedef struct {
    pt_resource resource;
    pt_kernel_scene kernel; /* With only its lights set. */
} light_set;

static void describe_emitter(const light_list *list, uint32_t object, uint32_t number, emitter *e) {
    const pt_posing *p = list->p;
    const pt_placement *placement = &p->scene->geometry->placements[object];
    uint32_t material = placement->submeshes[number].material;
    e->geometry = p->graph->objects[object].geometry;
    e->number = number;
    e->tag = pt_tag_of_submesh(p, object, number);
    e->submesh = pt_submesh_at(e->geometry, number);
    e->deformed = placement->kind == PT_DEFORMED
                      ? p->pose->instances->posed[placement->posed].deformed
                      : NULL;
    e->given = p->graph->materials[material].material;
    e->material = &p->scene->materials->materials[material];
    uint32_t flags = e->material->base.flags;
    bool varies = flags & (1u << PT_MAP_EMISSIVE | PT_MATERIAL_MASK | PT_MATERIAL_BLEND);
    bool is_instanced =
        placement->kind == PT_INSTANCED || p->graph->objects[object].instancer != PT_NO_INDEX;
    e->light = (pt_light){
        .flags = (pt_has_triangles(e->submesh) ? PT_LIGHT_TRIANGLE : PT_LIGHT_SPHERE) |
                 (flags & PT_MATERIAL_DOUBLE_SIDED ? PT_LIGHT_DOUBLE_SIDED : 0) |
                 (varies ? PT_LIGHT_TEXTURED : 0) | (is_instanced ? PT_LIGHT_INSTANCED : 0) |
                 material << PT_LIGHT_MATERIAL_SHIFT,
        .radiance = e->material->emission.radiance};
    pt_transform now = pt_posed(p, object, PT_STEP_NOW);
    e->is_mirrored = e->deformed && pt_mirrors(&now);
    for (uint32_t step = 0; step < list->step_count; step++)
        e->copies[step] =
            pt_copies_of(p, object, step, e->deformed ? PT_IDENTITY : pt_posed(p, object, step));
}

typedef bool (*emitter_visitor)(light_list *list, const emitter *e, pt_error *err);

static bool visit_emitters(light_list *list, emitter_visitor visit, pt_error *err) {
    const pt_scene_geometry *geometry = list->p->scene->geometry;
    for (uint32_t i = 0; i < geometry->visible_count; i++) {
        const pt_placement *placement = &geometry->placements[geometry->visible[i]];
        if (!(placement->material_flags & PT_MATERIAL_EMITS))
            continue;
        for (uint32_t k = 0; k < placement->submesh_count; k++) {
            if (placement->submeshes[k].first_light == PT_NONE)
                continue;
            emitter e = {0};
            describe_emitter(list, geometry->visible[i], k, &e);
            if (!visit(list, &e, err))
                return false;
        }
    }
    return true;
}

static bool has_emissive_map(const emitter *e) {
    return pt_has_triangles(e->submesh) && e->given->maps[PT_MAP_EMISSIVE].file;
}

/* What the brightness of an emitter's triangles depends on, wherever they are. */
static void hash_surface(pt_digester *digester, const emitter *e) {
    PT_DIGESTER_ADD(digester, e->geometry->digest);
    PT_DIGESTER_ADD(digester, e->number);
    if (!has_emissive_map(e))
        return;
    const pt_material_map *map = &e->given->maps[PT_MAP_EMISSIVE];
    pt_texture_source texture = pt_texture_of_map(e->given, PT_MAP_EMISSIVE);
    pt_digester_add_texture(digester, &texture);
    PT_DIGESTER_ADD(digester, map->uv_map);
    PT_DIGESTER_ADD(digester, map->second_uvs);
}

static bool hash_emitter(light_list *list, const emitter *e, pt_error *err) {
    (void)err;
    hash_surface(list->digester, e);
    PT_DIGESTER_ADD(list->digester, e->light);
    PT_DIGESTER_ADD(list->digester, e->tag);
    if (e->deformed)
        PT_DIGESTER_ADD(list->digester, e->deformed->resource.key);
    if (e->copies->matrices)
        PT_DIGESTER_ADD(list->digester, e->copies->matrices->digest);
    for (uint32_t step = 0; step < list->step_count; step++) {
        PT_DIGESTER_ADD(list->digester, e->copies[step].inner);
        if (e->copies->matrices)
            PT_DIGESTER_ADD(list->digester, e->copies[step].outer);
    }
    return true;
}

static pt_light_attributes attributes_of(const pt_submesh *submesh, size_t triangle,
                                         bool mirrored) {
    pt_vertex_source source = {
        .colors = submesh->colors, .uvs = submesh->uvs, .second_uvs = submesh->second_uvs};
    pt_light_attributes attributes;
    for (size_t corner = 0; corner < 3; corner++) {
        uint32_t vertex = submesh->indices[pt_corner_index(triangle, corner, mirrored)];
        attributes.at[corner] = pt_source_vertex(&source, vertex);
        attributes.corner_attributes[corner] = pt_source_corner(&source, vertex);
    }
    return attributes;
}

/* The mean of an emissive map over each triangle of a submesh. */
typedef struct {
    pt_resource resource;
    float *means;
} map_means;

typedef struct {
    const pt_submesh *submesh;
    pt_material material; /* With the map's handle on the host. */
    float *means;
} mean_loop;

/* Samples a grid of points in each triangle. A bright spot that falls between them is not sampled
 * as a light, but BSDF sampling still finds it. */
static void measure_means(void *context, size_t begin, size_t end) {
    enum { SIDE = 6 };
    const mean_loop *loop = context;
    for (size_t triangle = begin; triangle < end; triangle++) {
        pt_light_attributes corners = attributes_of(loop->submesh, triangle, false);
        for (int i = 0; i < SIDE; i++) {
            for (int j = 0; i + j < SIDE; j++) {
                pt_vertex_attributes point = pt_attributes_on_light(
                    &corners, ((float)i + 1.0f / 3) / SIDE, ((float)j + 1.0f / 3) / SIDE);
                pt_vec4 texel = pt_material_lookup_map(&loop->material, loop->material.base.flags,
                                                       PT_MAP_EMISSIVE, &point);
                loop->means[triangle] += pt_mean(pt_xyz(texel)) * 2 / (SIDE * (SIDE + 1));
            }
        }
    }
}

static bool make_means(void *resource, const void *params, pt_error *err) {
    map_means *made = resource;
    const emitter *e = params;
    made->means =
        pt_arena_alloc(&made->resource.host, e->submesh->triangle_count, sizeof(float), err);
    if (!made->means)
        return false;
    pt_texture_source map = pt_texture_of_map(e->given, PT_MAP_EMISSIVE);
    pt_arena scratch = {0};
    mean_loop loop = {.submesh = e->submesh, .material = *e->material, .means = made->means};
    pt_texture_handle handle = pt_texture_open_on_host(&map, &scratch, err);
    loop.material.maps[PT_MAP_EMISSIVE].handle = handle;
    if (handle)
        pt_parallel_for(e->submesh->triangle_count, 2048, measure_means, &loop);
    pt_arena_free(&scratch);
    return handle != 0;
}

static const float *obtain_means(const light_list *list, const emitter *e, pt_error *err) {
    pt_digester digester;
    pt_digester_begin(&digester, "emissive means");
    hash_surface(&digester, e);
    const map_means *found = pt_resource_obtain(
        &list->p->pose->resource, &digester,
        (pt_resource_maker){.size = sizeof *found, .make = make_means, .params = e}, err);
    return found ? found->means : NULL;
}

/* Returns the light's index, or PT_NONE if it gives no light. `share` scales its power. */
static uint32_t add_light(light_list *list, pt_light *steps, uint32_t tag, float share) {
    float power = share * pt_light_power(&steps[PT_STEP_NOW]);
    if (!isnormal(power))
        return PT_NONE;
    for (uint32_t step = 0; step < list->step_count; step++) {
        steps[step].probability = power;
        pt_buffer_append(&list->steps[step], &steps[step], sizeof(pt_light));
    }
    pt_buffer_append(&list->tags, &tag, sizeof tag);
    return PT_ITEM_COUNT(list->steps[PT_STEP_NOW], pt_light) - 1;
}

static void add_copy(light_list *list, const emitter *e, size_t copy, const float *means) {
    pt_shape shapes[PT_MAX_MOTION_STEPS];
    pt_transform now = pt_copy_world(&e->copies[PT_STEP_NOW], copy);
    bool mirrored = pt_mirrors(&now) != e->is_mirrored;
    for (uint32_t step = 0; step < list->step_count; step++) {
        pt_transform world = pt_copy_world(&e->copies[step], copy);
        const pt_submesh *submesh =
            e->deformed ? &e->deformed->meshes[step]->submeshes[e->number] : e->submesh;
        shapes[step] = pt_shape_of(e->geometry, submesh, &world, mirrored);
    }
    for (size_t i = 0; i < pt_primitive_count(e->submesh); i++) {
        pt_light steps[PT_MAX_MOTION_STEPS];
        bool sound = !means || means[i] > 0;
        for (uint32_t step = 0; sound && step < list->step_count; step++) {
            pt_vec3 corners[3];
            sound = pt_shape_corners(&shapes[step], i, corners) == PT_SOUND || step > 0;
            steps[step] = e->light;
            steps[step].a = corners[0];
            steps[step].b = corners[1];
            steps[step].c = corners[2];
            steps[step].attributes = PT_ITEM_COUNT(list->attributes, pt_light_attributes);
        }
        uint32_t index = sound ? add_light(list, steps, e->tag, means ? means[i] : 1) : PT_NONE;
        pt_buffer_append(&list->indices, &index, sizeof index);
        if (index != PT_NONE && (e->light.flags & PT_LIGHT_TEXTURED) &&
            pt_has_triangles(e->submesh)) {
            pt_light_attributes attributes = attributes_of(e->submesh, i, mirrored);
            pt_buffer_append(&list->attributes, &attributes, sizeof attributes);
        }
    }
}

static bool add_emitter(light_list *list, const emitter *e, pt_error *err) {
    const float *means = has_emissive_map(e) ? obtain_means(list, e, err) : NULL;
    if (has_emissive_map(e) && !means)
        return false;
    for (size_t copy = 0; copy < e->copies->count; copy++)
        add_copy(list, e, copy, means);
    return true;
}

static bool list_placed(light_list *list, const pt_graph_light *row, uint32_t copy, pt_error *err) {
    for (uint32_t step = 0; step < list->step_count; step++) {
        pt_light light;
        if (!pt_light_place(list->p, row, copy, step, &light, err))
            return false;
        pt_buffer_append(&list->placed, &light, sizeof light);
    }
    uint32_t tag = pt_tag_of_light(list->p->graph, row);
    pt_buffer_append(&list->placed_tags, &tag, sizeof tag);
    return pt_buffer_check(&list->placed, err) && pt_buffer_check(&list->placed_tags, err);
}

static void add_placed(light_list *list, uint32_t number, pt_kernel_scene *scene) {
    pt_light *steps = &PT_ITEMS(list->placed, pt_light)[(size_t)number * list->step_count];
    bool is_area = pt_light_is_area(steps, PT_FEATURE_ALL);
    /* A narrow beam is bright where it falls and useless elsewhere. Selecting it by the root of its
     * gain gives the least second moment over both. */
    float share = is_area ? (float)(1 / sqrt(pt_spread_gain(steps->cot_half_spread))) : 1;
    if (add_light(list, steps, PT_ITEMS(list->placed_tags, uint32_t)[number], share) == PT_NONE)
        return;
    scene->features |= is_area ? PT_FEATURE_AREA_LIGHTS : PT_FEATURE_SHAPES;
    scene->traits |= is_area ? 0 : PT_TRAIT_UNHITTABLE;
}

static bool gather(light_list *list, pt_kernel_scene *scene, pt_error *err) {
    if (!visit_emitters(list, add_emitter, err))
        return false;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(list->placed_tags, uint32_t); i++)
        add_placed(list, i, scene);
    scene->light_count = PT_ITEM_COUNT(list->steps[PT_STEP_NOW], pt_light);
    for (uint32_t step = 1; step < list->step_count; step++) {
        if (!pt_buffer_check(&list->steps[step], err))
            return false;
        pt_buffer_append(list->steps, pt_buffer_text(&list->steps[step]), list->steps[step].size);
    }
    return pt_buffer_check(list->steps, err) && pt_buffer_check(&list->indices, err) &&
           pt_buffer_check(&list->attributes, err) && pt_buffer_check(&list->tags, err);
}

static bool make_lights(void *resource, const void *params, pt_error *err) {
    light_set *made = resource;
    light_list *list = *(light_list *const *)params;
    pt_kernel_scene *scene = &made->kernel;
    pt_allocations *device = &made->resource.device;
    pt_light_tree tree;
    if (!gather(list, scene, err) ||
        !pt_light_tree_build(PT_ITEMS(list->steps[0], pt_light), scene->light_count,
                             list->step_count, list->p->scratch, &tree, err))
        return false;
    if (scene->features & PT_FEATURE_AREA_LIGHTS)
        pt_area_bvh_build(PT_ITEMS(list->steps[0], pt_light), scene->light_count, list->step_count,
                          &tree, &list->area_nodes);
    if (!pt_buffer_check(&list->area_nodes, err))
        return false;
    scene->area_nodes = pt_upload(device, list->area_nodes.data, list->area_nodes.size, err);
    scene->area_node_count = PT_ITEM_COUNT(list->area_nodes, pt_area_node);
    scene->lights = pt_upload(device, list->steps[0].data, list->steps[0].size, err);
    scene->light_indices = pt_upload(device, list->indices.data, list->indices.size, err);
    scene->light_attributes = pt_upload(device, list->attributes.data, list->attributes.size, err);
    scene->light_tags =
        pt_tags_upload(&made->resource, PT_ITEMS(list->tags, uint32_t), scene->light_count, err);
    scene->light_nodes = PT_UPLOAD(&made->resource, tree.nodes, 2 * tree.pair_count);
    scene->light_parents = PT_UPLOAD(&made->resource, tree.parents, tree.pair_count);
    scene->cluster_count = tree.cluster_count;
    if (tree.nodes) {
        scene->cluster_nodes = PT_UPLOAD(&made->resource, tree.cluster_nodes, tree.cluster_count);
        scene->light_clusters = PT_UPLOAD(&made->resource, tree.light_clusters, scene->light_count);
    }
    return true;
}

static bool any_light_moves(const pt_posing *p) {
    const pt_scene_geometry *geometry = p->scene->geometry;
    bool moves = false;
    for (uint32_t i = 0; i < geometry->visible_count; i++) {
        const pt_placement *placement = &geometry->placements[geometry->visible[i]];
        moves |= (placement->material_flags & PT_MATERIAL_EMITS) &&
                 (placement->kind == PT_DEFORMED || p->graph->objects[geometry->visible[i]].moves);
    }
    for (uint32_t i = 0; i < p->graph->light_count; i++) {
        uint32_t parent = p->graph->lights[i].parent;
        moves |= (parent != PT_NO_INDEX && p->graph->objects[parent].moves) ||
                 p->graph->lights[i].light->element.keyframes;
    }
    return moves;
}

static const light_set *obtain_lights(light_list *list, pt_error *err) {
    const pt_posing *p = list->p;
    for (uint32_t i = 0; i < p->graph->light_count; i++) {
        const pt_graph_light *row = &p->graph->lights[i];
        uint32_t count =
            row->light->type == PT_SUN_LIGHT ? 0 : pt_copy_count(p->graph, row->parent);
        for (uint32_t copy = 0; copy < count; copy++)
            if (!list_placed(list, row, copy, err))
                return NULL;
    }
    pt_digester_begin(list->digester, "lights");
    PT_DIGESTER_ADD(list->digester, list->step_count);
    pt_digester_add(list->digester, list->placed.data, list->placed.size);
    pt_digester_add(list->digester, list->placed_tags.data, list->placed_tags.size);
    visit_emitters(list, hash_emitter, err);
    return pt_resource_obtain(&p->pose->resource, list->digester,
                              (pt_resource_maker){.size = sizeof(light_set),
                                                  .make = make_lights,
                                                  .params = (const void *)&list,
                                                  .transient = p->timing->timed},
                              err);
}

bool pt_pose_lights(const pt_posing *p, pt_error *err) {
    pt_digester digester;
    bool blurred = p->step_count == PT_MAX_MOTION_STEPS && any_light_moves(p);
    light_list list = {
        .p = p, .step_count = blurred ? PT_MAX_MOTION_STEPS : 1, .digester = &digester};
    const light_set *set = obtain_lights(&list, err);
    for (uint32_t step = 0; step < PT_MAX_MOTION_STEPS; step++)
        pt_buffer_free(&list.steps[step]);
    pt_buffer_free(&list.placed);
    pt_buffer_free(&list.placed_tags);
    pt_buffer_free(&list.tags);
    pt_buffer_free(&list.area_nodes);
    pt_buffer_free(&list.indices);
    pt_buffer_free(&list.attributes);
    if (!set)
        return false;
    const pt_kernel_scene *made = &set->kernel;
    pt_kernel_scene *scene = &p->pose->kernel;
    scene->lights = made->lights;
    scene->light_indices = made->light_indices;
    scene->light_attributes = made->light_attributes;
    scene->area_nodes = made->area_nodes;
    scene->area_node_count = made->area_node_count;
    scene->light_tags = made->light_tags;
    scene->light_nodes = made->light_nodes;
    scene->light_parents = made->light_parents;
    scene->cluster_nodes = made->cluster_nodes;
    scene->light_clusters = made->light_clusters;
    scene->cluster_count = made->cluster_count;
    scene->light_count = made->light_count;
    scene->light_stride = blurred ? made->light_count : 0;
    scene->traits |= made->traits;
    scene->features |= made->features | (made->light_nodes ? PT_FEATURE_LIGHT_TREE : 0);
    return true;
}
