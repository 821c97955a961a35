#include "daemon/scene/json/staging.h"

#include "daemon/scene/emitters.h"
#include "daemon/scene/framing.h"
#include "daemon/scene/json/entry.h"
#include "daemon/scene/probe.h"
#include "gpu/accel/bvh.h"

#include <stdio.h>

enum { MAX_CAMERAS_TRIED = 8, ANIMATION_STEPS = 8 };

/* A camera all but misses the model if the model covers less of its picture than this. */
static const double LEAST_COVERAGE = 0.005;
/* A model is dark if less of it is lit than this. The default camera sees a room with an open front
 * half from the outside, where the room's lamp does not reach. */
static const double LEAST_LIT_SHARE = 1.0 / 3;
/* Where a close framing looks from: the front, a little to the right and above. */
static const pt_point THREE_QUARTERS = {0.55, 0.38, 1};

typedef struct {
    const pt_staging_params *params;
    const pt_scene *scene;
    cJSON *patch;
    pt_camera_keys camera;         /* What the patch's camera comes to, for probes. */
    const pt_named_camera *chosen; /* The file's camera that is used, or NULL. */
    const char *open_side;         /* From which the camera was turned to look, or NULL. */
    bool is_dark;
} staging;

bool pt_staging_applies(const pt_staging_params *params, const pt_graph *graph) {
    if (params->studio || params->environment)
        return true;
    return params->is_model && (graph->environment.kind == PT_ENVIRONMENT_NONE ||
                                (graph->use_count && graph->uses->use->camera_count));
}

static void set_camera(staging *s, cJSON *camera) {
    s->camera = (pt_camera_keys){0};
    pt_camera_keys_merge(&s->camera, camera);
    pt_json_set(s->patch, "camera", camera);
}

/* The directions in this file are given for a scene with Y up. */
static pt_point upright(const staging *s, pt_point direction) {
    return pt_upright(direction, s->scene->graph->globals->z_up);
}

static pt_camera default_camera(const pt_scene *scene, double aspect) {
    return pt_camera_framing(scene->bounds, aspect, scene->graph->globals->z_up);
}

static bool frame_closely(staging *s, pt_point from, pt_framing *framing, pt_error *err) {
    if (!pt_frame_closely(s->scene->graph, s->scene->bounds, upright(s, from), framing, err))
        return false;
    cJSON *camera = cJSON_CreateObject();
    pt_json_add(camera, "position", pt_point_to_json(framing->camera.position));
    pt_json_add(camera, "target", pt_point_to_json(framing->camera.target));
    pt_json_add(camera, "up", pt_point_to_json(framing->camera.up));
    cJSON_AddStringToObject(camera, "projection", "perspective");
    pt_json_add(camera, "fov", pt_json_from_float((float)framing->camera.fov));
    pt_json_add(camera, "min_aspect", pt_json_from_float((float)framing->min_aspect));
    set_camera(s, camera);
    return true;
}

/* ---- The file's cameras ---- */

/* Whether the model covers this much of the camera's picture, at rest or in its animation. */
static bool sees_model(const pt_scene *scene, const pt_named_camera *named, double least,
                       bool *sees, pt_error *err) {
    pt_camera_keys keys = {0};
    snprintf(keys.name, sizeof keys.name, "%s", named->key);
    *sees = strcmp(keys.name, named->key) != 0; /* A name too long to ask for gets no probe. */
    int last_step = scene->graph->animated ? ANIMATION_STEPS : -1;
    for (int step = -1; !*sees && step <= last_step; step++) {
        pt_timing timing = {.timed = step >= 0,
                            .time = scene->graph->timeline.duration * PT_MAX(step, 0) /
                                    ANIMATION_STEPS};
        double coverage = 0;
        if (!pt_probe_coverage(scene, &keys, &timing, &coverage, err))
            return false;
        *sees = coverage >= least;
    }
    return true;
}

static bool choose_camera(staging *s, pt_error *err) {
    const pt_scene *scene = s->scene;
    const pt_named_camera *cameras = PT_ITEMS(scene->cameras, pt_named_camera);
    uint32_t count = PT_MIN(PT_ITEM_COUNT(scene->cameras, pt_named_camera), MAX_CAMERAS_TRIED);
    s->chosen = count ? cameras : NULL;
    if (!count || !s->params->is_model)
        return true;
    bool sees = false;
    if (!sees_model(scene, cameras, LEAST_COVERAGE, &sees, err))
        return false;
    if (sees)
        return true;
    /* A model of thin wires covers little of any picture, so compare with a camera that frames it.
     */
    pt_camera_keys framed = {.values = default_camera(scene, 16.0 / 9),
                             .given = PT_CAMERA_POSITION | PT_CAMERA_TARGET | PT_CAMERA_UP |
                                      PT_CAMERA_FOV | PT_CAMERA_PROJECTION};
    double possible = 0;
    if (!pt_probe_coverage(scene, &framed, &(pt_timing){0}, &possible, err))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (!sees_model(scene, &cameras[i], fmin(LEAST_COVERAGE, possible / 10), &sees, err))
            return false;
        if (!sees)
            continue;
        s->chosen = &cameras[i];
        if (i > 0) {
            cJSON *camera = cJSON_CreateObject();
            cJSON_AddStringToObject(camera, "name", cameras[i].key);
            set_camera(s, camera);
        }
        return true;
    }
    s->chosen = NULL;
    return frame_closely(s, THREE_QUARTERS, &(pt_framing){0}, err);
}

static void note_camera(const staging *s, pt_warnings *notes) {
    const pt_named_camera *first = PT_ITEMS(s->scene->cameras, pt_named_camera);
    if (s->open_side)
        pt_warn(notes, "the model's own light shows only from %s, so the camera looks from there",
                s->open_side);
    else if (s->chosen && s->chosen != first)
        pt_warn(notes, "the camera \"%.200s\" all but misses the model, so \"%.200s\" is used",
                first->key, s->chosen->key);
    else if (!s->chosen && s->scene->cameras.size)
        pt_warn(notes, "the camera \"%.200s\" all but misses the model, so the model is framed",
                first->key);
}

/* ---- The model's own light ---- */

/* A room whose open side faces away from the default camera lights itself all the same, and an
 * environment would spoil it. Turns the camera to such a side, if there is one. */
static bool look_for_open_side(staging *s, pt_error *err) {
    static const struct {
        pt_point from;
        const char *name;
    } sides[] = {{{0, 0, -1}, "-Z"}, {{-1, 0, 0}, "-X"}, {{1, 0, 0}, "+X"}};
    for (size_t i = 0; s->is_dark && i < PT_COUNT(sides); i++) {
        pt_camera_keys keys = {.values = default_camera(s->scene, 1),
                               .given = PT_CAMERA_POSITION | PT_CAMERA_TARGET};
        keys.values.position = pt_point_along(
            keys.values.target, upright(s, sides[i].from),
            pt_point_length(pt_point_along(keys.values.position, keys.values.target, -1)));
        double coverage = 0, share = 0;
        if (!pt_probe_coverage(s->scene, &keys, &(pt_timing){0}, &coverage, err))
            return false;
        if (coverage >= LEAST_COVERAGE && !pt_probe_lit_share(s->scene, &keys, &share, err))
            return false;
        s->is_dark = share < 2 * LEAST_LIT_SHARE;
        if (s->is_dark)
            continue;
        s->open_side = sides[i].name;
        return frame_closely(s, sides[i].from, &(pt_framing){0}, err);
    }
    return true;
}

static bool judge_light(staging *s, pt_error *err) {
    const pt_staging_params *params = s->params;
    const pt_graph *graph = s->scene->graph;
    s->is_dark = !pt_graph_has_light(graph);
    bool matters =
        params->studio == PT_STUDIO_ON ? s->chosen != NULL : params->studio || !params->environment;
    if (s->is_dark || !matters || !params->is_model ||
        graph->environment.kind != PT_ENVIRONMENT_NONE)
        return true;
    double share = 1;
    if (!pt_probe_lit_share(s->scene, &s->camera, &share, err))
        return false;
    s->is_dark = share < LEAST_LIT_SHARE;
    return s->scene->cameras.size || !pt_graph_has_emitter(graph) || look_for_open_side(s, err);
}

/* ---- The studio ---- */

/* Whether the scene has a camera that a close framing would not improve on: one that a document
 * gives, or a file's whose picture is filled by a model that lights itself, such as a room. */
static bool keeps_camera(const staging *s, bool *keeps, pt_error *err) {
    const pt_camera_keys *given = &s->scene->graph->globals->camera;
    *keeps = given->given || given->name[0];
    if (*keeps || !s->chosen || s->is_dark)
        return true;
    double coverage = 0;
    bool done = pt_probe_coverage(s->scene, &s->camera, &(pt_timing){0}, &coverage, err);
    *keeps = coverage > 0.5;
    return done;
}

/* Whether the file's camera stands inside the model's box, as it does in a building. */
static bool camera_is_inside(const staging *s) {
    pt_shot shot;
    if (!s->chosen ||
        !pt_scene_shot(s->scene, &s->camera, &(pt_timing){0}, 1, 1, &shot, &(pt_error){0}))
        return false;
    pt_vec3 at = pt_narrow(shot.camera.position);
    pt_box box = s->scene->bounds;
    return pt_largest(pt_sub(box.low, at)) < 0 && pt_largest(pt_sub(at, box.high)) < 0;
}

static void add_floor(staging *s, const pt_framing *framing) {
    const pt_graph *graph = s->scene->graph;
    char key[32] = "studio_floor";
    for (uint32_t n = 2; pt_table_get(graph->tables[PT_OBJECTS], key) ||
                         pt_table_get(graph->tables[PT_MATERIALS], key);
         n++)
        snprintf(key, sizeof key, "studio_floor#%u", n);
    cJSON *material = cJSON_AddObjectToObject(cJSON_AddObjectToObject(s->patch, "materials"), key);
    cJSON_AddStringToObject(material, "shadow_catcher", "front");
    pt_json_add(material, "base_color", pt_point_to_json((pt_point){0.35, 0.35, 0.35}));

    /* The floor reaches beyond the model's shadows, and lies just clear of the model's own faces.
     */
    double size = pt_point_length(pt_point_along(framing->high, framing->low, -1)),
           half = fmin(5 * size, PT_MAX_COORDINATE / 4);
    pt_point middle = pt_point_scaled(pt_point_along(framing->low, framing->high, 1), 0.5);
    if (graph->globals->z_up)
        middle.z = framing->low.z - 2e-4 * size;
    else
        middle.y = framing->low.y - 2e-4 * size;
    cJSON *floor = cJSON_AddObjectToObject(cJSON_AddObjectToObject(s->patch, "objects"), key),
          *quad = cJSON_AddObjectToObject(floor, "quad");
    pt_json_add(quad, "corner", pt_point_to_json(upright(s, (pt_point){-half, 0, half})));
    pt_json_add(quad, "u", pt_point_to_json((pt_point){2 * half, 0, 0}));
    pt_json_add(quad, "v", pt_point_to_json(upright(s, (pt_point){0, 0, -2 * half})));
    pt_json_add(floor, "translation", pt_point_to_json(middle));
    cJSON_AddStringToObject(floor, "material", key);
    if (graph->globals->has_bounds)
        return;
    cJSON *bounds = cJSON_AddObjectToObject(s->patch, "bounds");
    pt_json_add(bounds, "min", pt_point_to_json(framing->low));
    pt_json_add(bounds, "max", pt_point_to_json(framing->high));
}

/* Adds only what the scene lacks, so that staging a staged scene changes nothing. */
static bool set_up_studio(staging *s, pt_error *err) {
    if (s->scene->graph->environment.kind == PT_ENVIRONMENT_NONE)
        cJSON_AddStringToObject(s->patch, "environment", "studio");
    if (!(pt_length(pt_box_size(s->scene->bounds)) > 0))
        return true;
    bool keeps = false;
    if (!keeps_camera(s, &keeps, err))
        return false;
    pt_framing framing;
    if (!(keeps ? pt_frame_closely(s->scene->graph, s->scene->bounds, upright(s, THREE_QUARTERS),
                                   &framing, err)
                : frame_closely(s, THREE_QUARTERS, &framing, err)))
        return false;
    if (!s->scene->catches_shadows)
        add_floor(s, &framing);
    return true;
}

/* A patch merges, so what `old` has and `patch` lacks is removed by name. */
static void remove_other_keys(const cJSON *old, cJSON *patch) {
    const cJSON *key = NULL;
    if (!cJSON_IsObject(old) || !cJSON_IsObject(patch))
        return;
    cJSON_ArrayForEach (key, old) {
        if (pt_json_get(patch, key->string))
            remove_other_keys(key, pt_json_get(patch, key->string));
        else
            cJSON_AddNullToObject(patch, key->string);
    }
}

static void replace_environment(staging *s) {
    cJSON *environment = cJSON_Duplicate(s->params->environment, true);
    const cJSON *top = pt_entry_of(s->scene->graph->globals)->json;
    remove_other_keys(pt_json_get(top, "environment"), environment);
    pt_json_set(s->patch, "environment", environment);
}

static bool stage(staging *s, pt_warnings *notes, pt_error *err) {
    const pt_staging_params *params = s->params;
    if (!choose_camera(s, err) || !judge_light(s, err))
        return false;
    if (params->studio == PT_STUDIO_ON ||
        (params->studio == PT_STUDIO_AUTO && s->is_dark && !camera_is_inside(s))) {
        if (!set_up_studio(s, err))
            return false;
    } else {
        note_camera(s, notes);
        if (s->is_dark && !params->environment) {
            cJSON_AddStringToObject(s->patch, "environment", "auto");
            pt_warn(notes, "%s, so its environment is now \"auto\"",
                    pt_graph_has_light(s->scene->graph) ? "the model's own light leaves it dark"
                                                        : "the scene has no light");
        }
    }
    if (params->environment)
        replace_environment(s);
    return pt_json_check(s->patch, err) && pt_buffer_check(&notes->texts, err);
}

cJSON *pt_staging_patch(const pt_staging_params *params, const pt_scene *scene, pt_warnings *notes,
                        pt_error *err) {
    staging s = {.params = params, .scene = scene, .patch = cJSON_CreateObject()};
    if (stage(&s, notes, err))
        return s.patch;
    cJSON_Delete(s.patch);
    return NULL;
}
