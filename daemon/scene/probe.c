#include "daemon/scene/probe.h"

enum { WIDTH = 48, HEIGHT = 27, PIXELS = WIDTH * HEIGHT, SAMPLES = 12, BOUNCES = 8 };

static bool probe_settings(const pt_scene *scene, const pt_camera_keys *camera,
                           const pt_timing *timing, pt_kernel_settings *settings, pt_error *err) {
    pt_shot shot;
    if (!pt_scene_shot(scene, camera, timing, WIDTH, HEIGHT, &shot, err))
        return false;
    *settings = (pt_kernel_settings){.width = WIDTH,
                                     .height = HEIGHT,
                                     .max_bounces = BOUNCES,
                                     .roulette_after = 3,
                                     .roulette_threshold = 1,
                                     .filter = PT_FILTER_BOX,
                                     .sampler = PT_SAMPLER_SOBOL,
                                     .clamp = INFINITY,
                                     .transparent = true,
                                     .camera = shot.kernel};
    pt_seed_expand(0, settings->seed);
    return true;
}

static pt_device *device_of(const pt_scene *scene) {
    return pt_cache_device(scene->device->resource.cache);
}

bool pt_probe_coverage(const pt_scene *scene, const pt_camera_keys *camera, const pt_timing *timing,
                       double *coverage, pt_error *err) {
    pt_kernel_settings settings;
    if (!probe_settings(scene, camera, timing, &settings, err))
        return false;
    const pt_pose *pose = pt_scene_moves(scene, timing) ? pt_scene_pose(scene, timing, err)
                                                        : pt_retain(scene->device->rest);
    float depths[PIXELS];
    bool done = pose && pt_device_probe(device_of(scene), &pose->kernel, &settings, 0, depths, err);
    pt_release(pose);
    uint32_t hits = 0;
    for (size_t i = 0; done && i < PIXELS; i++)
        hits += depths[i] > 0;
    *coverage = (double)hits / PIXELS;
    return done;
}

bool pt_probe_lit_share(const pt_scene *scene, const pt_camera_keys *camera, double *share,
                        pt_error *err) {
    *share = 1;
    if (scene->catches_shadows) /* A probe's film lacks the layers that a catcher adds to. */
        return true;
    pt_kernel_settings settings;
    if (!probe_settings(scene, camera, &(pt_timing){0}, &settings, err))
        return false;
    pt_device *device = device_of(scene);
    pt_kernel_scene as_it_is = scene->device->rest->kernel, with_auto = as_it_is;
    pt_environment_set_auto(&with_auto.environment, scene->graph->globals->z_up);
    float depths[PIXELS];
    pt_vec3 own[PIXELS], helped[PIXELS];
    if (!pt_device_probe(device, &as_it_is, &settings, 0, depths, err) ||
        !pt_device_probe(device, &as_it_is, &settings, SAMPLES, &own->x, err) ||
        !pt_device_probe(device, &with_auto, &settings, SAMPLES, &helped->x, err))
        return false;
    uint32_t seen = 0, lit = 0;
    for (size_t i = 0; i < PIXELS; i++) {
        seen += depths[i] > 0;
        lit += depths[i] > 0 && 8 * pt_largest(own[i]) >= pt_largest(helped[i]);
    }
    *share = seen ? (double)lit / seen : 1;
    return true;
}
