#include "daemon/commands/outputs.h"

#include "daemon/commands/handlers.h"
#include "daemon/scheduler/oidn.h"
#include "protocol/catalog.h"

#include <stdio.h>
#include <stdlib.h>

/* An output's own key, or else the request's. */
static const cJSON *holder_of(const cJSON *json, const cJSON *params, const char *key) {
    return pt_json_get(json, key)     ? json
           : pt_json_get(params, key) ? params
                                      : pt_catalog_defaults("output");
}

static const char *const denoisers[] = {"", "builtin", "oidn", NULL};

static bool read_output(pt_outputs *outputs, const cJSON *json, const cJSON *params,
                        uint32_t passes, pt_error *err) {
    static const char *const encodings[] = {"base64", "binary", "raw", NULL};
    pt_attachment how = PT_ATTACH_BASE64 + pt_json_choice(holder_of(json, params, "encoding"),
                                                          "encoding", encodings, 0);
    const cJSON *aov = holder_of(json, params, "aov");
    pt_output output = {
        (pt_format)pt_json_choice(holder_of(json, params, "format"), "format", pt_format_names, 0),
        (int)pt_json_number(holder_of(json, params, "quality"), "quality", 0),
        pt_json_bool(holder_of(json, params, "half"), "half", false),
        pt_passes_from_json(pt_json_get(aov, "aov")), outputs->wishes.count};
    if (output.format == PT_FORMAT_FILM) { /* It has the layers of every pass that is kept. */
        outputs->wishes.passes |= output.passes;
        outputs->wishes.film = true;
        output.passes = 0;
    }
    if (output.format == PT_FORMAT_EXR && aov != json && aov != params)
        output.passes |= passes;
    if ((!output.passes && output.format != PT_FORMAT_FILM) ||
        (output.format != PT_FORMAT_EXR && pt_count_bits(output.passes) > 1))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "aov: it must be one pass; only an EXR holds several");
    if (output.format == PT_FORMAT_HDR &&
        !(output.passes & (1 << PT_PASS_COLOR | 1 << PT_PASS_ALBEDO | 1 << PT_PASS_VARIANCE)))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "aov: an HDR holds only color, albedo or variance; use npy or exr");
    if (outputs->count && how != outputs->how)
        return pt_fail(err, PT_E_INVALID_PARAMS, "encoding: all outputs must have the same");
    if (outputs->count == PT_MAX_OUTPUTS ||
        output.first_picture + pt_count_bits(output.passes) > PT_MAX_WISHES)
        return pt_fail(err, PT_E_LIMIT, "outputs: there may be at most %d, with %d passes in all",
                       PT_MAX_OUTPUTS, PT_MAX_WISHES);
    const cJSON *cleaning = holder_of(json, params, "denoise");
    pt_denoiser denoiser = pt_json_choice(
        cleaning, "denoise", denoisers,
        pt_json_bool(cleaning, "denoise", false) ? PT_DENOISE_BEST : PT_DENOISE_NONE);
    if (denoiser == PT_DENOISE_OIDN && !pt_oidn_is_installed(err))
        return false;
    for (pt_pass pass = 0; pass < PT_PASS_COUNT; pass++)
        if (output.passes >> pass & 1)
            outputs->wishes.items[outputs->wishes.count++] =
                (pt_wish){pass, pt_format_takes_bytes(output.format),
                          output.format == PT_FORMAT_PNG || output.format == PT_FORMAT_EXR,
                          pass == PT_PASS_COLOR ? denoiser : PT_DENOISE_NONE};
    outputs->wishes.passes |= output.passes;
    outputs->files[outputs->count++] = output;
    outputs->how = how;
    return true;
}

bool pt_outputs_read(pt_outputs *outputs, const pt_call *call, uint32_t passes, pt_error *err) {
    const cJSON *list = pt_json_get(call->params, "outputs"), *json = NULL;
    *outputs = (pt_outputs){.listed = list != NULL};
    cJSON_ArrayForEach (json, list)
        if (!read_output(outputs, json, call->params, passes, err))
            return pt_fail_in(err, "outputs[%u]", outputs->count);
    if (list ? !outputs->count && !pt_fail(err, PT_E_INVALID_PARAMS, "outputs: it is empty")
             : !read_output(outputs, NULL, call->params, passes, err))
        return false;
    if (outputs->how != PT_ATTACH_BASE64 && call->in_batch)
        return pt_fail(err, PT_E_INVALID_PARAMS, "encoding: in a batch it must be \"base64\"");
    if (outputs->how == PT_ATTACH_RAW && outputs->listed)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "encoding: \"raw\" sends one file, not a list of outputs");
    return outputs->how != PT_ATTACH_RAW || !pt_json_bool(call->params, "progress", false) ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "progress: the encoding \"raw\" sends the file alone, with no events");
}

static bool is_id(pt_pass pass) {
    return pass == PT_PASS_OBJECT_ID || pass == PT_PASS_MATERIAL_ID;
}

/* The key of each id that the picture shows. */
static cJSON *names_in(const pt_frame *frame, const pt_developed *picture, pt_error *err) {
    uint8_t *shown = pt_alloc(1 << 21, 1, err);
    if (!shown)
        return NULL;
    for (size_t i = 0; i < (size_t)picture->how.region.width * picture->how.region.height; i++) {
        const uint8_t *rgb = (const uint8_t *)picture->pixels + 3 * i;
        uint32_t id = picture->how.as_bytes ? (uint32_t)rgb[0] << 16 | rgb[1] << 8 | rgb[2]
                                            : ((const uint32_t *)picture->pixels)[i];
        shown[id / 8] |= (uint8_t)(1 << id % 8);
    }
    const pt_source *source = &frame->scene->scene->source;
    const pt_source_material *materials = PT_ITEMS(source->materials, pt_source_material);
    bool objects = picture->how.pass == PT_PASS_OBJECT_ID;
    cJSON *names = cJSON_CreateObject();
    for (uint32_t i = 0; i < (objects ? PT_ITEM_COUNT(source->objects, pt_source_object)
                                      : PT_ITEM_COUNT(source->materials, pt_source_material));
         i++) {
        /* An id that descendants inherit is named for the ancestor. */
        const pt_source_object *object = objects ? pt_object_at(source, source->order[i]) : NULL;
        uint32_t id = object ? object->id : materials[i].id;
        const char *key = object ? object->key : materials[i].key;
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
    cJSON_AddStringToObject(json, "if_hash", frame->scene->scene->source.hash);
    pt_json_add(json, "camera", pt_camera_to_json(&frame->camera));
    pt_settings_to_json(&settings, json);
    return json;
}

static void name_channels(pt_pass pass, bool alone, char names[4][32], pt_image *layer) {
    bool is_vector = pass == PT_PASS_NORMAL || pass == PT_PASS_POSITION || pass == PT_PASS_MOTION;
    const char *letters = pass == PT_PASS_DEPTH  ? "Z"
                          : layer->channels == 1 ? "Y"
                          : is_vector && !alone  ? "XYZ"
                                                 : "RGBA";
    bool plain = alone || pass == PT_PASS_COLOR;
    for (uint32_t i = 0; i < layer->channels; i++) {
        snprintf(names[i], sizeof names[i], "%s%s%c", plain ? "" : pt_pass_names[pass],
                 plain ? "" : ".", letters[i]);
        layer->channel_names[i] = names[i];
    }
}

/* Fills in the rest of `about`, and encodes the file. */
static bool encode_picture(const pt_output *output, const pt_frame *frame, cJSON *about,
                           pt_buffer *file, pt_error *err) {
    enum {
        HALF_IS_ENOUGH =
            1 << PT_PASS_COLOR | 1 << PT_PASS_ALBEDO | 1 << PT_PASS_NORMAL | 1 << PT_PASS_ALPHA
    };
    uint32_t count = pt_count_bits(output->passes);
    pt_image layers[PT_PASS_COUNT];
    char channel_names[PT_PASS_COUNT][4][32];
    cJSON *request = request_for(frame), *aov = cJSON_CreateArray(), *names = cJSON_CreateObject();
    for (uint32_t i = 0; i < count; i++) {
        const pt_developed *picture = &frame->pictures[output->first_picture + i];
        const pt_resolve_params *how = &picture->how;
        pt_pass pass = (pt_pass)how->pass;
        layers[i] =
            (pt_image){picture->pixels,
                       how->region.width,
                       how->region.height,
                       how->channels,
                       .integers = !how->as_bytes && (is_id(pass) || pass == PT_PASS_SAMPLE_COUNT),
                       .is_data = pass != PT_PASS_COLOR && pass != PT_PASS_ALBEDO,
                       .next_layer = i + 1 < count ? &layers[i + 1] : NULL,
                       .half = output->half && HALF_IS_ENOUGH >> pass & 1,
                       .left = how->region.left,
                       .top = how->region.top,
                       .whole_width = frame->scaled ? 0 : frame->settings.width,
                       .whole_height = frame->settings.height};
        if (output->format == PT_FORMAT_EXR)
            name_channels(pass, count == 1, channel_names[i], &layers[i]);
        if (picture->denoiser) {
            cJSON_AddStringToObject(about, "denoiser", denoisers[picture->denoiser]);
            cJSON_AddStringToObject(request, "denoise", denoisers[picture->denoiser]);
        }
        pt_json_push(aov, cJSON_CreateString(pt_pass_names[pass]));
        if (is_id(pass))
            pt_json_add(names, pt_pass_names[pass], names_in(frame, picture, err));
    }
    bool done = pt_json_check(request, err) && pt_json_check(aov, err) && pt_json_check(names, err);
    const cJSON *shown = done && count == 1 ? aov->child : aov;
    pt_json_add(about, "aov", cJSON_Duplicate(shown, true));
    pt_json_add(request, "aov", cJSON_Duplicate(shown, true));
    if (names && names->child)
        pt_json_add(about, "names", cJSON_Duplicate(count == 1 ? names->child : names, true));
    pt_buffer text = {0};
    pt_json_print(&text, request);
    layers->settings = text.data;
    done = done && pt_buffer_check(&text, err) &&
           pt_image_encode(layers, output->format, output->quality, file, err);
    pt_buffer_free(&text);
    cJSON_Delete(request);
    cJSON_Delete(aov);
    cJSON_Delete(names);
    return done;
}

/* As a string that is already JSON, so that the loop only copies it. */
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
    pt_rectangle size =
        frame->picture_count ? frame->pictures->how.region : pt_settings_region(&frame->settings);
    cJSON_AddNumberToObject(json, "width", size.width);
    cJSON_AddNumberToObject(json, "height", size.height);
    cJSON_AddNumberToObject(json, "spp", frame->spp);
    pt_add_versions(json, frame->epoch, frame->revision);
    cJSON_AddBoolToObject(json, "done", frame->done);
    cJSON_AddBoolToObject(json, "exact", !frame->provenance.mixed);
    pt_json_add(json, "camera", pt_camera_to_json(&frame->camera));
    cJSON_AddStringToObject(json, "hash", frame->scene->scene->source.hash);
    cJSON_AddNumberToObject(json, "seconds", frame->seconds);
    cJSON_AddNumberToObject(json, "rays", (double)frame->rays);
    return json;
}

bool pt_outputs_encode(const pt_outputs *outputs, const pt_frame *frame, pt_reply *reply,
                       pt_error *err) {
    *reply = (pt_reply){describe_frame(frame), outputs->listed && outputs->how == PT_ATTACH_BASE64
                                                   ? PT_ATTACH_NOTHING
                                                   : outputs->how};
    cJSON *list = outputs->listed ? cJSON_AddArrayToObject(reply->result, "outputs") : NULL;
    bool done = true;
    for (uint32_t i = 0; done && i < outputs->count; i++) {
        cJSON *about = outputs->listed ? cJSON_CreateObject() : reply->result;
        pt_buffer file = {0};
        const pt_output *output = &outputs->files[i];
        cJSON_AddStringToObject(about, "format", pt_format_names[output->format]);
        done =
            (output->format == PT_FORMAT_FILM ? pt_checkpoint_encode(frame, NULL, &file, err)
                                              : encode_picture(output, frame, about, &file, err)) &&
            attach(outputs, &file, about, reply, err);
        pt_buffer_free(&file);
        if (outputs->listed)
            pt_json_push(list, about);
    }
    if (outputs->how == PT_ATTACH_BINARY)
        cJSON_AddNumberToObject(reply->result, "bytes", (double)reply->attachment.size);
    done = done && pt_json_check(reply->result, err);
    if (!done)
        pt_reply_free(reply);
    return done;
}
