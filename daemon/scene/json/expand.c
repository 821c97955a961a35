/* Writes each node, material and light of a model into the document, under keys that users store.
 *
 * A key is the file object's prefix and the thing's name. Without a name it is "node", "material",
 * "light" or "camera" and its index in the file. Where that is taken, "#2", "#3" and so on is
 * added; a real name's first use always goes unchanged. These rules may never change. */
#include "daemon/scene/json/editor.h"

#include "daemon/import/options.h"
#include "daemon/scene/json/keyframes.h"

#include <inttypes.h>
#include <stdlib.h>

/* `taken` maps each key in use to the next suffix to try after it. */
static const char *free_key(pt_map *taken, const char *wanted, pt_arena *arena, pt_error *err) {
    const char *key = wanted;
    uint32_t suffix = pt_map_get(taken, wanted);
    while (key && pt_map_get(taken, key) != PT_MAP_MISSING)
        key = pt_arena_printf(arena, err, "%s#%u", wanted, suffix++);
    return key && pt_map_put(taken, wanted, suffix, err) && pt_map_put(taken, key, 2, err) ? key
                                                                                           : NULL;
}

/* Makes a key for each item of the list. No item gets the key `reserved`. */
static const char **make_keys(const cJSON *list, const char *prefix, const char *noun,
                              const char *reserved, pt_arena *arena, pt_error *err) {
    const char **keys = pt_arena_alloc(arena, (size_t)cJSON_GetArraySize(list), sizeof *keys, err);
    pt_map taken = {0};
    bool done = keys && (!reserved || pt_map_put(&taken, reserved, 2, err));
    for (int pass = 0; pass < 2; pass++) {
        size_t i = 0;
        for (const cJSON *item = list->child; item && done; item = item->next, i++) {
            const char *name = pt_json_string(item, "name", "");
            if (keys[i] || (pass == 0 && !*name))
                continue;
            const char *wanted = *name ? pt_arena_printf(arena, err, "%s%s", prefix, name)
                                       : pt_arena_printf(arena, err, "%s%s%zu", prefix, noun, i);
            if (wanted && pass == 0 && pt_map_get(&taken, wanted) != PT_MAP_MISSING)
                continue;
            done = wanted && (keys[i] = free_key(&taken, wanted, arena, err));
        }
    }
    pt_map_free(&taken);
    return done ? keys : NULL;
}

/* The kinds of entry that a model brings: PT_OBJECTS, PT_MATERIALS, PT_LIGHTS and PT_MEDIA. */
enum { MODEL_KINDS = PT_MEDIA + 1 };

typedef struct {
    pt_model_use use;
    const pt_file *file;
    const char **keys[MODEL_KINDS];
    const cJSON **items[MODEL_KINDS]; /* NULL for a node outside the file's scene. */
    uint32_t counts[MODEL_KINDS];
    pt_arena arena;
} expansion;

const cJSON *pt_model_use_item(const pt_model_use *use, int kind, uint32_t index) {
    return ((const expansion *)use)->items[kind][index];
}

static bool list_items(expansion *e, int kind, const cJSON *list, const char *prefix,
                       pt_error *err) {
    static const char *const nouns[] = {[PT_OBJECTS] = "node",
                                        [PT_MATERIALS] = "material",
                                        [PT_LIGHTS] = "light",
                                        [PT_MEDIA] = "medium"};
    e->keys[kind] = make_keys(list, prefix, nouns[kind], kind == PT_OBJECTS ? e->use.key : NULL,
                              &e->arena, err);
    e->items[kind] =
        pt_arena_alloc(&e->arena, (size_t)cJSON_GetArraySize(list), sizeof(void *), err);
    if (!e->keys[kind] || !e->items[kind])
        return false;
    for (const cJSON *item = list->child; item; item = item->next)
        e->items[kind][e->counts[kind]++] =
            kind == PT_OBJECTS && pt_json_bool(item, "unused", false) ? NULL : item;
    return true;
}

static bool decode_camera_keyframes(const pt_model *model, const cJSON *item,
                                    pt_model_camera *camera, pt_error *err) {
    pt_keyframes_source source = {.definition = "camera",
                                  .of_model = pt_json_get(item, "keyframes"),
                                  .animation_count = model->animation_count};
    if (!source.of_model)
        return true;
    camera->keyframes = pt_keyframes_decode(&source, err);
    return camera->keyframes || pt_fail_in(err, "the camera \"%.200s\"", camera->key);
}

static bool list_cameras(expansion *e, const char *prefix, pt_error *err) {
    pt_model_use *use = &e->use;
    const cJSON *list = use->model->cameras;
    const char **keys = make_keys(list, prefix, "camera", NULL, &e->arena, err);
    use->cameras =
        pt_arena_alloc(&e->arena, (size_t)cJSON_GetArraySize(list), sizeof *use->cameras, err);
    if (!keys || !use->cameras)
        return false;
    for (const cJSON *item = list->child; item; item = item->next) {
        pt_model_camera *camera = &use->cameras[use->camera_count++];
        *camera = (pt_model_camera){.key = *keys++,
                                    .node = (uint32_t)pt_json_number(item, "node", 0),
                                    .fov = pt_json_number(item, "fov", 0),
                                    .half_height = pt_json_number(item, "half_height", 0),
                                    .half_width = pt_json_number(item, "half_width", 0),
                                    .near = pt_json_number(item, "near", 0),
                                    .far = pt_json_number(item, "far", 0),
                                    .aperture = pt_json_number(item, "aperture", 0),
                                    .focus_distance = pt_json_number(item, "focus_distance", 0),
                                    .min_aspect = pt_json_number(item, "min_aspect", 0)};
        pt_json_doubles(pt_json_get(item, "shift"), camera->shift, 2);
        if (!decode_camera_keyframes(use->model, item, camera, err))
            return false;
    }
    return true;
}

static void extend_animations(const pt_model *model, const cJSON *items, double *ends) {
    for (const cJSON *item = items->child; item; item = item->next) {
        const cJSON *list = pt_json_get(item, "keyframes"), *keyframes = NULL;
        cJSON_ArrayForEach (keyframes, list) {
            double animation = pt_json_number(keyframes, "animation", -1);
            const cJSON *times = pt_json_get(keyframes, "time");
            const cJSON *last = cJSON_GetArrayItem(times, cJSON_GetArraySize(times) - 1);
            if (last && animation >= 0 && animation < model->animation_count)
                ends[(size_t)animation] = fmax(ends[(size_t)animation], last->valuedouble);
        }
    }
}

static bool measure_animations(expansion *e, pt_error *err) {
    const pt_model *model = e->use.model;
    double *ends = pt_arena_alloc(&e->arena, model->animation_count, sizeof *ends, err);
    e->use.animation_ends = ends;
    if (!ends || !model->animation_count)
        return ends != NULL;
    for (uint32_t i = 0; i < model->animation_count; i++) {
        const pt_animation *animation = &model->animations[i];
        for (const pt_channel *c = animation->channels;
             c < animation->channels + animation->channel_count; c++)
            ends[i] = fmax(ends[i], c->times[c->key_count - 1]);
    }
    const cJSON *lists[] = {model->nodes, model->materials, model->lights, model->cameras};
    for (size_t i = 0; i < PT_COUNT(lists); i++)
        extend_animations(model, lists[i], ends);
    return true;
}

static bool describe_use(expansion *e, const cJSON *owner, pt_error *err) {
    pt_model_use *use = &e->use;
    const pt_model *model = use->model;
    const char *prefix = pt_json_string(owner, "prefix", NULL);
    use->key = pt_arena_printf(&e->arena, err, "%s", owner->string);
    if (!prefix) /* A prim's path starts with a slash of its own. */
        prefix = pt_arena_printf(&e->arena, err, "%s%s", owner->string, model->is_stage ? "" : "/");
    if (!use->key || !prefix || !list_items(e, PT_OBJECTS, model->nodes, prefix, err) ||
        !list_items(e, PT_MATERIALS, model->materials, prefix, err) ||
        !list_items(e, PT_LIGHTS, model->lights, prefix, err) ||
        !list_items(e, PT_MEDIA, model->media, prefix, err) || !list_cameras(e, prefix, err) ||
        !measure_animations(e, err))
        return false;
    use->node_keys = e->keys[PT_OBJECTS];
    use->material_count = e->counts[PT_MATERIALS];
    use->node_ranks = pt_arena_alloc(&e->arena, e->counts[PT_OBJECTS], sizeof(uint32_t), err);
    for (uint32_t i = 0; use->node_ranks && i < e->counts[PT_OBJECTS]; i++)
        use->node_ranks[i] = e->items[PT_OBJECTS][i] ? use->object_count++ : PT_NO_INDEX;
    return use->node_ranks != NULL;
}

static void destroy_use(pt_counted *counted) {
    expansion *e = (expansion *)counted;
    for (uint32_t i = 0; i < e->use.camera_count; i++)
        pt_release(e->use.cameras[i].keyframes);
    pt_release(e->file);
    pt_arena_free(&e->arena);
    free(e);
}

bool pt_editor_drop_use(pt_editor *editor, const pt_model_use *use, pt_error *err) {
    const expansion *e = (const expansion *)use;
    for (int kind = 0; kind < MODEL_KINDS; kind++) {
        for (uint32_t i = 0; i < e->counts[kind]; i++) {
            if (!e->items[kind][i])
                continue;
            pt_draft *draft = pt_editor_draft(editor, kind, e->keys[kind][i], err);
            if (!draft)
                return false;
            cJSON_Delete(draft->json);
            *draft = (pt_draft){.key = e->keys[kind][i]};
        }
    }
    return pt_map_put(&editor->dropped_uses, use->key, 0, err);
}

/* Makes the drafts of a new use's keys the use's own. What the document says of them stays. */
static bool claim_keys(pt_editor *editor, const expansion *e, pt_error *err) {
    for (int kind = 0; kind < MODEL_KINDS; kind++) {
        for (uint32_t i = 0; i < e->counts[kind]; i++) {
            if (!e->items[kind][i])
                continue;
            pt_draft *draft = pt_editor_draft(editor, kind, e->keys[kind][i], err);
            if (!draft)
                return false;
            if (draft->origin)
                return pt_fail(err, PT_E_INVALID_PARAMS,
                               "two files give the key \"%.200s\"; give one of them another prefix",
                               draft->key);
            draft->origin = &e->use;
            draft->index = i;
        }
    }
    if (!e->counts[PT_MEDIA])
        return true;
    /* A document has the table of media only if it needs one. */
    pt_draft *top = pt_editor_draft(editor, PT_TOP_LEVEL, NULL, err);
    return top && (pt_json_get(top->json, "media") || cJSON_AddObjectToObject(top->json, "media") ||
                   pt_no_room_for_document(err));
}

/* Leaves *file NULL for an object that has none. */
static bool find_model_file(const pt_editor *editor, const pt_draft *draft, const pt_file **file,
                            pt_error *err) {
    if (!pt_json_string(draft->json, "file", NULL))
        return true;
    pt_buffer path = {0};
    pt_print_model_path(draft->json, &path);
    *file = pt_editor_file(editor, pt_buffer_text(&path), PT_ROLE_MODEL);
    bool done = pt_buffer_check(&path, err);
    pt_buffer_free(&path);
    return done;
}

bool pt_check_object_count(uint64_t count, const pt_import_policy *policy, pt_error *err) {
    return count <= policy->max_objects ||
           pt_fail(err, PT_E_LIMIT,
                   "the scene has more than max_objects (%" PRIu64
                   ") objects, counting each node of each use of a file",
                   policy->max_objects);
}

/* Lets objects keep the uses that they had, and checks the size of the new ones before any is
 * expanded, since a short document can name a large model many times. */
static bool keep_uses(pt_editor *editor, pt_error *err) {
    uint64_t new_objects = 0;
    for (uint32_t i = 0; i < pt_draft_count(editor, PT_OBJECTS); i++) {
        pt_draft *draft = pt_draft_at(editor, PT_OBJECTS, i);
        const pt_model_use *had = draft->old ? ((const pt_object *)draft->old)->use : NULL;
        if (had && pt_map_get(&editor->dropped_uses, had->key) == PT_MAP_MISSING) {
            draft->use = pt_retain(had);
            continue;
        }
        const pt_file *file = NULL;
        if (!find_model_file(editor, draft, &file, err))
            return false;
        new_objects += file ? 1 + (uint64_t)cJSON_GetArraySize(file->model->nodes) : 0;
        if (file && !pt_check_object_count(new_objects, editor->params->policy, err))
            return false;
    }
    return true;
}

static bool add_uses(pt_editor *editor, pt_error *err) {
    for (uint32_t i = 0, count = pt_draft_count(editor, PT_OBJECTS); i < count; i++) {
        pt_draft *owner = pt_draft_at(editor, PT_OBJECTS, i);
        const pt_file *file = NULL;
        if (!owner->use && !find_model_file(editor, owner, &file, err))
            return false;
        if (!file)
            continue;
        expansion *e = pt_alloc(1, sizeof *e, err);
        if (!e)
            return false;
        pt_counted_init(&e->use.counted, destroy_use);
        e->file = pt_retain(file);
        e->use.model = file->model;
        owner->use = &e->use;
        if (!describe_use(e, owner->json, err) || !claim_keys(editor, e, err))
            return false;
    }
    return true;
}

/* A model links a light to nodes by their indices, and a document by their keys. */
static bool fill_light_links(pt_draft *draft, const cJSON *item) {
    const char *name = pt_json_get(item, "include") ? "include" : "exclude";
    const cJSON *nodes = pt_json_get(item, name), *node = NULL;
    if (!nodes || pt_json_get(draft->json, "include") || pt_json_get(draft->json, "exclude"))
        return true;
    cJSON *keys = cJSON_AddArrayToObject(draft->json, name);
    cJSON_ArrayForEach (node, nodes)
        pt_json_push(keys, cJSON_CreateString(draft->origin->node_keys[(size_t)node->valuedouble]));
    return pt_json_check(keys, &(pt_error){0});
}

/* Gives a draft the model's values, and the model's parent, for the keys that it lacks. */
static bool fill_from_model(const pt_editor *editor, pt_draft *draft, int kind) {
    const pt_model_use *use = draft->origin;
    const cJSON *item = pt_model_use_item(use, kind, draft->index);
    /* photond 0.1.0 read neither a node's `visible` nor a light's `range` from a model. Its
     * checkpoints must not gain them, or their later samples would be of another picture. */
    const char *newer = kind == PT_LIGHTS ? "range" : "visible";
    bool stays_out =
        editor->params->is_checkpoint && draft->json && !pt_json_get(draft->json, newer);
    if (!draft->json)
        draft->json = pt_entry_new_json(draft->key);
    int size = cJSON_GetArraySize(draft->json);
    if (!draft->json || !pt_json_fill(draft->json, pt_json_get(item, "values")))
        return false;
    if (kind == PT_LIGHTS && !fill_light_links(draft, item))
        return false;
    if (stays_out)
        cJSON_DeleteItemFromObjectCaseSensitive(draft->json, newer);
    if (kind != PT_MATERIALS && !pt_json_get(draft->json, "parent")) {
        double node = kind != PT_OBJECTS ? pt_json_number(item, "node", 0)
                                         : pt_json_number(item, "parent", -1);
        if (!cJSON_AddStringToObject(draft->json, "parent",
                                     node < 0 ? use->key : use->node_keys[(size_t)node]))
            return false;
    }
    draft->is_checked &= cJSON_GetArraySize(draft->json) == size;
    return true;
}

static bool fill_light_scale(const pt_draft *owner) {
    const pt_model *model = owner->use->model;
    return !model->lights->child || model->light_scale == 1 ||
           pt_json_get(owner->json, "light_scale") ||
           cJSON_AddNumberToObject(owner->json, "light_scale", model->light_scale);
}

bool pt_editor_expand(pt_editor *editor, pt_error *err) {
    if (!keep_uses(editor, err) || !add_uses(editor, err))
        return false;
    for (int kind = 0; kind < MODEL_KINDS; kind++) {
        for (uint32_t i = 0; i < pt_draft_count(editor, kind); i++) {
            pt_draft *draft = pt_draft_at(editor, kind, i);
            if ((draft->origin && !fill_from_model(editor, draft, kind)) ||
                (draft->use && !fill_light_scale(draft)))
                return pt_no_room_for_document(err);
        }
    }
    return true;
}

void pt_warn_of_stray_keys(const pt_graph *graph, pt_warnings *warnings) {
    for (int kind = PT_MATERIALS; graph->use_count && kind >= PT_OBJECTS; kind--) {
        for (uint32_t i = 0; i < graph->tables[kind]->count; i++) {
            const pt_element *element = graph->tables[kind]->elements[i];
            const pt_object *object = kind == PT_OBJECTS ? (const pt_object *)element : NULL;
            if (element->origin || (object && (object->geometry || object->use)))
                continue;
            char key[256] = "";
            size_t length = strcspn(element->key, "/");
            if (!element->key[length] || length >= sizeof key)
                continue;
            const pt_object *owner =
                pt_table_get(graph->tables[PT_OBJECTS], memcpy(key, element->key, length));
            if (owner && owner->use)
                pt_warn(warnings, "%s.%s: the file of \"%s\" has nothing with this key",
                        pt_table_names[kind], element->key, key);
        }
    }
}
