/* From the checked JSON of a draft to its typed element: lights, media, looks and the top level. */
#include "daemon/scene/json/camera.h"
#include "daemon/scene/json/editor.h"
#include "daemon/scene/json/keyframes.h"

static const pt_model *model_at(const pt_editor *editor, const cJSON *path, pt_file_role role) {
    const char *text = cJSON_GetStringValue(path);
    return text ? pt_editor_file(editor, text, role)->model : NULL;
}

/* The picture or grid that a model brings for a dome or a medium, if it has one of that kind. */
static const pt_model *image_of_model(const pt_element *element, int table,
                                      pt_image_data_kind kind) {
    const pt_model_use *use = element->origin;
    if (!use)
        return NULL;
    double index = pt_json_number(pt_model_use_item(use, table, element->index), "picture", -1);
    const pt_model *file = index < 0 ? NULL : &use->model->image_files[(size_t)index];
    return file && file->images->texels && file->images->kind == kind ? file : NULL;
}

static void decode_light(const pt_editor *editor, const cJSON *json, pt_scene_light *light) {
    static const char *const types[] = {
        [PT_POINT_LIGHT] = "point", [PT_SPOT_LIGHT] = "spot", [PT_SUN_LIGHT] = "sun",
        [PT_AREA_LIGHT] = "area",   [PT_DOME_LIGHT] = "dome", NULL};
    light->type = pt_json_choice(json, "type", types, PT_POINT_LIGHT);
    light->parent = pt_json_string(json, "parent", NULL);
    light->visible = pt_json_bool(json, "visible", true);
    light->position = pt_json_point(json, "position", 0);
    light->direction =
        pt_json_get(json, "direction")
            ? pt_json_point(json, "direction", 0)
            : pt_upright((pt_point){0, -1, 0}, editor->z_up && !light->element.origin);
    light->up = pt_json_get(json, "up")
                    ? pt_json_point(json, "up", 0)
                    : pt_upright((pt_point){0, 1, 0}, editor->z_up && !light->element.origin);
    light->is_disc = pt_json_is(json, "shape", "disc");
    light->size[0] = light->size[1] = pt_json_number(json, "size", 1);
    pt_json_doubles(pt_json_get(json, "size"), light->size, 2);
    light->spread = pt_json_number(json, "spread", 180);
    light->visibility = pt_decode_visibility(json);
    light->color = pt_json_point(json, "color", 1);
    light->intensity = pt_json_number(json, "intensity", 1);
    light->range = pt_json_number(json, "range", 0);
    light->radius = pt_json_number(json, "radius", 0);
    light->angle = pt_json_number(json, "angle", 0);
    light->inner_cone_angle = pt_json_number(json, "inner_cone_angle", 0);
    light->outer_cone_angle = pt_json_number(json, "outer_cone_angle", 45);
}

static bool decode_medium(const pt_editor *editor, pt_document_entry *entry,
                          pt_scene_medium *medium, pt_error *err) {
    const cJSON *json = entry->json, *bounds = pt_json_get(json, "bounds"),
                *ramp = pt_json_get(json, "ramp");
    medium->parent = pt_json_string(json, "parent", NULL);
    medium->visible = pt_json_bool(json, "visible", true);
    medium->albedo = pt_narrow(pt_json_point(json, "albedo", 1));
    medium->density = (float)pt_json_number(json, "density", 1);
    medium->anisotropy = (float)pt_json_number(json, "anisotropy", 0);
    medium->grid = model_at(editor, pt_json_get(json, "file"), PT_ROLE_GRID);
    if (!medium->grid)
        medium->grid = image_of_model(&medium->element, PT_MEDIA, PT_GRID);
    medium->has_bounds = bounds != NULL;
    medium->low = pt_json_point(bounds, "min", 0);
    medium->high = pt_json_point(bounds, "max", 0);
    if (!ramp)
        return true;
    pt_vec4 *colors = pt_alloc((size_t)cJSON_GetArraySize(ramp), sizeof *colors, err);
    medium->ramp = entry->numbers = colors;
    for (const cJSON *color = ramp->child; colors && color; color = color->next) {
        float rgb[3];
        pt_json_floats(color, rgb, 3);
        colors[medium->ramp_count++] = pt_v4(rgb[0], rgb[1], rgb[2], 1);
    }
    return colors != NULL;
}

static bool decode_environment(const pt_editor *editor, const cJSON *json, const char *key,
                               pt_scene_environment *environment, pt_error *err) {
    bool is_studio = cJSON_IsString(json) ? strcmp(json->valuestring, "studio") == 0
                                          : pt_json_bool(json, "studio", false);
    if (!cJSON_IsObject(json) && !is_studio) {
        environment->kind = json ? PT_ENVIRONMENT_AUTO : PT_ENVIRONMENT_NONE;
        return true;
    }
    const cJSON *file = pt_json_get(json, "file"), *faces = pt_json_get(json, "faces"),
                *sky = pt_json_get(json, "sky");
    if (!!file + !!faces + !!sky + is_studio > 1)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "%s: it may have only one of file, faces, sky and studio", key);
    bool is_cube = pt_json_is(json, "projection", "cube");
    *environment = (pt_scene_environment){
        .key = key,
        .kind = is_studio ? PT_ENVIRONMENT_STUDIO
                : sky     ? PT_ENVIRONMENT_SKY
                : faces   ? PT_ENVIRONMENT_CUBE_FACES
                : file    ? (is_cube ? PT_ENVIRONMENT_CUBE : PT_ENVIRONMENT_LATLONG)
                          : PT_ENVIRONMENT_COLOR,
        .color = pt_json_point(json, "color", 1),
        .intensity = pt_json_number(json, "intensity", 1),
        .rotation = pt_json_number(json, "rotation", 0),
        .files = {model_at(editor, file, PT_ROLE_ENVIRONMENT)},
        .color_space = pt_color_space_named(pt_json_string(json, "color_space", NULL)),
        .sky = {.sun_elevation = pt_json_number(sky, "sun_elevation", 45),
                .sun_azimuth = pt_json_number(sky, "sun_azimuth", 0),
                .sun_angle = pt_json_number(sky, "sun_angle", 0.53),
                .haze = pt_json_number(sky, "haze", 1),
                .ground_color = pt_json_point(sky, "ground_color", 0.3),
                .sun = pt_json_bool(sky, "sun", true)}};
    for (int i = 0; faces && i < 6; i++)
        environment->files[i] = model_at(editor, cJSON_GetArrayItem(faces, i), PT_ROLE_ENVIRONMENT);
    return true;
}

/* A dome's keys are among those of an environment. */
static bool decode_dome(const pt_editor *editor, pt_document_entry *entry, pt_scene_light *light,
                        pt_error *err) {
    if (light->type != PT_DOME_LIGHT)
        return true;
    pt_scene_environment *dome = pt_alloc(1, sizeof *dome, err);
    light->dome = entry->numbers = dome;
    if (!dome || !decode_environment(editor, entry->json, light->element.key, dome, err))
        return false;
    dome->files[0] = image_of_model(&light->element, PT_LIGHTS, PT_IMAGE);
    dome->kind = dome->files[0] ? PT_ENVIRONMENT_LATLONG : PT_ENVIRONMENT_COLOR;
    return true;
}

static bool decode_globals(const pt_editor *editor, const cJSON *json, pt_scene_globals *globals,
                           pt_error *err) {
    const cJSON *camera = pt_json_get(json, "camera"), *bounds = pt_json_get(json, "bounds");
    pt_camera_keys_merge(&globals->camera, camera);
    if (!pt_camera_check_intrinsics(camera, err))
        return pt_fail_in(err, "camera");
    globals->z_up = pt_json_is(json, "up_axis", "z");
    globals->min_aspect = pt_json_number(camera, "min_aspect", 0);
    globals->has_bounds = bounds != NULL;
    globals->bounds = (pt_box){pt_narrow(pt_json_point(bounds, "min", 0)),
                               pt_narrow(pt_json_point(bounds, "max", 0))};
    if (pt_largest(pt_sub(globals->bounds.low, globals->bounds.high)) > 0)
        return pt_fail(err, PT_E_INVALID_PARAMS, "bounds: min is above max");
    const cJSON *environment = pt_json_get(json, "environment");
    return decode_environment(editor, environment, "environment", &globals->environment, err) &&
           decode_environment(editor, pt_json_get(environment, "backdrop"), "environment.backdrop",
                              &globals->backdrop, err);
}

typedef struct {
    const pt_editor *editor;
    pt_buffer *references;
} referrer;

static bool add_reference(void *context, cJSON *path, pt_file_role role, pt_error *err) {
    const referrer *r = context;
    pt_file_reference reference = {.path = path->valuestring,
                                   .role = role,
                                   .file = pt_editor_file(r->editor, path->valuestring, role)};
    /* Only a path that a model brought has no file. Those are never followed. */
    if (!reference.file)
        return true;
    if (role == PT_ROLE_MODEL) /* Its path may have options, and then lasts only for the visit. */
        reference.path = reference.file->model->path;
    pt_buffer_append(r->references, &reference, sizeof reference);
    if (!pt_buffer_check(r->references, err))
        return false;
    pt_retain(reference.file);
    return true;
}

/* Keyframes may drive the keys of a member, such as a sky or a texture, only if that is there. */
static bool check_groups(const pt_keyframes *keyframes, const cJSON *json, const cJSON *item,
                         pt_error *err) {
    for (const pt_curve *c = NULL; (c = pt_keyframes_next(keyframes, NULL, c));)
        if (c->group && !cJSON_IsObject(pt_json_get(json, c->group)) &&
            !pt_json_get(pt_json_get(item, "maps"), c->group))
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "keyframes.%s: there is no %s object beside the keyframes", c->group,
                           c->group);
    return true;
}

static bool decode_camera_keyframes(pt_document_entry *entry, pt_error *err) {
    const cJSON *given = pt_json_get(pt_json_get(entry->json, "camera"), "keyframes");
    if (!cJSON_IsObject(given))
        return true;
    entry->camera_keyframes =
        pt_keyframes_decode(&(pt_keyframes_source){.definition = "camera", .given = given}, err);
    return entry->camera_keyframes || pt_fail_in(err, "camera");
}

static bool decode_keyframes(const pt_editor *editor, int kind, const pt_draft *draft,
                             pt_document_entry *entry, pt_error *err) {
    static const char *const definitions[PT_ENTRY_KIND_COUNT] = {[PT_OBJECTS] = "object",
                                                                 [PT_MATERIALS] = "material",
                                                                 [PT_LIGHTS] = "light",
                                                                 [PT_MEDIA] = "medium",
                                                                 [PT_TOP_LEVEL] = "environment"};
    pt_element *element = draft->element;
    if (editor->is_timed) {
        element->keyframes = pt_retain(draft->old->keyframes);
        entry->camera_keyframes = pt_retain(pt_entry_of(draft->old)->camera_keyframes);
        return true;
    }
    if (kind == PT_TOP_LEVEL && !decode_camera_keyframes(entry, err))
        return false;
    const cJSON *json =
        kind == PT_TOP_LEVEL ? pt_json_get(entry->json, "environment") : entry->json;
    const cJSON *item = draft->origin ? pt_model_use_item(draft->origin, kind, draft->index) : NULL;
    pt_keyframes_source source = {.definition = definitions[kind],
                                  .given = pt_json_get(json, "keyframes"),
                                  .of_model = pt_json_get(item, "keyframes"),
                                  .animation_count =
                                      draft->origin ? draft->origin->model->animation_count : 0};
    if (!source.given && !source.of_model)
        return true;
    element->keyframes = pt_keyframes_decode(&source, err);
    if (element->keyframes && check_groups(element->keyframes, json, item, err))
        return true;
    return kind == PT_TOP_LEVEL ? pt_fail_in(err, "environment")
                                : pt_fail_in(err, "%s.%s", pt_table_names[kind], element->key);
}

static bool decode_members(const pt_editor *editor, int kind, const pt_draft *draft,
                           pt_document_entry *entry, pt_error *err) {
    void *element = draft->element;
    const cJSON *json = entry->json;
    const cJSON *emitter = kind == PT_TOP_LEVEL ? pt_json_get(json, "environment") : json;
    if (!pt_decode_light_link(emitter, entry, err))
        return false;
    draft->element->group = pt_json_string(emitter, "group", NULL);
    draft->element->link = entry->link;
    switch (kind) {
    case PT_OBJECTS:
        return pt_decode_object(editor, draft, element, err);
    case PT_MATERIALS:
        pt_decode_material(editor, element);
        return true;
    case PT_LIGHTS:
        decode_light(editor, json, element);
        return decode_dome(editor, entry, element, err);
    case PT_MEDIA:
        return decode_medium(editor, entry, element, err);
    case PT_LOOKS:
        ((pt_scene_look_table *)element)->table =
            model_at(editor, pt_json_get(json, "file"), PT_ROLE_LOOK);
        return true;
    default:
        ((pt_scene_globals *)element)->camera_keyframes = entry->camera_keyframes;
        return decode_globals(editor, json, element, err);
    }
}

bool pt_draft_decode(const pt_editor *editor, int kind, pt_draft *draft, pt_error *err) {
    static const size_t sizes[PT_ENTRY_KIND_COUNT] = {
        [PT_OBJECTS] = sizeof(pt_object),         [PT_MATERIALS] = sizeof(pt_scene_material),
        [PT_LIGHTS] = sizeof(pt_scene_light),     [PT_MEDIA] = sizeof(pt_scene_medium),
        [PT_LOOKS] = sizeof(pt_scene_look_table), [PT_TOP_LEVEL] = sizeof(pt_scene_globals)};
    pt_element *element = draft->element = pt_entry_create(sizes[kind], draft->json, err);
    draft->json = NULL;
    if (!element)
        return false;
    pt_document_entry *entry = (pt_document_entry *)pt_entry_of(element);
    element->origin = pt_retain(draft->origin);
    element->index = draft->index;
    entry->use = pt_retain(draft->use);
    referrer r = {.editor = editor, .references = &entry->references};
    if (!pt_entry_visit_paths(kind, entry->json, add_reference, &r, err) ||
        !decode_keyframes(editor, kind, draft, entry, err) ||
        !decode_members(editor, kind, draft, entry, err))
        return false;
    return editor->is_timed || pt_entry_cache_text(entry, err);
}
