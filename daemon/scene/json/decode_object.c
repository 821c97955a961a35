/* From the checked JSON of an object to its typed element. */
#include "base/text.h"
#include "daemon/scene/json/editor.h"
#include "daemon/scene/json/matrix.h"

static bool decode_trs(const cJSON *json, pt_trs *trs, pt_error *err) {
    double scale = pt_json_number(json, "scale", 1);
    *trs = (pt_trs){.scale = {scale, scale, scale}};
    if (!pt_json_transform(pt_json_get(json, "matrix"), &trs->matrix, err))
        return pt_fail_in(err, "matrix");
    pt_json_doubles(pt_json_get(json, "scale"), trs->scale, 3);
    pt_json_doubles(pt_json_get(json, "translation"), trs->translation, 3);
    trs->is_quaternion = pt_json_doubles(pt_json_get(json, "rotation"), trs->rotation, 4) == 4;
    return !trs->is_quaternion || pt_quaternion_length(trs->rotation) > 0 ||
           pt_fail(err, PT_E_INVALID_PARAMS, "rotation: a quaternion may not be all zeros");
}

static bool decode_weights(pt_document_entry *entry, pt_object *object, pt_error *err) {
    const cJSON *list = pt_json_get(entry->json, "weights");
    if (!list)
        return true;
    object->weight_count = (uint32_t)cJSON_GetArraySize(list);
    object->weights = entry->numbers = pt_alloc(object->weight_count, sizeof(float), err);
    if (object->weights)
        pt_json_floats(list, entry->numbers, object->weight_count);
    return object->weights != NULL;
}

static bool find_variant(const cJSON *json, const pt_model *model, uint32_t *variant,
                         pt_error *err) {
    pt_nearest nearest = {.wanted = pt_json_string(json, "variant", NULL)};
    if (model->is_stage || !pt_json_get(json, "variant"))
        return true;
    if (!nearest.wanted)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "objects.%.200s.variant: only a USD stage takes a list", json->string);
    *variant = 0;
    for (const cJSON *name = model->variants->child; name; name = name->next, ++*variant) {
        if (strcmp(name->valuestring, nearest.wanted) == 0)
            return true;
        pt_nearest_offer(&nearest, name->valuestring);
    }
    return pt_fail(err, PT_E_INVALID_PARAMS,
                   "objects.%.200s.variant: the file has no \"%.200s\"%s%.200s%s", json->string,
                   nearest.wanted, nearest.best ? "; the nearest is \"" : ", nor any other",
                   nearest.best ? nearest.best : "", nearest.best ? "\"" : "");
}

static bool find_animation(const cJSON *json, const pt_model *model, uint32_t *animation,
                           pt_error *err) {
    const cJSON *choice = pt_json_get(json, "animation");
    *animation = choice ? PT_NO_INDEX : PT_ALL_ANIMATIONS;
    if (!choice || cJSON_IsFalse(choice))
        return true;
    pt_nearest nearest = {.wanted = pt_json_string(json, "animation", "")};
    for (*animation = 0; *animation < model->animation_count; ++*animation) {
        const char *name = model->animations[*animation].name;
        if (cJSON_IsString(choice) ? strcmp(nearest.wanted, name) == 0
                                   : choice->valuedouble == *animation)
            return true;
        pt_nearest_offer(&nearest, name);
    }
    if (cJSON_IsString(choice) && nearest.best)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "animation: the file has no \"%.200s\"; the nearest is \"%.200s\"",
                       nearest.wanted, nearest.best);
    return pt_fail(err, PT_E_INVALID_PARAMS, "animation: the file has %u, which count from 0",
                   model->animation_count);
}

static bool has_moving_keyframes(const pt_object *object) {
    for (const pt_curve *c = NULL; (c = pt_keyframes_next(object->element.keyframes, NULL, c));)
        if (pt_curve_is_motion(PT_OBJECTS, c) && strcmp(c->key, "weights") != 0)
            return true;
    return false;
}

bool pt_decode_object(const pt_editor *editor, const pt_draft *draft, pt_object *object,
                      pt_error *err) {
    pt_document_entry *entry = (pt_document_entry *)pt_entry_of(object);
    const cJSON *json = entry->json;
    object->parent = pt_json_string(json, "parent", NULL);
    object->material = pt_json_string(json, "material", NULL);
    object->id = (uint32_t)pt_json_number(json, "id", PT_NO_INDEX);
    object->category = (uint32_t)pt_json_number(json, "category", PT_NO_INDEX);
    object->visible = pt_json_bool(json, "visible", true);
    object->visibility = pt_decode_visibility(json);
    object->use = draft->use;
    object->variant = object->animation = PT_NO_INDEX;
    if (object->use) {
        object->loop = pt_json_bool(json, "loop", false);
        object->light_scale = pt_json_number(json, "light_scale", 1);
        if (!find_variant(json, object->use->model, &object->variant, err))
            return false;
    }
    if ((object->use && !find_animation(json, object->use->model, &object->animation, err)) ||
        !pt_decode_shape(editor, draft, object, err) ||
        !pt_decode_fitting(editor, draft, object, err) || !decode_weights(entry, object, err) ||
        !decode_trs(json, &object->trs, err))
        return pt_fail_in(err, "objects.%s", json->string);
    object->moves = has_moving_keyframes(object);
    object->trs.matrix = pt_object_matrix(object, object->trs.matrix);
    object->local = pt_transform_from_trs(&object->trs);
    return true;
}
