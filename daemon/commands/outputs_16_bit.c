/* Depth and ids as the 16-bit values of a grey PNG. What does not fit is reported, since a value
 * that wrapped around or saturated would pass for a true one. */
#include "daemon/commands/outputs.h"

#include <stdio.h>
#include <stdlib.h>

static void quantize_depths(const pt_output *output, const float *depths, size_t count,
                            uint16_t *values, cJSON *warnings) {
    size_t lost = 0;
    float nearest = INFINITY, furthest = 0;
    for (size_t i = 0; i < count; i++) {
        if (depths[i] == 0)
            continue;
        double steps = depths[i] * output->depth_scale + 0.5;
        if (steps >= 1 && steps < UINT16_MAX + 1) {
            values[i] = (uint16_t)steps;
        } else {
            lost++;
            nearest = fminf(nearest, depths[i]);
            furthest = fmaxf(furthest, depths[i]);
        }
    }
    if (!lost)
        return;
    char text[256];
    snprintf(text, sizeof text,
             "depth_scale: %zu pixels with depths from %g to %g are written as 0, since 16 bits at "
             "this scale hold only %g to %g",
             lost, nearest, furthest, 1 / output->depth_scale, UINT16_MAX / output->depth_scale);
    pt_json_push(warnings, cJSON_CreateString(text));
}

/* The key of the first object or material that has this value in the pass. */
static const char *key_with_id(const pt_graph *graph, pt_pass pass, uint32_t id) {
    for (uint32_t i = 0; pass == PT_PASS_MATERIAL_ID && i < graph->material_count; i++)
        if (graph->materials[i].id == id)
            return graph->materials[i].material->element.key;
    for (uint32_t i = 0; pass != PT_PASS_MATERIAL_ID && i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[graph->order[i]];
        if ((pass == PT_PASS_OBJECT_ID ? object->id : object->category) == id)
            return object->object->element.key;
    }
    return NULL;
}

static bool refuse_id(const pt_frame *frame, pt_pass pass, uint32_t id, pt_error *err) {
    const char *key = key_with_id(frame->scene->scene->graph, pass, id);
    if (!key)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "bit_depth: objects that name no material have the material_id %u, which "
                       "does not fit 16 bits; give them a material with an `id` up to 65535",
                       id);
    return pt_fail(err, PT_E_INVALID_PARAMS,
                   "bit_depth: \"%.200s\" has the %s %u, which does not fit 16 bits; set its `%s` "
                   "to at most 65535, or leave out bit_depth for a PNG of 24-bit ids",
                   key, pt_pass_names[pass], id, pass == PT_PASS_CATEGORY_ID ? "category" : "id");
}

uint16_t *pt_output_quantize(const pt_output *output, const pt_frame *frame, cJSON *warnings,
                             pt_error *err) {
    const pt_resolved_image *image = &frame->images[output->first_picture];
    size_t count = (size_t)image->how.region.width * image->how.region.height;
    uint16_t *values = pt_alloc(count, sizeof *values, err);
    if (values && image->how.pass == PT_PASS_DEPTH) {
        quantize_depths(output, image->pixels, count, values, warnings);
        return values;
    }
    const uint32_t *ids = image->pixels;
    for (size_t i = 0; values && i < count; i++) {
        if (ids[i] > UINT16_MAX) {
            refuse_id(frame, (pt_pass)image->how.pass, ids[i], err);
            free(values);
            return NULL;
        }
        values[i] = (uint16_t)ids[i];
    }
    return values;
}
