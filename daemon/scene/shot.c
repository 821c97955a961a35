/* The camera of a picture, from the scene's cameras and the keys of a request. */
#include "daemon/scene/shot.h"

#include "daemon/scene/animation.h"
#include "daemon/scene/json/camera_keyframes.h"

/* All that a picture's camera follows from, at any time. */
typedef struct {
    const pt_scene *scene;
    uint32_t width, height;
    const pt_named_camera *named;  /* Or NULL for the default camera. */
    const pt_graph_object *parent; /* Or NULL. */
    /* The document's keys, which are NULL if the request starts again, and the request's. */
    const pt_camera_keys *document, *request;
    const pt_keyframes *document_curves, *request_curves;
} sources;

/* An object's transform at a time, or at rest if that is NULL, measured from the scene's zero. */
static pt_transform world_of(const pt_graph *graph, uint32_t object, const double *time) {
    pt_transform world = time && graph->objects[object].moves ? pt_world_at(graph, object, *time)
                                                              : graph->objects[object].world;
    world.origin = pt_point_along(world.origin, graph->origin, 1);
    return world;
}

static pt_model_camera lens_of(const pt_scene *scene, const pt_named_camera *named,
                               const double *time) {
    pt_model_camera lens = *named->lens;
    static const char *const keys[] = {"fov", "near", "far", "aperture", "focus_distance"};
    double *values[] = {&lens.fov, &lens.near, &lens.far, &lens.aperture, &lens.focus_distance};
    for (size_t i = 0; time && lens.keyframes && i < PT_COUNT(keys); i++) {
        pt_playback playback =
            scene->graph->uses[scene->graph->objects[named->object].use].playback;
        const pt_curve *curve = pt_keyframes_find(lens.keyframes, playback, NULL, keys[i]);
        if (curve)
            pt_curve_evaluate(curve, playback, *time, values[i]);
    }
    return lens;
}

pt_camera pt_scene_place_camera(const pt_scene *scene, const pt_named_camera *named,
                                const double *time) {
    pt_transform world = world_of(scene->graph, named->object, time);
    pt_model_camera lens = lens_of(scene, named, time);
    return pt_camera_placed(&world, lens.fov, lens.half_height, scene->bounds,
                            scene->graph->globals->z_up);
}

/* A document that scales a whole model changes the unit of length of the model's cameras. */
static double unit_of(const pt_scene *scene, const pt_named_camera *named) {
    return cbrt(fabs(pt_transform_determinant(&scene->graph->objects[named->owner].world)));
}

/* A file's planes suit only its camera's own pose. glTF does not scale them with the camera's node.
 */
static void take_clipping_planes(const pt_scene *scene, const pt_named_camera *named,
                                 const double *time, pt_camera *camera) {
    const double furthest = 1e12; /* As in the schema, so that a reply can be sent back. */
    double unit = unit_of(scene, named);
    pt_model_camera lens = lens_of(scene, named, time);
    double near = lens.near * unit, far = lens.far * unit;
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

/* Gives the camera the depth of field, the shift and the width of a file's camera. */
static void take_lens(const pt_scene *scene, const pt_named_camera *named, const double *time,
                      double aspect, pt_camera *camera) {
    pt_model_camera lens = lens_of(scene, named, time);
    if (lens.aperture > 0 && lens.focus_distance > 0) {
        camera->aperture = lens.aperture * unit_of(scene, named);
        camera->focus_distance = lens.focus_distance * unit_of(scene, named);
    }
    widen_to_fit(camera, lens.min_aspect, aspect);
    double share_of_height = aspect < lens.min_aspect ? aspect / lens.min_aspect : 1;
    camera->shift_right = lens.shift[0] * share_of_height;
    camera->shift_up = lens.shift[1] * share_of_height;
}

static bool find_parent(const pt_graph *graph, const char *key, const pt_graph_object **found,
                        pt_error *err) {
    const pt_table *objects = graph->tables[PT_OBJECTS];
    *found = key[0] && pt_table_get(objects, key) ? pt_graph_find_object(graph, key) : NULL;
    if (*found && (*found)->instancer != PT_NO_INDEX)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "parent: \"%.200s\" appears once for each of some `instances`, and a camera "
                       "can be in only one place",
                       key);
    if (*found || !key[0])
        return true;
    pt_nearest nearest = {.wanted = key};
    for (uint32_t i = 0; i < objects->count; i++)
        pt_nearest_offer(&nearest, objects->elements[i]->key);
    return pt_scene_no_such("parent", "object", &nearest, err);
}

/* Fills in `s` from its scene and its request's keys, which have been retained. */
static bool find_sources(sources *s, pt_error *err) {
    const pt_scene_globals *globals = s->scene->graph->globals;
    const pt_camera_keys *request = s->request, *first = request;
    if (!pt_camera_keys_start_again(request)) {
        first = s->document = &globals->camera;
        if (!(request->given & PT_CAMERA_KEYFRAMES))
            s->document_curves = globals->camera_keyframes;
    }
    s->request_curves = pt_camera_keys_curves(request);
    if (!(first->given & PT_CAMERA_DEFAULT) && !find_camera(s->scene, first->name, &s->named, err))
        return false;
    return find_parent(s->scene->graph,
                       request->given & PT_CAMERA_PARENT ? request->parent : first->parent,
                       &s->parent, err);
}

static bool is_animated(const sources *s) {
    const pt_graph_object *objects = s->scene->graph->objects;
    return s->document_curves || s->request_curves || (s->parent && s->parent->moves) ||
           (s->named && (objects[s->named->object].moves || s->named->lens->keyframes));
}

/* A camera while keys are laid over it. */
typedef struct {
    pt_camera camera;
    unsigned
        given; /* By any of the keys so far; but PT_CAMERA_HEADING by the last with a target. */
} draft;

static bool lay_over(const sources *s, const pt_camera_keys *keys, const pt_keyframes *curves,
                     const double *time, draft *d, pt_error *err) {
    pt_camera_keys animated;
    if (curves && time) {
        animated = *keys;
        if (!pt_camera_keys_animate(&animated, curves, *time, &d->camera, err))
            return false;
        keys = &animated;
    }
    /* The scene's bounds say nothing of a parent's space, where any depth will do for now. */
    pt_box bounds = s->parent ? (pt_box){pt_splat(-10), pt_splat(10)} : s->scene->bounds;
    pt_camera_keys_apply(keys, bounds, &d->camera);
    d->given =
        (keys->given & PT_CAMERA_TARGET ? d->given & ~PT_CAMERA_HEADING : d->given) | keys->given;
    return true;
}

/* Takes the camera from its parent's space to the world. What no key has given is as in glTF, where
 * a camera is at its node's origin and looks down -Z. */
static void move_with_parent(const sources *s, const double *time, draft *d) {
    const pt_graph *graph = s->scene->graph;
    pt_camera *camera = &d->camera;
    bool has_target = d->given & (PT_CAMERA_TARGET | PT_CAMERA_HEADING);
    if (!has_target)
        camera->target = pt_point_along(camera->position, (pt_point){0, 0, -1}, 1);
    pt_transform space = pt_parent_space(
        s->parent->object, world_of(graph, (uint32_t)(s->parent - graph->objects), time));
    pt_camera_transform(camera, &space);
    if (!has_target || (d->given & PT_CAMERA_HEADING))
        pt_camera_aim(camera, pt_point_along(camera->target, camera->position, -1),
                      s->scene->bounds);
}

/* The camera at a time, or at rest if that is NULL. */
static bool camera_at(const sources *s, const double *time, pt_camera *camera, pt_error *err) {
    const pt_scene_globals *globals = s->scene->graph->globals;
    double aspect = (double)s->width / s->height;
    draft d = {.camera = s->named ? pt_scene_place_camera(s->scene, s->named, time)
                                  : pt_camera_framing(s->scene->bounds, aspect, globals->z_up)};
    if (s->named)
        take_lens(s->scene, s->named, time, aspect, &d.camera);
    bool is_bounded = s->named && !(s->request->given & PT_CAMERA_UNBOUNDED);
    if (is_bounded && s->named->lens->half_height > 0)
        widen_to_fit(&d.camera, s->named->lens->half_width / s->named->lens->half_height, aspect);
    if (s->parent) {
        d.camera.position = (pt_point){0};
        d.camera.up = pt_upright((pt_point){0, 1, 0}, globals->z_up);
    }
    if (s->document) {
        if (!lay_over(s, s->document, s->document_curves, time, &d, err))
            return false;
        widen_to_fit(&d.camera, globals->min_aspect, aspect);
    }
    if (!lay_over(s, s->request, s->request_curves, time, &d, err))
        return false;
    if (s->parent) {
        move_with_parent(s, time, &d);
    } else if (is_bounded && !(d.given & PT_CAMERA_MOVED)) {
        pt_camera planes = d.camera;
        take_clipping_planes(s->scene, s->named, time, &planes);
        pt_camera_overlay(&planes, ~d.given & (PT_CAMERA_NEAR | PT_CAMERA_FAR), &d.camera);
    }
    *camera = d.camera;
    pt_camera_fit(camera, s->width, s->height);
    return pt_camera_check(camera, err);
}

static uint32_t cameras_from(sources *s, const pt_timing *timing, pt_camera *cameras,
                             pt_error *err) {
    if (!find_sources(s, err))
        return 0;
    bool moves = timing->timed && is_animated(s);
    uint32_t count = moves ? pt_motion_step_count(timing) : 1;
    for (uint32_t step = 0; step < count; step++) {
        double time = pt_motion_step_time(timing, step);
        if (!camera_at(s, moves ? &time : NULL, &cameras[step], err))
            return 0;
    }
    return count;
}

uint32_t pt_scene_cameras(const pt_scene *scene, const pt_camera_keys *keys,
                          const pt_timing *timing, uint32_t width, uint32_t height,
                          pt_camera cameras[PT_MAX_MOTION_STEPS], pt_error *err) {
    sources s = {.scene = scene, .width = width, .height = height, .request = keys};
    if (!keys->keyframes || keys->owner)
        return cameras_from(&s, timing, cameras, err);
    pt_camera_keys retained = *keys;
    if (!pt_camera_keys_retain(&retained, err))
        return 0;
    s.request = &retained;
    uint32_t count = cameras_from(&s, timing, cameras, err);
    pt_release(retained.owner);
    return count;
}

static bool same_pose(const pt_camera_pose *a, const pt_camera_pose *b) {
    return pt_same(a->position, b->position) && pt_same(a->forward, b->forward) &&
           pt_same(a->up, b->up);
}

static bool same_window(pt_camera_window a, pt_camera_window b) {
    return a.half_width == b.half_width && a.half_height == b.half_height &&
           a.center_x == b.center_x && a.center_y == b.center_y;
}

static pt_camera_window window_of(const pt_camera *camera) {
    pt_kernel_camera lens = pt_camera_lens(camera, camera->width, camera->height);
    return (pt_camera_window){lens.half_width, lens.half_height, lens.center_x, lens.center_y};
}

static void add_zoom(const pt_camera *cameras, uint32_t count, pt_kernel_camera *kernel) {
    static const uint32_t steps[PT_WINDOW_COUNT] = {[PT_WINDOW_NEXT_FRAME] = PT_STEP_NEXT_FRAME,
                                                    [PT_WINDOW_SHUTTER_OPENS] = PT_STEP_SHUTTER,
                                                    [PT_WINDOW_SHUTTER_CLOSES] =
                                                        PT_STEP_SHUTTER + PT_SHUTTER_STEPS};
    pt_camera_window now = window_of(&cameras[PT_STEP_NOW]);
    for (size_t i = 0; i < PT_WINDOW_COUNT; i++) {
        kernel->windows[i] = steps[i] < count ? window_of(&cameras[steps[i]]) : now;
        kernel->zooms |= !same_window(kernel->windows[i], now);
    }
}

bool pt_scene_shot(const pt_scene *scene, const pt_camera_keys *keys, const pt_timing *timing,
                   uint32_t width, uint32_t height, pt_shot *shot, pt_error *err) {
    pt_camera cameras[PT_MAX_MOTION_STEPS];
    uint32_t count = pt_scene_cameras(scene, keys, timing, width, height, cameras, err);
    if (!count)
        return false;
    *shot = (pt_shot){.camera = cameras[PT_STEP_NOW],
                      .kernel = pt_camera_lens(&cameras[PT_STEP_NOW], width, height)};
    pt_camera_pose *poses = shot->kernel.poses;
    for (uint32_t step = 0; step < PT_MAX_MOTION_STEPS; step++) {
        poses[step] = step < count ? pt_camera_pose_about(&cameras[step], scene->graph->origin)
                                   : poses[PT_STEP_NOW];
        shot->moves |= !same_pose(&poses[step], &poses[PT_STEP_NOW]);
    }
    if (count > 1)
        add_zoom(cameras, count, &shot->kernel);
    shot->moves |= shot->kernel.zooms;
    return true;
}

bool pt_shot_equal(const pt_shot *a, const pt_shot *b) {
    bool same = pt_camera_equal(&a->camera, &b->camera) && a->kernel.zooms == b->kernel.zooms;
    for (uint32_t step = 0; step < PT_MAX_MOTION_STEPS; step++)
        same = same && same_pose(&a->kernel.poses[step], &b->kernel.poses[step]);
    for (size_t i = 0; a->kernel.zooms && i < PT_WINDOW_COUNT; i++)
        same = same && same_window(a->kernel.windows[i], b->kernel.windows[i]);
    return same;
}
