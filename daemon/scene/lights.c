/* The lights that can be sampled: emitting triangles and spheres, and points and spots. */
#include "daemon/scene/compile.h"

#include "base/parallel.h"
#include "gpu/accel/light_tree.h"
#include "gpu/kernel/geom/attributes.h"
#include "gpu/kernel/geom/shapes.h"

typedef struct {
    pt_posing *p;
    uint32_t key_count;                  /* 1, unless some light moves. */
    pt_buffer keys[PT_MAX_MOTION_STEPS]; /* pt_light */
    pt_buffer numbers, paints;
} light_list;

/* Returns its index, or PT_NONE if it gives no light. `share` is how much of it shines. */
static uint32_t add_light(light_list *list, pt_light keys[PT_MAX_MOTION_STEPS], float share) {
    float power = share * pt_light_power(&keys[PT_STEP_NOW]);
    if (!isnormal(power))
        return PT_NONE;
    for (uint32_t key = 0; key < list->key_count; key++) {
        keys[key].probability = power;
        pt_buffer_append(&list->keys[key], &keys[key], sizeof(pt_light));
    }
    return PT_ITEM_COUNT(list->keys[PT_STEP_NOW], pt_light) - 1;
}

static pt_light_attributes paint_of(const pt_strip *strip, size_t triangle) {
    pt_light_attributes paint;
    for (size_t corner = 0; corner < 3; corner++)
        pt_paint_vertex(strip->part, pt_strip_vertex(strip, triangle, corner), &paint.at[corner],
                        &paint.details[corner]);
    return paint;
}

/* How bright an emissive map is over each triangle of a part. */
typedef struct {
    const pt_strip *strip;
    const pt_texture_source *map;
    pt_material material; /* With the map's handle on the host. */
    float *shares;
} glow_loop;

/* What falls between these points is still found by scattered rays. */
static void measure_glow(void *context, size_t begin, size_t end) {
    enum { SIDE = 6 };
    const glow_loop *loop = context;
    for (size_t triangle = begin; triangle < end; triangle++) {
        pt_light_attributes corners = paint_of(loop->strip, triangle);
        for (int i = 0; i < SIDE; i++) {
            for (int j = 0; i + j < SIDE; j++) {
                pt_vertex_attributes paint = pt_light_paint_at(
                    &corners, ((float)i + 1.0f / 3) / SIDE, ((float)j + 1.0f / 3) / SIDE);
                pt_vec4 texel = pt_map_lookup(&loop->material, loop->material.base.flags,
                                              PT_MAP_EMISSIVE, &paint);
                loop->shares[triangle] += pt_mean(pt_xyz(texel)) * 2 / (SIDE * (SIDE + 1));
            }
        }
    }
}

static bool make_glow(pt_kit *kit, void *shares, const void *context, pt_error *err) {
    (void)kit;
    (void)err;
    glow_loop loop = *(const glow_loop *)context;
    pt_host_texture host;
    loop.material.maps[PT_MAP_EMISSIVE].handle = pt_host_texture_open(&host, &loop.map->data);
    loop.shares = shares;
    pt_parallel_for(loop.strip->part->triangle_count, 2048, measure_glow, &loop);
    return true;
}

static const float *glow_of(const pt_posing *p, pt_strip strip, uint32_t material, pt_error *err) {
    strip.mirrored = false;
    glow_loop loop = {&strip, &p->design->emissive_maps[material], p->design->materials[material]};
    pt_recipe recipe;
    pt_recipe_begin(&recipe, "glow");
    pt_recipe_add_shape(&recipe, p->source, &strip);
    pt_recipe_add_texture(&recipe, loop.map);
    PT_RECIPE_ADD(&recipe, loop.material.maps[PT_MAP_EMISSIVE].uv_map);
    PT_RECIPE_ADD(&recipe, loop.material.more.second_uvs);
    return pt_kit_piece(&p->pose->kit, &recipe, strip.part->triangle_count * sizeof(float),
                        make_glow, &loop, err);
}

static bool add_emitter(light_list *list, const pt_placement *at, uint32_t part, pt_error *err) {
    const pt_posing *p = list->p;
    pt_strip strips[PT_MAX_MOTION_STEPS] = {pt_posed_strip(p, at, part, PT_STEP_NOW)};
    uint32_t number = pt_source_material_of(pt_object_at(p->source, at->object), strips->part);
    const pt_material *material = &p->design->materials[number];
    uint32_t flags = material->base.flags;
    bool mapped = flags & 1u << PT_MAP_EMISSIVE,
         varies = mapped || (flags & (PT_MATERIAL_MASK | PT_MATERIAL_BLEND));
    /* A sphere's light cannot follow a texture that turns with an instance. */
    if (!(flags & PT_MATERIAL_EMITS) || (varies && !strips->part && at->how == PT_INSTANCED))
        return true;
    const float *shares = NULL;
    if (mapped && strips->part && !(shares = glow_of(p, strips[0], number, err)))
        return false;
    for (uint32_t key = 1; key < list->key_count; key++)
        strips[key] = pt_posed_strip(p, at, part, key);
    p->spans[at->first_span + part].first_light = PT_ITEM_COUNT(list->numbers, uint32_t);
    pt_light light = {.flags = (strips->part ? PT_LIGHT_TRIANGLE : PT_LIGHT_SPHERE) |
                               (flags & PT_MATERIAL_DOUBLE_SIDED ? PT_LIGHT_DOUBLE_SIDED : 0) |
                               (varies ? PT_LIGHT_TEXTURED : 0) |
                               (at->how == PT_INSTANCED ? PT_LIGHT_INSTANCED : 0) |
                               number << PT_LIGHT_MATERIAL_SHIFT,
                      .radiance = material->emission.radiance};
    for (size_t i = 0; i < pt_strip_size(strips); i++) {
        pt_light keys[PT_MAX_MOTION_STEPS];
        light.paint = PT_ITEM_COUNT(list->paints, pt_light_attributes);
        bool sound = !shares || shares[i] > 0;
        for (uint32_t key = 0; sound && key < list->key_count; key++) {
            pt_primitive primitive;
            sound = pt_strip_primitive(&strips[key], i, &primitive) == PT_SOUND || key > 0;
            light.a = pt_corner_a(&primitive);
            light.b = pt_corner_b(&primitive);
            light.c = pt_corner_c(&primitive);
            keys[key] = light;
        }
        uint32_t index = sound ? add_light(list, keys, shares ? shares[i] : 1) : PT_NONE;
        pt_buffer_append(&list->numbers, &index, sizeof index);
        if (index != PT_NONE && varies && strips->part) {
            pt_light_attributes paint = paint_of(strips, i);
            pt_buffer_append(&list->paints, &paint, sizeof paint);
        }
    }
    return true;
}

pt_vec3 pt_fixture_intensity(const pt_source_fixture *light) {
    return pt_narrow(pt_point_scaled(pt_json_point(light->json, "color", 1),
                                     light->scale * pt_json_number(light->json, "intensity", 1)));
}

bool pt_fixture_direction(const pt_posing *p, const pt_source_fixture *light, uint32_t key,
                          pt_vec3 *direction, pt_error *err) {
    pt_point own = pt_json_get(light->json, "direction")
                       ? pt_json_point(light->json, "direction", 0)
                       : (pt_point){0, -1, 0};
    pt_transform world = pt_posed(p, light->parent, key);
    pt_point turned = pt_transform_vector(&world, own);
    *direction = pt_narrow(pt_point_unit(isnormal(pt_point_length(turned)) ? turned : own));
    return pt_point_length(own) > 0 ||
           pt_fail(err, PT_E_INVALID_PARAMS, "lights.%.200s.direction: it may not be [0, 0, 0]",
                   light->json->string);
}

static bool add_bulb(light_list *list, const pt_source_fixture *given, pt_error *err) {
    const cJSON *json = given->json;
    bool spot = pt_json_is(json, "type", "spot");
    /* KHR_lights_punctual's fade between the two cones. */
    double outer = cos(pt_json_number(json, "outer_cone_angle", 45) * PT_DEGREE);
    double steepness =
        1 / fmax(cos(pt_json_number(json, "inner_cone_angle", 0) * PT_DEGREE) - outer, 1e-5);
    pt_light keys[PT_MAX_MOTION_STEPS] = {0};
    for (uint32_t key = 0; key < list->key_count; key++) {
        pt_transform world = pt_posed(list->p, given->parent, key);
        keys[key] = (pt_light){
            .a = pt_narrow(pt_transform_point(&world, pt_json_point(json, "position", 0))),
            .flags = spot ? PT_LIGHT_SPOT : PT_LIGHT_POINT,
            .b = pt_narrow(
                (pt_point){pt_json_number(json, "radius", 0), steepness, -outer * steepness}),
            .radiance = pt_fixture_intensity(given)};
        if (spot && !pt_fixture_direction(list->p, given, key, &keys[key].c, err))
            return false;
        if (!(pt_length(keys[key].a) <= 2 * PT_MAX_COORDINATE))
            return pt_fail(err, PT_E_INVALID_PARAMS, "lights.%s: it is too far from the origin",
                           json->string);
    }
    if (add_light(list, keys, 1) != PT_NONE)
        list->p->pose->kernel.features |= PT_FEATURE_SHAPES;
    return true;
}

static bool gather(light_list *list, pt_error *err) {
    const pt_posing *p = list->p;
    const pt_placement *end = p->design->placements + p->design->placement_count;
    const pt_source_fixture *bulbs = PT_ITEMS(p->source->lights, pt_source_fixture);
    uint32_t bulb_count = PT_ITEM_COUNT(p->source->lights, pt_source_fixture);
    bool moves = false;
    for (const pt_placement *at = p->design->placements; at < end; at++)
        moves |= (at->material_flags & PT_MATERIAL_EMITS) && at->how != PT_COPIED;
    for (uint32_t i = 0; i < bulb_count; i++)
        moves |= bulbs[i].parent != PT_NO_INDEX && pt_object_at(p->source, bulbs[i].parent)->moves;
    list->key_count = moves && p->key_count == PT_MAX_MOTION_STEPS ? PT_MAX_MOTION_STEPS : 1;
    for (const pt_placement *at = p->design->placements; at < end; at++)
        for (uint32_t part = 0; (at->material_flags & PT_MATERIAL_EMITS) && part < at->strip_count;
             part++)
            if (!add_emitter(list, at, part, err))
                return false;
    for (uint32_t i = 0; i < bulb_count; i++)
        if (!pt_json_is(bulbs[i].json, "type", "sun") && !add_bulb(list, &bulbs[i], err))
            return false;
    for (uint32_t key = 1; key < list->key_count; key++) {
        if (!pt_buffer_check(&list->keys[key], err))
            return false;
        pt_buffer_append(list->keys, pt_buffer_text(&list->keys[key]), list->keys[key].size);
    }
    return pt_buffer_check(list->keys, err) && pt_buffer_check(&list->numbers, err) &&
           pt_buffer_check(&list->paints, err);
}

/* The piece is a scene with only its lights set. */
static bool make_lights(pt_kit *kit, void *piece, const void *context, pt_error *err) {
    const light_list *list = context;
    pt_kernel_scene *scene = piece;
    pt_arena scratch = {0};
    pt_light_tree tree;
    scene->light_count = PT_ITEM_COUNT(list->keys[0], pt_light) / list->key_count;
    bool done = pt_light_tree_build(PT_ITEMS(list->keys[0], pt_light), scene->light_count,
                                    list->key_count, &scratch, &tree, err);
    if (done) {
        scene->lights = pt_upload(&kit->resident, list->keys[0].data, list->keys[0].size, err);
        scene->light_numbers =
            pt_upload(&kit->resident, list->numbers.data, list->numbers.size, err);
        scene->light_attributes =
            pt_upload(&kit->resident, list->paints.data, list->paints.size, err);
        scene->light_nodes = PT_UPLOAD(kit, tree.nodes, 2 * tree.pair_count);
        scene->light_parents = PT_UPLOAD(kit, tree.parents, tree.pair_count);
    }
    pt_arena_free(&scratch);
    return done;
}

bool pt_pose_lights(pt_posing *p, pt_error *err) {
    light_list list = {p};
    const pt_kernel_scene *made = NULL;
    if (gather(&list, err)) {
        pt_recipe recipe;
        pt_recipe_begin(&recipe, "lights");
        PT_RECIPE_ADD(&recipe, list.key_count);
        pt_recipe_add(&recipe, list.keys[0].data, list.keys[0].size);
        pt_recipe_add(&recipe, list.numbers.data, list.numbers.size);
        pt_recipe_add(&recipe, list.paints.data, list.paints.size);
        made = pt_kit_piece(&p->pose->kit, &recipe, sizeof *made, make_lights, &list, err);
    }
    for (uint32_t key = 0; key < PT_MAX_MOTION_STEPS; key++)
        pt_buffer_free(&list.keys[key]);
    pt_buffer_free(&list.numbers);
    pt_buffer_free(&list.paints);
    if (!made)
        return false;
    pt_kernel_scene *scene = &p->pose->kernel;
    scene->lights = made->lights;
    scene->light_numbers = made->light_numbers;
    scene->light_attributes = made->light_attributes;
    scene->light_nodes = made->light_nodes;
    scene->light_parents = made->light_parents;
    scene->light_count = made->light_count;
    scene->light_stride = list.key_count > 1 ? made->light_count : 0;
    scene->features |= made->light_nodes ? PT_FEATURE_LIGHT_TREE : 0;
    return true;
}
