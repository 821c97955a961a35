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

static void fill_layer(const uint32_t *ranks, size_t pixels, const uint32_t *ids, uint32_t count,
                       uint32_t *layer) {
    for (size_t pixel = 0; pixel < pixels; pixel++, ranks += (size_t)2 * PT_CRYPTOMATTE_RANKS) {
        for (size_t word = 0; word < 4; word += 2) {
            *layer++ = ranks[word] < count ? ids[ranks[word]] : 0;
            *layer++ = ranks[word + 1];
        }
    }
}

bool pt_cryptomatte_create(pt_cryptomatte *matte, const pt_graph *graph,
                           const pt_resolved_image *image, pt_error *err) {
    bool is_object = image->pass == PT_PASS_CRYPTOMATTE_OBJECT;
    uint32_t count = is_object ? graph->object_count : graph->material_count;
    size_t pixels = (size_t)image->how.region.width * image->how.region.height;
    matte->name = is_object ? "CryptoObject" : "CryptoMaterial";
    uint32_t *ids = pt_alloc(count + 1, sizeof *ids, err);
    bool done = ids && list_names(graph, is_object, ids, count, &matte->manifest, err);
    for (size_t i = 0; done && i < PT_CRYPTOMATTE_LAYERS; i++) {
        matte->layers[i] = pt_alloc(pixels, 4 * sizeof(uint32_t), err);
        done = matte->layers[i] != NULL;
        if (done)
            fill_layer((const uint32_t *)image->pixels + 4 * i, pixels, ids, count,
                       matte->layers[i]);
    }
    free(ids);
    return done;
}

void pt_cryptomatte_free(pt_cryptomatte *matte) {
    for (size_t i = 0; i < PT_CRYPTOMATTE_LAYERS; i++)
        free(matte->layers[i]);
    pt_buffer_free(&matte->manifest);
}
