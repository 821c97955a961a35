/* The tags (see PT_TAG_GROUP) of a scene's submeshes, lights and environment. */
#include "daemon/scene/sync/steps.h"

uint32_t pt_tag_of_light(const pt_graph *graph, const pt_graph_light *light) {
    return pt_graph_light_group(graph, light->light->element.group);
}

uint32_t pt_tag_of_environment(const pt_graph *graph) {
    return pt_graph_light_group(graph, graph->globals->element.group);
}

uint32_t pt_tag_of_submesh(const pt_posing *p, uint32_t object, uint32_t number) {
    uint32_t material = p->scene->geometry->placements[object].submeshes[number].material;
    return pt_graph_light_group(p->graph, p->graph->materials[material].material->element.group);
}

const uint32_t *pt_tags_upload(pt_resource *owner, const uint32_t *tags, size_t count,
                               pt_error *err) {
    uint32_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= tags[i];
    return any ? PT_UPLOAD(owner, tags, count) : NULL;
}

static void tag_object(const pt_posing *p, uint32_t object, uint32_t *tags) {
    const pt_placement *placement = &p->scene->geometry->placements[object];
    for (uint32_t k = 0; k < placement->submesh_count; k++) {
        uint32_t tag = pt_tag_of_submesh(p, object, k);
        for (uint32_t copy = 0; copy < pt_row_set_count(placement); copy++)
            tags[placement->submeshes[k].row + copy * placement->submesh_count] = tag;
    }
}

bool pt_pose_submesh_tags(const pt_posing *p, pt_error *err) {
    const pt_scene_geometry *geometry = p->scene->geometry;
    if (!p->graph->light_group_count)
        return true;
    uint32_t *tags = pt_arena_alloc(p->scratch, geometry->row_count, sizeof *tags, err);
    if (!tags)
        return false;
    for (uint32_t i = 0; i < geometry->visible_count; i++)
        tag_object(p, geometry->visible[i], tags);
    p->pose->kernel.submesh_tags =
        pt_tags_upload(&p->pose->resource, tags, geometry->row_count, err);
    return true;
}
