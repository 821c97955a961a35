/* The lights that can be sampled: emitting triangles and spheres, and the document's points. */
#include "daemon/scene/compile.h"

#include "gpu/bvh/light_tree.h"
#include "gpu/kernel/shapes.h"

static pt_light light_for(const pt_primitive *primitive, const pt_material *material) {
    uint32_t tag = primitive->rows[PT_WORD_TAG].word, flags = material->base.flags;
    bool varies = flags & (1u << PT_MAP_EMISSIVE | PT_MATERIAL_MASK | PT_MATERIAL_BLEND);
    return (pt_light){.a = pt_corner_a(primitive),
                      .b = pt_corner_b(primitive),
                      .c = pt_corner_c(primitive),
                      .flags = (tag & PT_TAG_SPHERE ? PT_LIGHT_SPHERE : PT_LIGHT_TRIANGLE) |
                               (flags & PT_MATERIAL_DOUBLE_SIDED ? PT_LIGHT_DOUBLE_SIDED : 0) |
                               (varies ? PT_LIGHT_TEXTURED : 0) |
                               (tag & PT_TAG_MATERIAL) << PT_LIGHT_MATERIAL_SHIFT,
                      .id = tag & PT_TAG_ATTRIBUTES ? primitive->rows[PT_WORD_ID].word : PT_NONE,
                      .radiance = material->emission.radiance};
}

/* Returns its index, or PT_NONE if it gives no light. */
static uint32_t add_light(pt_buffer *lights, const pt_light *light) {
    if (!isnormal(pt_light_power(light)))
        return PT_NONE;
    pt_buffer_append(lights, light, sizeof *light);
    return PT_ITEM_COUNT(*lights, pt_light) - 1;
}

static bool add_point_lights(pt_compiled *compiled, pt_error *err) {
    cJSON **json =
        pt_sorted_members(pt_json_get(compiled->source->document, "lights"), &compiled->arena, err);
    for (; json && *json; json++) {
        const pt_source_object *parent = NULL;
        if (!pt_source_parent(compiled->source, *json, &parent, err))
            return pt_fail_in(err, "lights.%s", (*json)->string);
        pt_point position = pt_json_point(*json, "position", 0);
        pt_light light = {
            .a = pt_narrow(parent ? pt_transform_point(&parent->world, position) : position),
            .flags = PT_LIGHT_POINT,
            .radiance = pt_narrow(pt_point_scaled(pt_json_point(*json, "color", 1),
                                                  pt_json_number(*json, "intensity", 1)))};
        if (!(pt_length(light.a) <= 2 * PT_MAX_COORDINATE))
            return pt_fail(err, PT_E_INVALID_PARAMS, "lights.%s: it is too far from the origin",
                           (*json)->string);
        if ((!parent || parent->visible) && add_light(&compiled->lights, &light) != PT_NONE)
            compiled->data.arrays.features |= PT_FEATURE_SHAPES;
    }
    return json != NULL;
}

bool pt_compile_lights(pt_compiled *compiled, pt_primitive *world, size_t count, pt_error *err) {
    for (size_t i = 0; i < count; i++) {
        uint32_t tag = world[i].rows[PT_WORD_TAG].word;
        const pt_material *material = &compiled->materials[tag & PT_TAG_MATERIAL];
        if (!(tag & PT_TAG_INSTANCE) && (material->base.flags & PT_MATERIAL_EMITS)) {
            pt_light light = light_for(&world[i], material);
            world[i].rows[PT_WORD_LIGHT].word = add_light(&compiled->lights, &light);
        }
    }
    if (!add_point_lights(compiled, err) || !pt_buffer_check(&compiled->lights, err))
        return false;
    pt_scene_data *data = &compiled->data;
    pt_light_tree tree;
    data->arrays.lights = PT_ITEMS(compiled->lights, pt_light);
    data->counts.lights = data->arrays.light_count = PT_ITEM_COUNT(compiled->lights, pt_light);
    if (!pt_light_tree_build(PT_ITEMS(compiled->lights, pt_light), data->arrays.light_count,
                             &compiled->arena, &tree, err))
        return false;
    data->arrays.light_nodes = tree.nodes;
    data->counts.light_nodes = 2 * tree.pair_count;
    data->arrays.light_parents = tree.parents;
    data->counts.light_parents = tree.pair_count;
    data->arrays.features |= tree.pair_count ? PT_FEATURE_LIGHT_TREE : 0;
    return true;
}
