/* Finds the parent of each glTF node, refuses cycles, and works out which nodes the default scene
 * needs. */
#include "daemon/import/worker/gltf/gltf.h"

static bool find_parents(pt_gltf *gltf, pt_gltf_node *links, pt_error *err) {
    for (uint32_t i = 0; i < gltf->nodes.count; i++)
        links[i].parent = PT_NO_INDEX;
    for (uint32_t i = 0, child = 0; i < gltf->nodes.count; i++) {
        const cJSON *reference = NULL;
        cJSON_ArrayForEach (reference, pt_json_get(gltf->nodes.items[i], "children")) {
            if (!pt_gltf_index(&gltf->nodes, reference, &child, err))
                return pt_fail_in(err, "nodes[%u]", i);
            if (links[child].parent != PT_NO_INDEX && links[child].parent != i)
                return pt_bad_file(err, "nodes[%u] has two parents", child);
            links[child].parent = i;
        }
    }
    return true;
}

/* Marks each node as shown or unused, by whether its root is in the default scene. A file without
 * scenes shows all of its nodes. */
static bool find_used_nodes(pt_gltf *gltf, pt_gltf_node *links, pt_error *err) {
    const cJSON *chosen = pt_json_get(gltf->root, "scene"), *reference = NULL;
    const cJSON *scene = !gltf->scenes.count ? NULL
                         : chosen            ? pt_gltf_item(&gltf->scenes, chosen, err)
                                             : gltf->scenes.items[0];
    if (gltf->scenes.count && !scene)
        return false;
    uint32_t at = 0;
    cJSON_ArrayForEach (reference, pt_json_get(scene, "nodes")) {
        if (!pt_gltf_index(&gltf->nodes, reference, &at, err))
            return false;
        if (links[at].parent == PT_NO_INDEX)
            links[at].use = PT_NODE_SHOWN;
    }
    for (uint32_t i = 0; i < gltf->nodes.count; i++) {
        for (at = i; at != PT_NO_INDEX && links[at].use == PT_NODE_UNKNOWN; at = links[at].parent)
            links[at].use = PT_NODE_VISITING;
        if (at != PT_NO_INDEX && links[at].use == PT_NODE_VISITING)
            return pt_bad_file(err, "nodes[%u] is its own ancestor", at);
        bool used = at == PT_NO_INDEX ? !scene : links[at].use == PT_NODE_SHOWN;
        for (at = i; at != PT_NO_INDEX && links[at].use == PT_NODE_VISITING; at = links[at].parent)
            links[at].use = used ? PT_NODE_SHOWN : PT_NODE_UNUSED;
    }
    cJSON_ArrayForEach (reference, pt_json_get(scene, "nodes"))
        if (links[(uint32_t)reference->valuedouble].use == PT_NODE_UNUSED)
            pt_reader_warn(gltf->reader,
                           "nodes[%g] is left out: the scene lists it as a root, but it has a "
                           "parent that is not in the scene",
                           reference->valuedouble);
    return true;
}

static bool mark_joints(pt_gltf *gltf, const cJSON *skin, pt_gltf_node *links, pt_error *err) {
    const cJSON *reference = NULL;
    cJSON_ArrayForEach (reference, pt_json_get(skin, "joints")) {
        uint32_t at = 0;
        if (!pt_gltf_index(&gltf->nodes, reference, &at, err))
            return false;
        for (; at != PT_NO_INDEX && links[at].use == PT_NODE_UNUSED; at = links[at].parent)
            links[at].use = PT_NODE_JOINT_ONLY;
    }
    return true;
}

/* A shown skin needs its joints and their ancestors, even if they are outside the default scene. */
static bool find_outside_joints(pt_gltf *gltf, pt_gltf_node *links, pt_error *err) {
    bool *marked = pt_arena_alloc(&gltf->reader->arena, gltf->skins.count, sizeof *marked, err);
    for (uint32_t i = 0, skin = 0; marked && i < gltf->nodes.count; i++) {
        const cJSON *node = gltf->nodes.items[i], *reference = pt_json_get(node, "skin");
        if (links[i].use != PT_NODE_SHOWN || !reference || !pt_json_get(node, "mesh"))
            continue;
        if (!pt_gltf_index(&gltf->skins, reference, &skin, err))
            return pt_fail_in(err, "nodes[%u]", i);
        if (!marked[skin] && !mark_joints(gltf, gltf->skins.items[skin], links, err))
            return pt_fail_in(err, "skins[%u]", skin);
        marked[skin] = true;
    }
    return marked != NULL;
}

bool pt_gltf_find_hierarchy(pt_gltf *gltf, pt_error *err) {
    if (!find_parents(gltf, gltf->hierarchy, err))
        return false;
    if (!find_used_nodes(gltf, gltf->hierarchy, err))
        return false;
    return find_outside_joints(gltf, gltf->hierarchy, err);
}
