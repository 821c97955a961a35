/* EXT_mesh_gpu_instancing. Each instance becomes a node, which a document can then change. */
#include "daemon/import/worker/gltf/gltf.h"

#include <stdio.h>

static const struct {
    const char *attribute, *key;
    uint32_t components;
} TRANSFORM_ATTRIBUTES[] = {
    {"TRANSLATION", "translation", 3}, {"ROTATION", "rotation", 4}, {"SCALE", "scale", 3}};

const cJSON *pt_gltf_instance_attributes(const cJSON *node) {
    const cJSON *attributes =
        pt_json_get(pt_gltf_extension(node, "EXT_mesh_gpu_instancing"), "attributes");
    return pt_json_get(node, "mesh") && cJSON_GetArraySize(attributes) ? attributes : NULL;
}

/* The first attribute gives the number of instances, even if it is an application's own and is not
 * otherwise read. */
static bool read_transforms(pt_gltf *gltf, const cJSON *attributes, pt_arena *arena,
                            pt_gltf_array *arrays, uint32_t *count, pt_error *err) {
    if (pt_json_get(attributes, "_COLOR_0"))
        pt_reader_warn(gltf->reader, "the colours of instances (_COLOR_0) are left out");
    pt_gltf_array first;
    if (!pt_gltf_read_accessor(gltf, attributes->child, false, arena, &first, err))
        return false;
    *count = first.count;
    uint64_t most = gltf->reader->policy->max_objects;
    if ((uint64_t)gltf->instances_read + *count > most)
        return pt_fail(err, PT_E_LIMIT, "it has more than max_objects (%u) objects",
                       (unsigned)most);
    for (size_t i = 0; i < PT_COUNT(TRANSFORM_ATTRIBUTES); i++) {
        const char *name = TRANSFORM_ATTRIBUTES[i].attribute;
        const cJSON *reference = pt_json_get(attributes, name);
        if (reference && !pt_gltf_read_finite(gltf, reference, TRANSFORM_ATTRIBUTES[i].components,
                                              arena, &arrays[i], err))
            return pt_fail_in(err, "%s", name);
        if (reference && arrays[i].count != *count)
            return pt_bad_file(err, "%s has %u elements for %u instances", name, arrays[i].count,
                               *count);
    }
    return true;
}

static void add_instance(pt_gltf *gltf, uint32_t node, uint32_t number, const pt_gltf_array *arrays,
                         const cJSON *shared) {
    const char *base = pt_json_string(gltf->nodes.items[node], "name", "");
    char name[1000];
    if (*base)
        snprintf(name, sizeof name, "%.980s[%u]", base, number);
    else
        snprintf(name, sizeof name, "node%u[%u]", node, number);
    cJSON *json = pt_reader_add_node(gltf->reader, name, PT_NO_INDEX);
    cJSON *values = pt_json_get(json, "values");
    for (size_t i = 0; i < PT_COUNT(TRANSFORM_ATTRIBUTES); i++) {
        const float *numbers = arrays[i].values;
        size_t width = arrays[i].components;
        if (numbers)
            pt_json_add(values, TRANSFORM_ATTRIBUTES[i].key,
                        pt_json_from_floats(numbers + number * width, width));
    }
    pt_json_fill(json, shared);
    pt_json_fill(values, pt_json_get(shared, "values"));
}

bool pt_gltf_read_instances(pt_gltf *gltf, uint32_t node, const cJSON *shared, pt_error *err) {
    pt_gltf_node *links = &gltf->hierarchy[node];
    pt_gltf_array arrays[PT_COUNT(TRANSFORM_ATTRIBUTES)] = {0};
    pt_arena arena = {0};
    bool done = read_transforms(gltf, pt_gltf_instance_attributes(gltf->nodes.items[node]), &arena,
                                arrays, &links->instance_count, err);
    links->first_instance = gltf->nodes.count + gltf->instances_read;
    gltf->instances_read += links->instance_count;
    for (uint32_t i = 0; done && i < links->instance_count; i++)
        add_instance(gltf, node, i, arrays, shared);
    pt_arena_free(&arena);
    return done;
}
