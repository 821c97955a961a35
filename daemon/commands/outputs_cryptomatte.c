/* Gives the numbers in a Cryptomatte pass their ids, and lists the names in a manifest. */
#include "daemon/commands/outputs_exr.h"

#include <stdio.h>
#include <stdlib.h>

/* The key of an object or a material; NULL for an object that has nothing to show. */
static const char *name_of(const pt_graph *graph, bool is_object, uint32_t number) {
    if (is_object)
        return graph->objects[number].geometry ? graph->objects[number].object->element.key : NULL;
    return number ? graph->materials[number].material->element.key : "(default)";
}

static bool list_names(const pt_graph *graph, bool is_object, uint32_t *ids, uint32_t count,
                       pt_buffer *manifest, pt_error *err) {
    cJSON *json = cJSON_CreateObject();
    for (uint32_t number = 0; number < count; number++) {
        const char *name = name_of(graph, is_object, number);
        if (!name)
            continue;
        ids[number] = pt_cryptomatte_id(name);
        char hex[9];
        snprintf(hex, sizeof hex, "%08x", ids[number]);
        cJSON_AddStringToObject(json, name, hex);
    }
    pt_json_print(manifest, json);
    bool done = pt_json_check(json, err) && pt_buffer_check(manifest, err);
    cJSON_Delete(json);
    return done;
}

bool pt_cryptomatte_create(pt_cryptomatte *matte, const pt_graph *graph, bool is_object,
                           pt_error *err) {
    matte->name = is_object ? "CryptoObject" : "CryptoMaterial";
    matte->id_count = is_object ? graph->object_count : graph->material_count;
    matte->ids = pt_alloc(matte->id_count, sizeof *matte->ids, err);
    return matte->ids &&
           list_names(graph, is_object, matte->ids, matte->id_count, &matte->manifest, err);
}

void pt_cryptomatte_free(pt_cryptomatte *matte) {
    free(matte->ids);
    pt_buffer_free(&matte->manifest);
}
