/* What a client is told of a scene that it has loaded or edited. */
#include "daemon/commands/result.h"

static cJSON *begin_result(const pt_named_scene *named) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "scene", named->entry.name);
    cJSON_AddStringToObject(result, "hash", named->shared->scene->hash);
    return result;
}

/* For each object whose file offers a choice, the names to choose from. */
static cJSON *describe_choices(const pt_graph *graph) {
    cJSON *files = cJSON_CreateObject();
    for (uint32_t i = 0; i < graph->use_count; i++) {
        const pt_model_use *use = graph->uses[i].use;
        if (!use->model->animation_count && !use->model->variants->child)
            continue;
        cJSON *file = cJSON_AddObjectToObject(files, use->key),
              *animations = cJSON_AddArrayToObject(file, "animations");
        for (uint32_t k = 0; k < use->model->animation_count; k++)
            pt_json_push(animations, cJSON_CreateString(use->model->animations[k].name));
        pt_json_add(file, "variants", cJSON_Duplicate(use->model->variants, true));
    }
    return files;
}

static cJSON *describe_unresolved(const pt_document *document) {
    cJSON *list = cJSON_CreateArray();
    const pt_model *file = NULL;
    for (uint32_t i = 0; (file = pt_document_attempt(document, i)); i++) {
        const cJSON *reference = NULL;
        cJSON_ArrayForEach (reference, file->unresolved)
            pt_json_push(list, cJSON_Duplicate(reference, true));
    }
    return list;
}

cJSON *pt_result_for_load(const pt_named_scene *named, const cJSON *warnings) {
    const pt_scene *scene = named->shared->scene;
    cJSON *result = begin_result(named);
    cJSON_AddNumberToObject(result, "triangles", (double)scene->device->triangles);
    cJSON_AddNumberToObject(result, "skipped_triangles",
                            (double)(scene->device->degenerate + scene->device->not_finite));
    cJSON *bounds = cJSON_AddObjectToObject(result, "bounds");
    const pt_vec3 low = scene->bounds.low, high = scene->bounds.high;
    pt_json_add(bounds, "min", pt_json_from_floats((const float[]){low.x, low.y, low.z}, 3));
    pt_json_add(bounds, "max", pt_json_from_floats((const float[]){high.x, high.y, high.z}, 3));
    cJSON_AddNumberToObject(result, "memory_bytes", (double)scene->memory_bytes);
    cJSON *cameras = cJSON_AddArrayToObject(result, "cameras");
    for (uint32_t i = 0; i < PT_ITEM_COUNT(scene->cameras, pt_named_camera); i++)
        pt_json_push(cameras, cJSON_CreateString(PT_ITEMS(scene->cameras, pt_named_camera)[i].key));
    cJSON_AddNumberToObject(result, "duration", scene->graph->timeline.duration);
    pt_json_add(result, "choices", describe_choices(scene->graph));
    pt_json_add(result, "unresolved", describe_unresolved(scene->document));
    pt_json_add(result, "warnings", cJSON_Duplicate(warnings, true));
    return result;
}
