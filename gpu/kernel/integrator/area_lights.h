/* The light of the area lights that a path's ray crosses. They stop nothing, so a ray may cross
 * several on its way to a surface. */
#pragma once

#include "gpu/kernel/integrator/next_event.h"

PT_KERNEL_FN bool pt_area_node_is_crossed(const pt_area_node *node, pt_vec3 origin, pt_vec3 inverse,
                                          float far) {
    pt_vec3 a = pt_mul(pt_sub(node->low, origin), inverse),
            b = pt_mul(pt_sub(node->high, origin), inverse);
    float enter = pt_max(pt_largest(pt_min3(a, b)), 0.0f),
          leave = pt_min(-pt_largest(pt_negate(pt_max3(a, b))), far);
    return enter * (1.0f - 0x1p-16f) <= leave;
}

/* Adds the lights between the distances `near` and `far`, through `medium`. */
PT_KERNEL_FN void pt_path_add_area_lights(const pt_job *job, const pt_path *path, float time,
                                          float near, float far, uint32_t medium,
                                          uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    bool from_camera = pt_path_bounces(path) == 0;
    if (!(features & PT_FEATURE_AREA_LIGHTS) ||
        (from_camera && pt_camera_is_outside_image_circle(path->origin)))
        return;
    pt_vec3 inverse = pt_safe_inverse3(path->direction);
    uint32_t rng = pt_ray_hash(path->origin, path->direction);
    PT_NO_UNROLL
    for (uint32_t end = scene->area_node_count; end > 0;) {
        pt_area_node node = PT_FETCH(&scene->area_nodes[end - 1]);
        bool is_crossed = pt_area_node_is_crossed(&node, path->origin, inverse, far);
        end -= is_crossed ? 1 : node.subtree_size;
        if (!is_crossed || node.light == PT_NONE)
            continue;
        uint32_t tag = pt_light_tag(scene, node.light);
        if (from_camera ? tag & PT_RAY_CAMERA : !pt_path_sees_light(scene, path, tag, features))
            continue;
        pt_light light = pt_motion_light(scene, node.light, time, features);
        pt_area_hit hit = pt_area_intersect(&light, path->origin, path->direction, far);
        if (!(hit.falloff > 0.0f) || hit.distance < near)
            continue;
        pt_vec3 radiance = pt_scale(light.radiance, hit.falloff);
        if (medium)
            radiance = pt_mul(radiance, pt_medium_transmittance(scene, medium, hit.distance));
        else if (features & scene->features & PT_FEATURE_MEDIA)
            radiance =
                pt_scale(radiance, pt_volumes_transmittance(scene, path->origin, path->direction,
                                                            hit.distance, &rng));
        float weight = pt_path_light_weight(job, path, node.light,
                                            pt_along(path->origin, path->direction, hit.distance),
                                            time, features);
        pt_path_add_radiance(job, path, pt_scale(radiance, weight), tag, PT_LAYER_EMISSION,
                             features);
    }
}
