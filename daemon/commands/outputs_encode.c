/* Encodes the files of a frame, with the request that would render them again as their metadata,
 * and builds the reply that carries them. Runs on the codec pool. */
#include "daemon/commands/outputs.h"

#include "daemon/checkpoint/checkpoint.h"
#include "daemon/commands/labels.h"
#include "daemon/commands/outputs_exr.h"
#include "daemon/commands/result.h"

#include <stdio.h>
#include <stdlib.h>

static bool has_names(pt_pass pass) {
    return pass == PT_PASS_OBJECT_ID || pass == PT_PASS_MATERIAL_ID;
}

/* For an id pass: the key of each object or material whose id the picture shows, by id. */
static cJSON *names_in(const pt_frame *frame, const pt_resolved_image *picture, pt_error *err) {
    uint8_t *shown = pt_alloc((1 << 24) / 8, 1, err); /* A bit for each 24-bit id. */
    if (!shown)
        return NULL;
    for (size_t i = 0; i < (size_t)picture->how.region.width * picture->how.region.height; i++) {
        const uint8_t *rgb = (const uint8_t *)picture->pixels + 3 * i;
        uint32_t id = picture->how.as_bytes ? (uint32_t)rgb[0] << 16 | rgb[1] << 8 | rgb[2]
                                            : ((const uint32_t *)picture->pixels)[i];
        shown[id / 8] |= (uint8_t)(1 << id % 8);
    }
    const pt_graph *graph = frame->scene->scene->graph;
    const pt_graph_material *materials = graph->materials;
    bool objects = picture->how.pass == PT_PASS_OBJECT_ID;
    cJSON *names = cJSON_CreateObject();
    for (uint32_t i = 0; i < (objects ? graph->object_count : graph->material_count); i++) {
        /* Parents come first, so an id that descendants inherit is named for the ancestor. */
        const pt_graph_object *object = objects ? &graph->objects[graph->order[i]] : NULL;
        uint32_t id = object ? object->id : materials[i].id;
        const char *key = object ? object->object->element.key : materials[i].material->element.key;
        char number[16];
        snprintf(number, sizeof number, "%u", id);
        if (id && shown[id / 8] >> id % 8 & 1)
            cJSON_AddStringToObject(names, number, key ? key : "");
        shown[id / 8] &= (uint8_t) ~(1 << id % 8);
    }
    free(shown);
    return names;
}

/* The parameters with which `render` makes this picture again. */
static cJSON *request_for(const pt_frame *frame) {
    pt_settings settings = frame->settings;
    settings.spp = frame->spp;
    settings.time_limit = settings.priority = 0;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "if_hash", frame->scene->scene->hash);
    pt_json_add(json, "camera", pt_result_for_camera(frame));
    pt_settings_to_json(&settings, json);
    return json;
}

/* Adds to the metadata's `request` the keys without which the file's values cannot be understood.
 */
static void describe_values(const pt_output *output, const pt_frame *frame, cJSON *request) {
    if (frame->images[output->first_picture].how.is_acescg)
        cJSON_AddStringToObject(request, "color_space", "acescg");
    if (output->has_16_bits)
        cJSON_AddNumberToObject(request, "bit_depth", 16);
    if (output->has_16_bits && output->passes == 1 << PT_PASS_DEPTH)
        cJSON_AddNumberToObject(request, "depth_scale", output->depth_scale);
}

static bool encode_layers(const pt_output *output, const pt_frame *frame, pt_image *layers,
                          cJSON *warnings, pt_buffer *file, pt_error *err) {
    if (output->format == PT_FORMAT_EXR)
        return pt_output_encode_exr(output, frame, layers, file, err);
    uint16_t *quantized = NULL;
    if (pt_output_is_quantized(output)) {
        layers->pixels = quantized = pt_output_quantize(output, frame, warnings, err);
        if (!quantized)
            return false;
    }
    bool done = pt_image_encode(layers, output->format, output->quality, file, err);
    free(quantized);
    return done;
}

/* Encodes one file, and adds its `aov`, `denoiser` and `names` to `about`, its part of the reply.
 */
static bool encode_picture(const pt_output *output, const pt_frame *frame, cJSON *about,
                           cJSON *warnings, pt_buffer *file, pt_error *err) {
    enum { HALF_IS_ENOUGH = PT_PASSES_OF_COLORS | 1 << PT_PASS_NORMAL | 1 << PT_PASS_ALPHA };
    uint32_t count = output->picture_count;
    pt_image layers[PT_MAX_OUTPUT_SPECS];
    cJSON *request = request_for(frame), *aov = cJSON_CreateArray(), *names = cJSON_CreateObject();
    for (uint32_t i = 0; i < count; i++) {
        const pt_resolved_image *picture = &frame->images[output->first_picture + i];
        const pt_resolve_params *how = &picture->how;
        pt_pass pass = picture->pass;
        layers[i] = (pt_image){.pixels = picture->pixels,
                               .width = how->region.width,
                               .height = how->region.height,
                               .channels = how->channels,
                               .integers = !how->as_bytes && (PT_PASSES_OF_IDS >> pass & 1 ||
                                                              pass == PT_PASS_SAMPLE_COUNT),
                               .has_16_bits = output->has_16_bits,
                               .is_data = !(PT_PASSES_OF_COLORS >> pass & 1),
                               .half = output->half && HALF_IS_ENOUGH >> pass & 1};
        if (picture->denoiser && !pt_json_get(about, "denoiser")) {
            cJSON_AddStringToObject(about, "denoiser", pt_denoiser_names[picture->denoiser]);
            cJSON_AddStringToObject(about, "denoiser_device", picture->denoiser_backend);
            cJSON_AddStringToObject(request, "denoise", pt_denoiser_names[picture->denoiser]);
        }
        char name[PT_PASS_NAME_SIZE];
        pt_json_push(aov, cJSON_CreateString(pt_frame_pass_name(frame, picture, name)));
        if (has_names(pass))
            pt_json_add(names, pt_pass_names[pass], names_in(frame, picture, err));
    }
    describe_values(output, frame, request);
    bool done = pt_json_check(request, err) && pt_json_check(aov, err) && pt_json_check(names, err);
    const cJSON *shown = done && count == 1 ? aov->child : aov;
    pt_json_add(about, "aov", cJSON_Duplicate(shown, true));
    pt_json_add(request, "aov", cJSON_Duplicate(shown, true));
    if (names && names->child)
        pt_json_add(about, "names", cJSON_Duplicate(count == 1 ? names->child : names, true));
    pt_buffer text = {0};
    pt_json_print(&text, request);
    layers->settings = text.data;
    done = done && pt_buffer_check(&text, err);
    if (done)
        done = encode_layers(output, frame, layers, warnings, file, err);
    pt_buffer_free(&text);
    cJSON_Delete(request);
    cJSON_Delete(aov);
    cJSON_Delete(names);
    return done;
}

/* Adds `data` as ready JSON text, so that the loop thread copies it and need not escape it. */
static bool add_base64(cJSON *about, const pt_buffer *file, pt_error *err) {
    pt_buffer text = {0};
    pt_buffer_puts(&text, "\"");
    bool done = pt_base64_encode(file, &text, err);
    pt_buffer_puts(&text, "\"");
    cJSON *data =
        done && pt_buffer_check(&text, err) ? cJSON_AddRawToObject(about, "data", text.data) : NULL;
    pt_buffer_free(&text);
    return data || pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for the reply");
}

/* Puts an encoded file where its encoding has it: in `about`, or in the attachment. */
static bool attach(const pt_outputs *outputs, pt_buffer *file, cJSON *about, pt_reply *reply,
                   pt_error *err) {
    if (outputs->how == PT_ATTACH_BASE64)
        return outputs->listed ? add_base64(about, file, err)
                               : pt_base64_encode(file, &reply->attachment, err);
    if (outputs->listed)
        cJSON_AddNumberToObject(about, "bytes", (double)file->size);
    if (reply->attachment.data) {
        pt_buffer_append(&reply->attachment, file->data, file->size);
    } else {
        reply->attachment = *file;
        *file = (pt_buffer){0};
    }
    return pt_buffer_check(&reply->attachment, err);
}

static cJSON *describe_frame(const pt_frame *frame) {
    cJSON *json = cJSON_CreateObject();
    pt_rectangle size = pt_frame_size(frame);
    cJSON_AddNumberToObject(json, "width", size.width);
    cJSON_AddNumberToObject(json, "height", size.height);
    cJSON_AddNumberToObject(json, "spp", frame->spp);
    pt_result_add_versions(json, frame->epoch, frame->revision);
    cJSON_AddBoolToObject(json, "done", frame->done);
    cJSON_AddBoolToObject(json, "exact", !frame->provenance.mixed);
    pt_result_add_camera(json, frame, size.width, size.height);
    cJSON_AddStringToObject(json, "hash", frame->scene->scene->hash);
    cJSON_AddNumberToObject(json, "seconds", frame->seconds);
    cJSON_AddNumberToObject(json, "rays", (double)frame->rays);
    return json;
}

static bool encode_output(const pt_outputs *outputs, const pt_output *output, const pt_frame *frame,
                          cJSON *about, pt_reply *reply, pt_error *err) {
    pt_buffer file = {0};
    cJSON_AddStringToObject(about, "format", pt_format_names[output->format]);
    bool done = output->format == PT_FORMAT_FILM
                    ? pt_checkpoint_encode(frame, NULL, &file, err)
                    : encode_picture(output, frame, about, pt_json_get(reply->result, "warnings"),
                                     &file, err);
    if (done)
        done = attach(outputs, &file, about, reply, err);
    pt_buffer_free(&file);
    return done;
}

bool pt_outputs_encode(const pt_outputs *outputs, const pt_frame *frame, pt_reply *reply,
                       pt_error *err) {
    bool files_are_in_list = outputs->listed && outputs->how == PT_ATTACH_BASE64;
    *reply = (pt_reply){.result = describe_frame(frame),
                        .how = files_are_in_list ? PT_ATTACH_NOTHING : outputs->how};
    cJSON *list = outputs->listed ? cJSON_AddArrayToObject(reply->result, "outputs") : NULL;
    const cJSON *warnings = cJSON_AddArrayToObject(reply->result, "warnings");
    bool done = pt_labels_describe(frame, reply->result, err);
    for (uint32_t i = 0; done && i < outputs->count; i++) {
        cJSON *about = outputs->listed ? cJSON_CreateObject() : reply->result;
        done = encode_output(outputs, &outputs->files[i], frame, about, reply, err);
        if (outputs->listed)
            pt_json_push(list, about);
    }
    if (outputs->how == PT_ATTACH_BINARY)
        cJSON_AddNumberToObject(reply->result, "bytes", (double)reply->attachment.size);
    done = done && pt_json_check(reply->result, err);
    const char *warning = cJSON_GetStringValue(cJSON_GetArrayItem(warnings, 0));
    if (done && warning && outputs->how == PT_ATTACH_RAW)
        done = pt_fail(err, PT_E_INVALID_PARAMS, "%s; the encoding \"raw\" cannot warn of that",
                       warning);
    if (done && !warning)
        cJSON_DeleteItemFromObjectCaseSensitive(reply->result, "warnings");
    if (!done)
        pt_reply_free(reply);
    return done;
}
