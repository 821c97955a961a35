/* Settings to and from JSON, and what follows from them for the film and the kernel. */
#include "daemon/scheduler/settings.h"

#include "protocol/catalog.h"

#include <stdio.h>

/* The names on the wire, in the order of the kernel's enumerations. */
static const char *const filters[] = {"box", "tent", "gaussian", NULL};
static const char *const samplers[] = {"sobol", "random", NULL};
static const char *const light_tracings[] = {"auto", "always", "never", NULL};
static const char *const tonemaps[] = {"none", "neutral", "agx", "aces", NULL};
static const char *const backgrounds[] = {"environment", "transparent", NULL};

#define PASS_NAME(constant, name, channels) #name,
const char *const pt_pass_names[] = {PT_PASSES(PASS_NAME) NULL};

const char *pt_pass_name(pt_pass pass, const char *group, char name[PT_PASS_NAME_SIZE]) {
    bool is_group = pass == PT_PASS_LIGHT;
    snprintf(name, PT_PASS_NAME_SIZE, "%s%s", is_group ? PT_LIGHT_PASS_PREFIX : pt_pass_names[pass],
             is_group ? group : "");
    return name;
}

/* The settings by their form in JSON. An optional number is null in JSON where it is 0 here. */
#define NUMBERS(X)                                                                                 \
    X(width)                                                                                       \
    X(height)                                                                                      \
    X(overscan)                                                                                    \
    X(spp)                                                                                         \
    X(first_sample)                                                                                \
    X(seed)                                                                                        \
    X(max_bounces)                                                                                 \
    X(roulette_after)                                                                              \
    X(roulette_threshold)                                                                          \
    X(shutter)                                                                                     \
    X(motion_interval)                                                                             \
    X(alpha_threshold)                                                                             \
    X(priority)                                                                                    \
    X(exposure)
#define OPTIONAL_NUMBERS(X)                                                                        \
    X(clamp)                                                                                       \
    X(regularize)                                                                                  \
    X(noise)                                                                                       \
    X(time_limit)                                                                                  \
    X(frame_rate)
#define ENUMS(X)                                                                                   \
    X(filter)                                                                                      \
    X(sampler)                                                                                     \
    X(light_tracing)                                                                               \
    X(background)                                                                                  \
    X(tonemap)

pt_settings pt_settings_default(void) {
    pt_settings settings = {0};
    pt_settings_merge(&settings, pt_catalog_defaults("settings"));
    return settings;
}

uint32_t pt_passes_from_json(const cJSON *names) {
    uint32_t passes = 0;
    for (uint32_t pass = 0; cJSON_IsString(names) && pass < PT_PASS_COUNT; pass++)
        passes |= (uint32_t)(strcmp(names->valuestring, pt_pass_names[pass]) == 0) << pass;
    const cJSON *name = NULL;
    cJSON_ArrayForEach (name, names)
        passes |= pt_passes_from_json(name);
    return passes;
}

void pt_settings_merge(pt_settings *s, const cJSON *json) {
#define MERGE_NUMBER(key)                                                                          \
    s->key = (__typeof__(s->key))(pt_json_get(json, #key) ? pt_json_number(json, #key, 0)          \
                                                          : (double)s->key);
#define MERGE_ENUM(key) s->key = pt_json_choice(json, #key, key##s, s->key);
    NUMBERS(MERGE_NUMBER)
    OPTIONAL_NUMBERS(MERGE_NUMBER)
    ENUMS(MERGE_ENUM)
    MERGE_NUMBER(time)
    if (pt_json_get(json, "time"))
        s->timed = cJSON_IsNumber(pt_json_get(json, "time"));
    MERGE_NUMBER(frame)
    if (pt_json_get(json, "frame"))
        s->has_frame = cJSON_IsNumber(pt_json_get(json, "frame"));
    s->background_motion = pt_json_bool(json, "background_motion", s->background_motion);
    if (pt_json_get(json, "passes")) {
        s->passes = pt_passes_from_json(pt_json_get(json, "passes"));
        s->groups = (pt_light_groups){0};
        pt_light_groups_add_json(&s->groups, pt_json_get(json, "passes"));
    }
    if (pt_json_get(json, "look"))
        snprintf(s->look, sizeof s->look, "%s", pt_json_string(json, "look", ""));
    double r[4] = {0};
    /* A stored width of 0 means the whole picture. So a region that is given with that width
     * becomes one of no height, which pt_settings_check refuses. */
    if (pt_json_doubles(pt_json_get(json, "region"), r, 4) && r[2] == 0)
        s->region = (pt_rectangle){.width = 1, .height = 0};
    else if (pt_json_get(json, "region"))
        s->region = (pt_rectangle){.left = (uint32_t)r[0],
                                   .top = (uint32_t)r[1],
                                   .width = (uint32_t)r[2],
                                   .height = (uint32_t)r[3]};
}

bool pt_settings_check(const pt_settings *s, pt_error *err) {
    enum { LONGEST_SIDE = 65500 }; /* As the schema has it for `width` and `height`. */
    pt_rectangle r = pt_settings_region(s), whole = pt_settings_whole(s);
    if (whole.width > LONGEST_SIDE || whole.height > LONGEST_SIDE)
        return pt_fail(err, PT_E_LIMIT,
                       "overscan: it makes the picture %u x %u, and a side may be at most %d",
                       whole.width, whole.height, LONGEST_SIDE);
    if (!pt_light_groups_check(&s->groups, err))
        return false;
    if (!r.height || r.left + r.width > whole.width || r.top + r.height > whole.height)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "region: [x, y, width, height] must have some size, and lie within the "
                       "picture's %u x %u",
                       whole.width, whole.height);
    return !(s->noise > 0 && s->first_sample) ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "noise: it cannot go with a first_sample other than 0");
}

bool pt_settings_check_camera(const pt_settings *s, const pt_camera *camera, pt_error *err) {
    return !s->overscan || camera->projection != PT_PANORAMIC ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "overscan: a panoramic camera has no edge to see beyond");
}

void pt_settings_to_json(const pt_settings *s, cJSON *json) {
#define ADD_NUMBER(key) cJSON_AddNumberToObject(json, #key, (double)s->key);
#define ADD_OPTIONAL(key) pt_json_add(json, #key, pt_json_positive_or_null(s->key));
#define ADD_ENUM(key) cJSON_AddStringToObject(json, #key, key##s[s->key]);
    NUMBERS(ADD_NUMBER)
    OPTIONAL_NUMBERS(ADD_OPTIONAL)
    ENUMS(ADD_ENUM)
    const double region[] = {s->region.left, s->region.top, s->region.width, s->region.height};
    pt_json_add(json, "region",
                s->region.width ? cJSON_CreateDoubleArray(region, 4) : cJSON_CreateNull());
    pt_json_add(json, "time", s->timed ? cJSON_CreateNumber(s->time) : cJSON_CreateNull());
    pt_json_add(json, "frame", s->has_frame ? cJSON_CreateNumber(s->frame) : cJSON_CreateNull());
    pt_json_add(json, "look", s->look[0] ? cJSON_CreateString(s->look) : cJSON_CreateNull());
    cJSON_AddBoolToObject(json, "background_motion", s->background_motion);
    cJSON *passes = cJSON_AddArrayToObject(json, "passes");
    for (uint32_t pass = 0; pass < PT_PASS_COUNT; pass++)
        if (s->passes >> pass & 1)
            pt_json_push(passes, cJSON_CreateString(pt_pass_names[pass]));
    char name[PT_PASS_NAME_SIZE];
    for (uint32_t i = 0; i < s->groups.count; i++)
        pt_json_push(passes,
                     cJSON_CreateString(pt_pass_name(PT_PASS_LIGHT, s->groups.names[i], name)));
}

bool pt_settings_equal(const pt_settings *a, const pt_settings *b) {
#define AND_SAME(key) &&a->key == b->key
    return memcmp(&a->region, &b->region, sizeof a->region) == 0 && strcmp(a->look, b->look) == 0 &&
           a->timed == b->timed && a->time == b->time && a->has_frame == b->has_frame &&
           a->frame == b->frame && pt_light_groups_equal(&a->groups, &b->groups) &&
           a->background_motion == b->background_motion &&
           a->passes == b->passes NUMBERS(AND_SAME) OPTIONAL_NUMBERS(AND_SAME) ENUMS(AND_SAME);
}

bool pt_settings_same_samples(const pt_settings *a, const pt_settings *b) {
    pt_settings other = *b;
    other.spp = a->spp;
    other.tonemap = a->tonemap;
    other.time_limit = a->time_limit;
    other.exposure = a->exposure;
    other.priority = a->priority;
    other.alpha_threshold = a->alpha_threshold;
    other.background_motion = a->background_motion;
    other.has_frame = a->has_frame;
    other.frame = a->frame;
    other.frame_rate = a->frame_rate;
    memcpy(other.look, a->look, sizeof other.look);
    if (pt_settings_readable_passes(a) == pt_settings_readable_passes(b))
        other.passes = a->passes;
    return pt_settings_equal(a, &other);
}

uint32_t pt_settings_readable_passes(const pt_settings *s) {
    uint32_t passes = s->passes | (s->background ? 1 << PT_PASS_ALPHA : 0) |
                      (s->noise > 0 ? 1 << PT_PASS_VARIANCE : 0);
    for (pt_pass pass = 0; pass < PT_PASS_COUNT; pass++)
        if (pass != PT_PASS_MOTION && pt_layers_for_pass(pass) <= 1 << PT_LAYER_COLOR)
            passes |= 1u << pass;
    return passes;
}

pt_rectangle pt_settings_whole(const pt_settings *s) {
    return (pt_rectangle){.width = s->width + 2 * s->overscan,
                          .height = s->height + 2 * s->overscan};
}

pt_rectangle pt_settings_region(const pt_settings *s) {
    return s->region.width ? s->region : pt_settings_whole(s);
}

pt_intrinsics pt_settings_intrinsics(const pt_settings *s, const pt_camera *camera, uint32_t width,
                                     uint32_t height) {
    /* A subscription's draft has the camera of a larger picture. */
    pt_rectangle fitted = {.width = camera->width, .height = camera->height};
    pt_intrinsics k =
        pt_intrinsics_cropped(pt_camera_intrinsics(camera), fitted, s->width, s->height);
    k.cx += s->overscan;
    k.cy += s->overscan;
    return pt_intrinsics_cropped(k, pt_settings_region(s), width, height);
}

pt_timing pt_settings_timing(const pt_settings *s) {
    return (pt_timing){.timed = s->timed,
                       .time = s->time,
                       .shutter = s->shutter,
                       .interval = s->passes >> PT_PASS_MOTION & 1 ? s->motion_interval : 0};
}

pt_film_shape pt_settings_film_shape(const pt_settings *s, bool catches_shadows) {
    pt_rectangle whole = pt_settings_whole(s);
    pt_film_shape shape = {.width = whole.width,
                           .height = whole.height,
                           .area = pt_settings_region(s),
                           .adaptive = s->noise > 0};
    if (s->has_no_samples)
        return shape;
    shape.group_count = s->groups.count;
    uint32_t readable = pt_settings_readable_passes(s);
    for (pt_pass pass = 0; pass < PT_PASS_COUNT; pass++)
        shape.layers |= readable >> pass & 1 ? pt_layers_for_pass(pass) : 0;
    if (s->guide_layers)
        shape.layers |= PT_GUIDE_LAYERS;
    if (catches_shadows)
        shape.layers |= 1 << PT_LAYER_CAUGHT | 1 << PT_LAYER_UNSHADOWED | 1 << PT_LAYER_BACKDROP;
    /* A pixel converges only together with its neighbours, so an adaptive film has a border of one
     * pixel around the region. */
    if (shape.adaptive)
        shape.area = pt_rectangle_with_border(shape.area, whole.width, whole.height);
    return shape;
}

/* Kernels know no overscan. They render a larger picture, through a window that is as much wider.
 */
static void add_overscan(const pt_settings *s, pt_kernel_settings *kernel) {
    double across = (double)kernel->width / s->width, down = (double)kernel->height / s->height;
    pt_kernel_camera *camera = &kernel->camera;
    camera->half_width = (float)(camera->half_width * across);
    camera->half_height = (float)(camera->half_height * down);
    for (pt_camera_window *w = camera->windows; w < camera->windows + PT_WINDOW_COUNT; w++) {
        w->half_width = (float)(w->half_width * across);
        w->half_height = (float)(w->half_height * down);
    }
}

pt_kernel_settings pt_settings_for_kernel(const pt_settings *s, const pt_scene *scene,
                                          const pt_shot *shot) {
    pt_timing timing = pt_settings_timing(s);
    pt_kernel_settings kernel = {
        .width = pt_settings_whole(s).width,
        .height = pt_settings_whole(s).height,
        .max_bounces = s->max_bounces,
        .roulette_after = s->roulette_after,
        .roulette_threshold = (float)s->roulette_threshold,
        .filter = s->filter,
        .sampler = s->sampler,
        .clamp = s->clamp > 0 ? (float)s->clamp : INFINITY,
        .transparent = s->background,
        .has_motion_blur = (pt_scene_moves(scene, &timing) || shot->moves) && s->shutter > 0,
        .light_tracing = s->light_tracing,
        .regularize = (float)s->regularize,
        .camera = shot->kernel};
    pt_seed_expand(s->seed, kernel.seed);
    pt_light_groups_map(&s->groups, scene, kernel.film_groups);
    add_overscan(s, &kernel);
    return kernel;
}
