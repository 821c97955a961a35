/* An object's `up_axis` and `fit`, which stand its shape or model upright, and size and centre it.
 */
#include "daemon/scene/json/camera.h"
#include "daemon/scene/json/editor.h"

#include "daemon/scene/extent.h"

typedef struct {
    pt_resource resource;
    pt_extent extent;
} model_extent;

/* The model is measured as its file gives it, whatever the document says of its nodes. */
static bool measure_model(const pt_editor *editor, const char *path, pt_extent *extent,
                          pt_error *err) {
    pt_file_reference file = {
        .path = path, .role = PT_ROLE_MODEL, .file = pt_editor_file(editor, path, PT_ROLE_MODEL)};
    pt_graph *graph = pt_graph_of_model(editor->params->cache, file, err);
    bool done = graph && pt_graph_extent(graph, extent, err);
    pt_graph_destroy(graph);
    return done;
}

/* A dataset uses each model many times, so the answer is kept in the cache. */
static bool find_model_extent(const pt_editor *editor, const pt_object *object, pt_extent *extent,
                              pt_error *err) {
    pt_digester digester;
    pt_digester_begin(&digester, "model extent");
    pt_digester_add_text(&digester, object->use->model->hash);
    pt_digest key = pt_digester_finish(&digester);
    model_extent *known = pt_cache_find(editor->params->cache, &key);
    bool done = known != NULL;
    if (!known) {
        const char *path = object->use->model->path;
        known = pt_resource_create(editor->params->cache, sizeof *known, NULL, err);
        done = known && measure_model(editor, path, &known->extent, err);
        if (done)
            pt_cache_add(&key, known, true);
    }
    if (done)
        *extent = known->extent;
    pt_release(known);
    return done;
}

static bool find_extent(const pt_editor *editor, const pt_object *object, const pt_object *old,
                        pt_fitting *fitting, pt_error *err) {
    fitting->is_measured = true;
    pt_extent extent;
    if (old && old->fitting && old->fitting->is_measured && old->use == object->use &&
        old->geometry == object->geometry)
        extent = (pt_extent){old->fitting->low, old->fitting->high};
    else if (!object->use)
        extent = pt_geometry_extent(object->geometry);
    else if (!find_model_extent(editor, object, &extent, err))
        return false;
    fitting->low = extent.low;
    fitting->high = extent.high;
    return true;
}

/* Adds the scale and the move to the turn that the fitting has. A turn only swaps axes, so the box
 * stays exact. */
static void fit_to_size(const cJSON *fit, bool z_up, pt_fitting *fitting) {
    pt_transform *t = &fitting->to_object;
    pt_point span = pt_transform_vector(t, pt_point_along(fitting->high, fitting->low, -1));
    if (!isfinite(span.x + span.y + span.z))
        return;
    span = (pt_point){fabs(span.x), fabs(span.y), fabs(span.z)};
    double longest = cJSON_IsNumber(fit) ? fit->valuedouble : pt_json_number(fit, "size", 1);
    pt_point room = pt_json_point(fit, "size", longest);
    double scale = fmin(room.x / span.x, fmin(room.y / span.y, room.z / span.z));
    scale = isnormal(scale) ? scale : 1;
    pt_point anchor = pt_transform_vector(
        t, pt_point_scaled(pt_point_along(fitting->low, fitting->high, 1), 0.5));
    if (pt_json_is(fit, "anchor", "base"))
        anchor = pt_point_along(anchor, z_up ? (pt_point){0, 0, span.z} : (pt_point){0, span.y, 0},
                                -0.5);
    *t = (pt_transform){pt_point_scaled(t->x, scale), pt_point_scaled(t->y, scale),
                        pt_point_scaled(t->z, scale), pt_point_scaled(anchor, -scale)};
}

/* The turn is Blender's, which keeps X: the front of a Y-up model faces -Y where Z is up. */
static pt_transform turn_between(bool from_z_up, bool to_z_up) {
    double side = to_z_up ? 1 : -1;
    return from_z_up == to_z_up
               ? PT_IDENTITY
               : (pt_transform){.x = {1, 0, 0}, .y = {0, 0, side}, .z = {0, -side, 0}};
}

bool pt_decode_fitting(const pt_editor *editor, const pt_draft *draft, pt_object *object,
                       pt_error *err) {
    pt_document_entry *entry = (pt_document_entry *)pt_entry_of(object);
    if (draft->origin || !(object->use || object->geometry))
        return true;
    const cJSON *fit = pt_json_get(entry->json, "fit");
    bool z_up = pt_json_get(entry->json, "up_axis")
                    ? pt_json_is(entry->json, "up_axis", "z")
                    : editor->z_up && !(object->use && object->use->model->y_up);
    if (!fit && z_up == editor->z_up)
        return true;
    pt_fitting *fitting = entry->fitting = pt_alloc(1, sizeof *fitting, err);
    if (!fitting)
        return false;
    object->fitting = fitting;
    fitting->to_object = turn_between(z_up, editor->z_up);
    if (fit && !find_extent(editor, object, (const pt_object *)draft->old, fitting, err))
        return false;
    if (fit)
        fit_to_size(fit, editor->z_up, fitting);
    return pt_transform_invert_any(&fitting->to_object, &fitting->from_object) ||
           pt_fail(err, PT_E_INVALID_PARAMS, "fit: it is too small for what it fits");
}

bool pt_editor_follow_up_axis(pt_editor *editor, pt_error *err) {
    const pt_graph *base = editor->base ? editor->base->graph : NULL;
    editor->z_up = pt_draft_count(editor, PT_TOP_LEVEL)
                       ? pt_json_is(pt_draft_at(editor, PT_TOP_LEVEL, 0)->json, "up_axis", "z")
                       : base && base->globals->z_up;
    if (!base || editor->z_up == base->globals->z_up)
        return true;
    for (uint32_t i = 0; i < base->object_count; i++) {
        const pt_object *object = base->objects[i].object;
        bool follows =
            object->use || object->fitting || pt_json_get(pt_entry_of(object)->json, "up_axis");
        if (follows && !pt_editor_draft(editor, PT_OBJECTS, object->element.key, err))
            return false;
    }
    const pt_table *lights = base->tables[PT_LIGHTS];
    for (uint32_t i = 0; i < lights->count; i++)
        if (!pt_editor_draft(editor, PT_LIGHTS, lights->elements[i]->key, err))
            return false;
    return true;
}
