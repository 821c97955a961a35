/* What changes a glTF mesh's shape: skins, the joints of its vertices, and morph targets. */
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

static const float *read_set(pt_gltf_primitive *p, const char *noun, uint32_t set, pt_error *err) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s_%u", noun, set);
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
    size_t vertices = p->part.vertex_count;
    uint32_t *joints = pt_arena_alloc(&p->arena, vertices, influences * sizeof *joints, err);
    float *weights = pt_arena_alloc(&p->arena, vertices, influences * sizeof *weights, err);
    if (!joints || !weights)
        return false;
    for (uint32_t set = 0; set < influences / SET_SIZE; set++) {
        const float *numbers = read_set(p, "JOINTS", set, err);
        const float *shares = numbers ? read_set(p, "WEIGHTS", set, err) : NULL;
        if (!shares)
            return false;
        for (size_t i = 0; i < vertices * SET_SIZE; i++) {
            size_t place = i / SET_SIZE * influences + set * SET_SIZE + i % SET_SIZE;
            joints[place] =
                numbers[i] >= 0 && numbers[i] < 0x1p32f ? (uint32_t)numbers[i] : PT_NO_INDEX;
            weights[place] = shares[i];
        }
    }
    p->part.joints = joints;
    p->part.joint_weights = weights;
    p->part.influences = influences;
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
    /* If Draco has merged or split vertices, the target's order is no longer theirs. */
    if (p->draco ? array.count != p->part.vertex_count : array.count < p->part.vertex_count)
        return pt_bad_file(err, "%s has %u elements for %u vertices", name, array.count,
                           p->part.vertex_count);
    *offsets = array.values;
    return true;
}

/* A damaged target stays, and moves nothing, so that the weights keep their places. */
static bool read_targets(pt_gltf_primitive *p, pt_error *err) {
    const cJSON *list = pt_json_get(p->json, "targets"), *json = NULL;
    pt_morph_target *targets =
        pt_arena_alloc(&p->arena, (size_t)cJSON_GetArraySize(list), sizeof *targets, err);
    if (!targets)
        return false;
    cJSON_ArrayForEach (json, list) {
        pt_morph_target target = {0};
        if (read_offsets(p, json, "POSITION", &target.positions, err) &&
            (!p->part.normals || read_offsets(p, json, "NORMAL", &target.normals, err)))
            targets[p->part.target_count] = target;
        else if (!pt_reader_skip_optional(p->gltf->reader, "a morph target", err))
            return false;
        p->part.target_count++;
    }
    p->part.targets = targets;
    return true;
}

bool pt_gltf_read_deformations(pt_gltf_primitive *p, pt_error *err) {
    return read_joints(p, err) && read_targets(p, err);
}

bool pt_gltf_read_skin(pt_gltf *gltf, const cJSON *skin, pt_error *err) {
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
    pt_gltf_array binds = {NULL, count};
    reference = pt_json_get(skin, "inverseBindMatrices");
    if (reference && !pt_gltf_read_finite(gltf, reference, 16, arena, &binds, err))
        return pt_fail_in(err, "inverseBindMatrices");
    if (binds.count < count)
        return pt_bad_file(err, "it has %u inverseBindMatrices for %u joints", binds.count, count);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "joint_count", count);
    pt_reader_store(gltf->reader, json, "joints", joints, count, 1);
    pt_reader_store(gltf->reader, json, "inverse_binds", binds.values, count, 16);
    return pt_json_push(gltf->reader->skins, json);
}
