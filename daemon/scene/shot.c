/* The camera of a picture, from the scene's cameras and the keys of a request. */
#include "daemon/scene/scene.h"

#include "daemon/scene/animation.h"

pt_camera pt_scene_place_camera(const pt_scene *scene, const pt_named_camera *named,
                                const double *time) {
    const pt_graph *graph = scene->graph;
    pt_transform world =
        time ? pt_world_at(graph, named->object, *time) : graph->objects[named->object].world;
    world.origin = pt_point_along(world.origin, graph->origin, 1);
    return pt_camera_placed(&world, named->lens->fov, named->lens->half_height, scene->bounds);
}

/* A file's planes suit only its camera's own pose. glTF does not scale them with the camera's node,
 * but a document that scales the whole model changes its unit of length. */
static void take_clipping_planes(const pt_scene *scene, const pt_named_camera *named,
                                 pt_camera *camera) {
    const double furthest = 1e12; /* As in the schema, so that a reply can be sent back. */
    double unit = cbrt(fabs(pt_transform_determinant(&scene->graph->objects[named->owner].world)));
    double near = named->lens->near * unit, far = named->lens->far * unit;
    camera->near = near > 0 ? fmin(near, furthest) : 0;
    camera->far = far > camera->near && far <= furthest ? far : 0;
}

/* An empty name finds the first camera, or NULL if the scene has none. */
static bool find_camera(const pt_scene *scene, const char *name, const pt_named_camera **found,
                        pt_error *err) {
    const pt_named_camera *cameras = PT_ITEMS(scene->cameras, pt_named_camera);
    pt_nearest nearest = {.wanted = name};
    *found = scene->cameras.size ? cameras : NULL;
    for (int by_node = 0; by_node < 2 && name[0]; by_node++) {
        for (uint32_t i = 0; i < PT_ITEM_COUNT(scene->cameras, pt_named_camera); i++) {
            *found = &cameras[i];
            if (strcmp(by_node ? cameras[i].node_key : cameras[i].key, name) == 0)
                return true;
            pt_nearest_offer(&nearest, cameras[i].key);
        }
    }
    return !name[0] || pt_scene_no_such("name", "camera", &nearest, err);
}

/* Keeps the horizontal field of view that the camera has at `min_aspect` in a narrower picture. */
static void widen_to_fit(pt_camera *camera, double min_aspect, double aspect) {
    if (aspect < min_aspect)
        camera->fov =
            fmin(2 * atan(tan(camera->fov * PT_DEGREE / 2) * min_aspect / aspect) / PT_DEGREE, 179);
}

/* Widens a file's camera to its half_width, and clips it if no keys move it. */
static void apply_bounds(const pt_scene *scene, const pt_named_camera *named,
                         const pt_camera_keys *keys, double aspect, pt_camera *camera) {
    if (keys->given & PT_CAMERA_UNBOUNDED)
        return;
    if (named->lens->half_height > 0)
        widen_to_fit(camera, named->lens->half_width / named->lens->half_height, aspect);
    unsigned given = keys->given | (keys->name[0] ? 0 : scene->graph->globals->camera.given);
    if (!(given & PT_CAMERA_MOVED))
        take_clipping_planes(scene, named, camera);
}

bool pt_scene_shot(const pt_scene *scene, const pt_camera_keys *keys, const pt_timing *timing,
                   uint32_t width, uint32_t height, pt_shot *shot, pt_error *err) {
    const pt_named_camera *named = NULL;
    if (!find_camera(scene, keys->name[0] ? keys->name : scene->graph->globals->camera.name, &named,
                     err))
        return false;
    bool moves = named && timing->timed && scene->graph->objects[named->object].moves;
    for (uint32_t step = 0; step < PT_MAX_MOTION_STEPS; step++) {
        if (step > 0 && !(moves && step < pt_motion_step_count(timing))) {
            shot->kernel.poses[step] = shot->kernel.poses[PT_STEP_NOW];
            continue;
        }
        double time = pt_motion_step_time(timing, step);
        pt_camera camera = named ? pt_scene_place_camera(scene, named, moves ? &time : NULL)
                                 : pt_camera_framing(scene->bounds, (double)width / height);
        if (named)
            apply_bounds(scene, named, keys, (double)width / height, &camera);
        if (!keys->name[0]) {
            pt_camera_keys_apply(&scene->graph->globals->camera, scene->bounds, &camera);
            widen_to_fit(&camera, scene->graph->globals->min_aspect, (double)width / height);
        }
        pt_camera_keys_apply(keys, scene->bounds, &camera);
        if (!pt_camera_check(&camera, err))
            return false;
        if (step == PT_STEP_NOW)
            *shot = (pt_shot){.camera = camera, .kernel = pt_camera_lens(&camera, width, height)};
        shot->kernel.poses[step] = pt_camera_pose_about(&camera, scene->graph->origin);
    }
    return true;
}

bool pt_shot_equal(const pt_shot *a, const pt_shot *b) {
    bool same = pt_camera_equal(&a->camera, &b->camera);
    for (uint32_t step = 0; step < PT_MAX_MOTION_STEPS; step++) {
        const pt_camera_pose *p = &a->kernel.poses[step], *q = &b->kernel.poses[step];
        same = same && pt_same(p->position, q->position) && pt_same(p->forward, q->forward) &&
               pt_same(p->up, q->up);
    }
    return same;
}
