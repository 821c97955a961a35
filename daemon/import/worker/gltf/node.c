/* Reads glTF's nodes, with their transforms and cameras. A mesh or skin is read when a node first
 * uses it. */
#include "daemon/import/worker/gltf/gltf.h"

#include <math.h>

static bool read_transform(const cJSON *node, cJSON *values, pt_error *err) {
    static const struct {
        const char *key;
        size_t count;
    } keys[] = {{"translation", 3}, {"rotation", 4}, {"scale", 3}, {"matrix", 16}};
    for (size_t i = 0; i < PT_COUNT(keys); i++) {
        const cJSON *value = pt_json_get(node, keys[i].key);
        double numbers[17];
        if (value && pt_json_doubles(value, numbers, PT_COUNT(numbers)) != keys[i].count)
            return pt_bad_file(err, "its %s is not %zu numbers", keys[i].key, keys[i].count);
        if (value)
            pt_json_add(values, keys[i].key, cJSON_CreateDoubleArray(numbers, (int)keys[i].count));
    }
    return true;
}

static bool read_camera(pt_gltf *gltf, const cJSON *reference, uint32_t node, pt_error *err) {
    const cJSON *camera = pt_gltf_item(&gltf->cameras, reference, err);
    if (!camera)
        return false;
    cJSON *json = cJSON_CreateObject();
    pt_json_push(gltf->reader->cameras, json);
    const char *name = pt_json_string(camera, "name", "");
    cJSON_AddStringToObject(json, "name",
                            *name ? name : pt_json_string(gltf->nodes.items[node], "name", ""));
    cJSON_AddNumberToObject(json, "node", node);
    if (pt_json_is(camera, "type", "orthographic"))
        cJSON_AddNumberToObject(
            json, "half_height",
            fabs(pt_json_number(pt_json_get(camera, "orthographic"), "ymag", 1)));
    else
        cJSON_AddNumberToObject(
            json, "fov",
            fmod(pt_json_number(pt_json_get(camera, "perspective"), "yfov", 0), M_PI) * 180 / M_PI);
    return true;
}

/* Copies the node's morph weights, or else the mesh's, cut or padded to one for each morph target.
 */
static void copy_weights(const cJSON *node, const cJSON *mesh, cJSON *values) {
    int count = 0;
    const cJSON *primitive = NULL;
    cJSON_ArrayForEach (primitive, pt_json_get(mesh, "primitives"))
        count = PT_MAX(count, cJSON_GetArraySize(pt_json_get(primitive, "targets")));
    const cJSON *given = pt_json_get(pt_json_get(node, "weights") ? node : mesh, "weights");
    const cJSON *weight = given ? given->child : NULL;
    cJSON *weights = count ? cJSON_AddArrayToObject(values, "weights") : NULL;
    for (int i = 0; i < count; i++, weight = weight ? weight->next : NULL)
        pt_json_push(weights,
                     cJSON_CreateNumber(weight ? PT_CLAMP(weight->valuedouble, -1e12, 1e12) : 0));
}

static bool attach_skin(pt_gltf *gltf, const cJSON *reference, cJSON *json, pt_error *err) {
    uint32_t skin = 0;
    if (!pt_gltf_index(&gltf->skins, reference, &skin, err))
        return false;
    if (!gltf->skin_numbers[skin]) {
        if (!pt_gltf_read_skin(gltf, gltf->skins.items[skin], err))
            return pt_fail_in(err, "skins[%u]", skin);
        gltf->skin_numbers[skin] = ++gltf->skins_read;
    }
    return cJSON_AddNumberToObject(json, "skin", gltf->skin_numbers[skin] - 1);
}

/* Gives `json` the node's mesh, with its skin and weights. */
static bool attach_mesh(pt_gltf *gltf, const cJSON *node, cJSON *json, pt_error *err) {
    uint32_t mesh = 0;
    if (!pt_gltf_index(&gltf->meshes, pt_json_get(node, "mesh"), &mesh, err))
        return false;
    if (!gltf->mesh_numbers[mesh]) {
        if (!pt_gltf_read_mesh(gltf, gltf->meshes.items[mesh], err))
            return pt_fail_in(err, "meshes[%u]", mesh);
        gltf->mesh_numbers[mesh] = ++gltf->meshes_read;
    }
    cJSON_AddNumberToObject(json, "mesh", gltf->mesh_numbers[mesh] - 1);
    copy_weights(node, gltf->meshes.items[mesh], pt_json_get(json, "values"));
    const cJSON *skin = pt_json_get(node, "skin");
    return !skin || attach_skin(gltf, skin, json, err);
}

static bool read_node(pt_gltf *gltf, uint32_t index, pt_error *err) {
    const cJSON *node = gltf->nodes.items[index], *camera = pt_json_get(node, "camera");
    const pt_gltf_node *links = &gltf->hierarchy[index];
    cJSON *json = pt_reader_add_node(gltf->reader, pt_json_string(node, "name", NULL), PT_NO_INDEX);
    if (links->use == PT_NODE_UNUSED)
        return cJSON_AddTrueToObject(json, "unused");
    if (links->parent != PT_NO_INDEX)
        cJSON_AddNumberToObject(json, "parent", links->parent);
    if (!read_transform(node, pt_json_get(json, "values"), err))
        return false;
    if (links->use == PT_NODE_JOINT_ONLY)
        return true;
    bool has_mesh = pt_json_get(node, "mesh") && !pt_gltf_instance_attributes(node);
    if (has_mesh && !attach_mesh(gltf, node, json, err))
        return false;
    if (camera && !read_camera(gltf, camera, index, err))
        return false;
    return pt_gltf_read_light(gltf, index, err);
}

static bool read_instances(pt_gltf *gltf, uint32_t index, pt_error *err) {
    const cJSON *node = gltf->nodes.items[index];
    if (gltf->hierarchy[index].use != PT_NODE_SHOWN || !pt_gltf_instance_attributes(node))
        return true;
    cJSON *shared = cJSON_CreateObject();
    cJSON_AddObjectToObject(shared, "values");
    cJSON_AddNumberToObject(shared, "parent", index);
    bool done = attach_mesh(gltf, node, shared, err);
    if (done && !pt_gltf_read_instances(gltf, index, shared, err))
        done = pt_fail_in(err, "EXT_mesh_gpu_instancing");
    cJSON_Delete(shared);
    return done;
}

/* Instances are added after all of the file's own nodes, since a document names an unnamed node by
 * its index. */
bool pt_gltf_read_nodes(pt_gltf *gltf, pt_error *err) {
    for (uint32_t i = 0; i < gltf->nodes.count; i++)
        if (!read_node(gltf, i, err))
            return pt_fail_in(err, "nodes[%u]", i);
    for (uint32_t i = 0; i < gltf->nodes.count; i++)
        if (!read_instances(gltf, i, err))
            return pt_fail_in(err, "nodes[%u]", i);
    return true;
}
