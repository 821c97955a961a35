/* The tags (see PT_TAG_GROUP) of a scene's submeshes, lights and environment. */
#include "daemon/scene/sync/steps.h"

/* The bits that depend on the lobe that cast a ray, or on there being a shadow ray. */
enum { SCATTERED_RAYS = PT_RAY_SHADOW | PT_RAY_DIFFUSE | PT_RAY_GLOSSY | PT_RAY_TRANSMISSION };

static uint32_t emission_tag(const pt_graph *graph, const char *group, const pt_light_link *link) {
    return pt_graph_light_group(graph, group) | pt_graph_light_link(graph, link)
                                                    << PT_TAG_LINK_SHIFT;
}

/* BSDF samples stop at surfaces, so they must not look for a light that casts no shadows. */
uint32_t pt_tag_of_light(const pt_graph *graph, const pt_graph_light *row) {
    const pt_scene_light *light = row->light;
    bool has_shape = light->type == PT_AREA_LIGHT || light->type == PT_SUN_LIGHT;
    uint32_t hidden = pt_visibility_over(light->visibility, has_shape ? PT_RAY_CAMERA : 0);
    return emission_tag(graph, light->element.group, light->element.link) | hidden |
           (hidden & PT_RAY_SHADOW ? PT_RAY_DIRECT : 0);
}

uint32_t pt_tag_of_environment(const pt_graph *graph) {
    return emission_tag(graph, graph->environment_element->group, graph->environment_element->link);
}

uint32_t pt_tag_of_submesh(const pt_posing *p, uint32_t object, uint32_t number) {
    uint32_t material = p->scene->geometry->placements[object].submeshes[number].material;
    const pt_graph_object *row = &p->graph->objects[object];
    if (p->scene->materials->materials[material].base.flags & PT_MATERIAL_EMITS)
        return row->visibility |
               emission_tag(p->graph, p->graph->materials[material].material->element.group,
                            row->link);
    return row->visibility | (row->visibility & PT_RAY_SHADOW ? PT_RAY_DIRECT : 0);
}

const uint32_t *pt_tags_upload(pt_resource *owner, const uint32_t *tags, size_t count,
                               pt_error *err) {
    uint32_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= tags[i];
    return any ? PT_UPLOAD(owner, tags, count) : NULL;
}

static void note_submesh(pt_kernel_scene *scene, uint32_t tag, const pt_material *material) {
    scene->features |= tag & ~PT_TAG_GROUP ? PT_FEATURE_VISIBILITY : 0;
    /* A light path's ray to the camera could not leave a solid that it does not see. */
    if ((tag & SCATTERED_RAYS) ||
        ((tag & PT_RAY_CAMERA) && (material->base.flags & PT_MATERIAL_SOLID)))
        scene->traits |= PT_TRAIT_RAY_VISIBILITY;
    /* Diffuse rays may hit such a surface and pass through: see integrator/visibility.h. */
    const uint32_t unseen = PT_RAY_DIFFUSE | PT_RAY_DIRECT;
    if ((tag & (PT_RAY_DIFFUSE | PT_RAY_SHADOW)) && (tag & unseen) != unseen)
        scene->features |= PT_FEATURE_MEDIUM_STACK;
}

static void tag_object(const pt_posing *p, uint32_t object, uint32_t *tags) {
    const pt_placement *placement = &p->scene->geometry->placements[object];
    for (uint32_t k = 0; k < placement->submesh_count; k++) {
        uint32_t tag = pt_tag_of_submesh(p, object, k);
        note_submesh(&p->pose->kernel, tag,
                     &p->scene->materials->materials[placement->submeshes[k].material]);
        for (uint32_t copy = 0; copy < pt_row_set_count(placement); copy++)
            tags[placement->submeshes[k].row + copy * placement->submesh_count] = tag;
    }
}

static bool tag_submeshes(const pt_posing *p, pt_error *err) {
    const pt_scene_geometry *geometry = p->scene->geometry;
    if (!p->graph->light_group_count && !p->graph->has_tagged_objects)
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

bool pt_pose_tags(const pt_posing *p, pt_error *err) {
    const pt_graph *graph = p->graph;
    pt_kernel_scene *scene = &p->pose->kernel;
    for (uint32_t i = 0; i < graph->light_count; i++) {
        if (graph->lights[i].light->visibility.bits & SCATTERED_RAYS) {
            scene->features |= PT_FEATURE_VISIBILITY;
            scene->traits |= PT_TRAIT_RAY_VISIBILITY;
        }
    }
    if (graph->unlinked_sets) {
        scene->features |= PT_FEATURE_VISIBILITY;
        scene->unlinked_sets = PT_UPLOAD(&p->pose->resource, graph->unlinked_sets,
                                         (size_t)graph->object_count + PT_RECEIVER_OBJECTS);
    }
    return tag_submeshes(p, err);
}
