/* A document's graph at a time. The entries with keyframes are patched with their values at that
 * time, so a new time costs what the same edit would, and every key follows without code of its
 * own. What moves is left to the pose, which needs it at each motion step. */
#include "daemon/scene/json/editor.h"

#include "daemon/scene/json/keyframes.h"

/* A model's texture is not in the document, so keyframes for its placement need a copy of it. */
static bool add_model_textures(const pt_element *element, const cJSON *values, cJSON *json) {
    const cJSON *maps =
        pt_json_get(pt_model_use_item(element->origin, PT_MATERIALS, element->index), "maps");
    for (const cJSON *value = values->child; value; value = value->next) {
        const cJSON *map = pt_json_get(maps, value->string);
        if (map && !pt_json_get(json, value->string) &&
            !pt_json_add(json, value->string, cJSON_Duplicate(map, true)))
            return false;
    }
    return true;
}

static bool draft_at_time(pt_editor *editor, const pt_keyed_element *keyed, double time,
                          pt_error *err) {
    static const cJSON no_keyframes = {.type = cJSON_NULL, .string = "keyframes"};
    const pt_element *element = keyed->element;
    pt_draft *draft = pt_editor_draft_from_base(
        editor, keyed->table, element->key,
        &(cJSON){.type = cJSON_Object, .child = (cJSON *)&no_keyframes}, err);
    cJSON *values = draft ? pt_keyframes_at(element->keyframes, keyed->playback, time, err) : NULL;
    if (!values)
        return false;
    for (const pt_curve *c = NULL; (c = pt_keyframes_next(element->keyframes, keyed->playback, c));)
        if (pt_curve_is_motion(keyed->table, c))
            cJSON_DeleteItemFromObjectCaseSensitive(values, c->key);
    if (keyed->table == PT_OBJECTS)
        draft->use = pt_retain(((const pt_object *)element)->use);
    cJSON *json =
        keyed->table == PT_TOP_LEVEL ? pt_json_get(draft->json, "environment") : draft->json;
    bool has_model_textures = keyed->table == PT_MATERIALS && element->origin;
    bool done = (!has_model_textures || add_model_textures(element, values, json)) &&
                pt_json_merge_patch(json, values);
    cJSON_Delete(values);
    return done || pt_no_room_for_document(err);
}

pt_graph *pt_document_graph_at(const pt_document *document, pt_cache *cache, double time,
                               pt_error *err) {
    const pt_graph *rest = document->graph;
    pt_editor editor = {.params = &(pt_document_params){.cache = cache},
                        .base = document,
                        .is_timed = true,
                        .z_up = rest->globals->z_up};
    bool drafted = true;
    for (uint32_t i = 0; drafted && i < PT_ITEM_COUNT(rest->keyed, pt_keyed_element); i++)
        drafted = draft_at_time(&editor, &PT_ITEMS(rest->keyed, pt_keyed_element)[i], time, err);
    pt_graph *graph = drafted ? pt_editor_make_graph(&editor, err) : NULL;
    pt_editor_free(&editor);
    return graph;
}
