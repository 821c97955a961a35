/* Reads glTF's nodes, with their transforms and visibility. A mesh or skin is read when a node
 * first uses it. */
#include "daemon/import/worker/gltf/gltf.h"

/* Whether the node has a matrix, and a translation, rotation or scale that is not the identity. */
static bool has_two_transforms(const cJSON *node) {
    double t[3] = {0}, r[3] = {0}, s[3] = {1, 1, 1}, m[16] = {0};
    if (!pt_json_doubles(pt_json_get(node, "matrix"), m, 16))
        return false;
    pt_json_doubles(pt_json_get(node, "translation"), t, 3);
    pt_json_doubles(pt_json_get(node, "rotation"), r, 3);
    pt_json_doubles(pt_json_get(node, "scale"), s, 3);
    bool by_parts = false, by_matrix = false;
    for (int i = 0; i < 3; i++)
        by_parts |= t[i] != 0 || r[i] != 0 || s[i] != 1;
    for (int i = 0; i < 16; i++)
        by_matrix |= m[i] != (i % 5 == 0);
    return by_parts && by_matrix;
}

static bool read_transform(pt_gltf *gltf, const cJSON *node, cJSON *values, pt_error *err) {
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
    if (has_two_transforms(node))
        pt_reader_warn(gltf->reader, "a node has both a matrix and a translation, rotation or "
                                     "scale, which glTF forbids; both are applied");
    return true;
}

/* Copies the node's morph weights, or else the mesh's, cut or padded to one for each morph target.
 */
static void copy_weights(pt_gltf *gltf, uint32_t index, const cJSON *mesh, cJSON *values) {
    const cJSON *node = gltf->nodes.items[index];
    int count = 0;
    const cJSON *primitive = NULL;
    cJSON_ArrayForEach (primitive, pt_json_get(mesh, "primitives"))
        count = PT_MAX(count, cJSON_GetArraySize(pt_json_get(primitive, "targets")));
    gltf->hierarchy[index].morph_target_count = (uint32_t)count;
    const cJSON *given = pt_json_get(pt_json_get(node, "weights") ? node : mesh, "weights");
    const cJSON *weight = given ? given->child : NULL;
    cJSON *weights = count ? cJSON_AddArrayToObject(values, "weights") : NULL;
    for (int i = 0; i < count; i++, weight = weight ? weight->next : NULL)
        pt_json_push(weights,
                     cJSON_CreateNumber(weight ? PT_CLAMP(weight->valuedouble, -1e12, 1e12) : 0));
}

static bool attach_skin(pt_gltf *gltf, const cJSON *reference, const pt_gltf_use *mesh, cJSON *json,
                        pt_error *err) {
    uint32_t skin = 0;
    if (!pt_gltf_index(&gltf->skins, reference, &skin, err))
        return false;
    pt_gltf_use *use = &gltf->skin_uses[skin];
    if (!use->number) {
        if (!pt_gltf_read_skin(gltf, skin, err))
            return pt_fail_in(err, "skins[%u]", skin);
        use->number = ++gltf->skins_read;
    }
    if (mesh->joint_count > use->joint_count)
        pt_reader_warn(gltf->reader,
                       "a mesh names joints that skins[%u] lacks, and their weights are ignored",
                       skin);
    return cJSON_AddNumberToObject(json, "skin", use->number - 1);
}

/* Gives `json` the mesh of the node at `index`, with its skin and weights. */
static bool attach_mesh(pt_gltf *gltf, uint32_t index, cJSON *json, pt_error *err) {
    const cJSON *node = gltf->nodes.items[index];
    uint32_t mesh = 0;
    if (!pt_gltf_index(&gltf->meshes, pt_json_get(node, "mesh"), &mesh, err))
        return false;
    pt_gltf_use *use = &gltf->mesh_uses[mesh];
    if (!use->number) {
        if (!pt_gltf_read_mesh(gltf, mesh, err))
            return pt_fail_in(err, "meshes[%u]", mesh);
        use->number = ++gltf->meshes_read;
    }
    cJSON_AddNumberToObject(json, "mesh", use->number - 1);
    copy_weights(gltf, index, gltf->meshes.items[mesh], pt_json_get(json, "values"));
    const cJSON *skin = pt_json_get(node, "skin");
    return !skin || attach_skin(gltf, skin, use, json, err);
}

static bool read_node(pt_gltf *gltf, uint32_t index, pt_error *err) {
    const cJSON *node = gltf->nodes.items[index], *camera = pt_json_get(node, "camera");
    const pt_gltf_node *links = &gltf->hierarchy[index];
    cJSON *json = pt_reader_add_node(gltf->reader, pt_json_string(node, "name", NULL), PT_NO_INDEX);
    if (links->use == PT_NODE_UNUSED)
        return cJSON_AddTrueToObject(json, "unused");
    if (links->parent != PT_NO_INDEX)
        cJSON_AddNumberToObject(json, "parent", links->parent);
    if (!read_transform(gltf, node, pt_json_get(json, "values"), err))
        return false;
    if (links->use == PT_NODE_JOINT_ONLY)
        return true;
    if (!pt_gltf_flag(gltf, pt_gltf_extension(node, "KHR_node_visibility"), "visible", true))
        cJSON_AddFalseToObject(pt_json_get(json, "values"), "visible");
    bool has_mesh = pt_json_get(node, "mesh") && !pt_gltf_instance_attributes(node);
    if (has_mesh && !attach_mesh(gltf, index, json, err))
        return false;
    if (camera && !pt_gltf_read_camera(gltf, camera, index, err))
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
    bool done = attach_mesh(gltf, index, shared, err);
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
