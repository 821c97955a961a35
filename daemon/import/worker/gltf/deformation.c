/* Reads what deforms a glTF mesh: skins, the joints and weights of vertices, and morph targets. */
#include "daemon/import/worker/gltf/gltf.h"

#include <stdio.h>

enum { SET_SIZE = 4, NAME_SIZE = 32 };

static uint32_t count_joint_sets(const cJSON *primitive) {
    for (uint32_t set = 0;; set++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "JOINTS_%u", set);
        if (!pt_json_get(pt_json_get(primitive, "attributes"), name))
            return set;
    }
}

static const float *read_set(pt_gltf_primitive *p, const char *prefix, uint32_t set,
                             pt_error *err) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s_%u", prefix, set);
    pt_gltf_array array;
    if (!pt_gltf_read_attribute(p, name, SET_SIZE, &array, err))
        return NULL;
    if (!array.values)
        pt_error_set(err, PT_E_BAD_FILE, "%s is missing", name);
    return array.values;
}

static bool read_joints(pt_gltf_primitive *p, pt_error *err) {
    uint32_t influences = count_joint_sets(p->json) * SET_SIZE;
    if (!influences)
        return true;
    size_t vertices = p->submesh.vertex_count;
    uint32_t *joints = pt_arena_alloc(&p->arena, vertices, influences * sizeof *joints, err);
    float *weights = pt_arena_alloc(&p->arena, vertices, influences * sizeof *weights, err);
    if (!joints || !weights)
        return false;
    for (uint32_t set = 0; set < influences / SET_SIZE; set++) {
        const float *set_joints = read_set(p, "JOINTS", set, err);
        const float *set_weights = set_joints ? read_set(p, "WEIGHTS", set, err) : NULL;
        if (!set_weights)
            return false;
        for (size_t i = 0; i < vertices * SET_SIZE; i++) {
            size_t place = i / SET_SIZE * influences + set * SET_SIZE + i % SET_SIZE;
            joints[place] = set_joints[i] >= 0 && set_joints[i] < 0x1p32f ? (uint32_t)set_joints[i]
                                                                          : PT_NO_INDEX;
            weights[place] = set_weights[i];
            if (set_weights[i] > 0 && joints[place] >= p->joint_count)
                p->joint_count = PT_MIN(joints[place], PT_NO_INDEX - 1) + 1;
        }
    }
    p->submesh.joints = joints;
    p->submesh.joint_weights = weights;
    p->submesh.influences = influences;
    return true;
}

static bool read_offsets(pt_gltf_primitive *p, const cJSON *target, const char *name,
                         const float **offsets, pt_error *err) {
    const cJSON *reference = pt_json_get(target, name);
    pt_gltf_array array;
    if (!reference)
        return true;
    if (!pt_gltf_read_finite(p->gltf, reference, 3, &p->arena, &array, err))
        return pt_fail_in(err, "%s", name);
    /* If Draco has merged or split vertices, the target's elements no longer match them, so the
     * counts must be equal. */
    if (p->draco ? array.count != p->submesh.vertex_count : array.count < p->submesh.vertex_count)
        return pt_bad_file(err, "%s has %u elements for %u vertices", name, array.count,
                           p->submesh.vertex_count);
    *offsets = array.values;
    return true;
}

/* A target does without tangent offsets that are damaged, since its shape does not need them. */
static bool read_tangent_offsets(pt_gltf_primitive *p, const cJSON *json, pt_morph_target *target,
                                 pt_error *err) {
    if (!p->submesh.tangents)
        return true;
    p->gltf->reads_new_data = true;
    bool done = read_offsets(p, json, "TANGENT", &target->tangents, err);
    p->gltf->reads_new_data = false;
    return done || pt_reader_skip_optional(p->gltf->reader, "a morph target's tangent", err);
}

static bool read_target(pt_gltf_primitive *p, const cJSON *json, pt_morph_target *target,
                        pt_error *err) {
    static const char *const unmorphed[] = {"TEXCOORD_0", "TEXCOORD_1", "COLOR_0"};
    for (size_t i = 0; i < PT_COUNT(unmorphed); i++)
        if (pt_json_get(json, unmorphed[i]))
            pt_reader_warn(p->gltf->reader, "what morph targets add to %s is left out",
                           unmorphed[i]);
    if (!read_offsets(p, json, "POSITION", &target->positions, err))
        return false;
    if (p->submesh.normals && !read_offsets(p, json, "NORMAL", &target->normals, err))
        return false;
    return read_tangent_offsets(p, json, target, err);
}

/* A damaged target is kept as one that moves nothing, so that the other targets keep their weights.
 */
static bool read_targets(pt_gltf_primitive *p, pt_error *err) {
    const cJSON *list = pt_json_get(p->json, "targets"), *json = NULL;
    pt_morph_target *targets =
        pt_arena_alloc(&p->arena, (size_t)cJSON_GetArraySize(list), sizeof *targets, err);
    if (!targets)
        return false;
    cJSON_ArrayForEach (json, list) {
        pt_morph_target target = {0};
        if (read_target(p, json, &target, err))
            targets[p->submesh.target_count] = target;
        else if (!pt_reader_skip_optional(p->gltf->reader, "a morph target", err))
            return false;
        p->submesh.target_count++;
    }
    p->submesh.targets = targets;
    return true;
}

bool pt_gltf_read_deformations(pt_gltf_primitive *p, pt_error *err) {
    if (!read_joints(p, err))
        return false;
    return read_targets(p, err);
}

bool pt_gltf_read_skin(pt_gltf *gltf, uint32_t index, pt_error *err) {
    const cJSON *skin = gltf->skins.items[index];
    pt_arena *arena = &gltf->reader->arena;
    const cJSON *list = pt_json_get(skin, "joints"), *reference = NULL;
    uint32_t *joints = pt_arena_alloc(arena, (size_t)cJSON_GetArraySize(list), sizeof *joints, err);
    uint32_t count = 0;
    if (!joints)
        return false;
    cJSON_ArrayForEach (reference, list)
        if (!pt_gltf_index(&gltf->nodes, reference, &joints[count++], err))
            return false;
    if (!count)
        return pt_bad_file(err, "it has no joints");
    pt_gltf_array binds = {.count = count};
    reference = pt_json_get(skin, "inverseBindMatrices");
    if (reference && !pt_gltf_read_finite(gltf, reference, 16, arena, &binds, err))
        return pt_fail_in(err, "inverseBindMatrices");
    if (binds.count < count)
        return pt_bad_file(err, "it has %u inverseBindMatrices for %u joints", binds.count, count);
    gltf->skin_uses[index].joint_count = count;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "joint_count", count);
    pt_reader_store(gltf->reader, json, "joints", joints, count, 1);
    pt_reader_store(gltf->reader, json, "inverse_binds", binds.values, count, 16);
    return pt_json_push(gltf->reader->skins, json);
}
