/* Reads a request's output keys into the files to encode and the output specs to read back. */
#include "daemon/commands/outputs.h"

#include "daemon/commands/labels.h"
#include "gpu/oidn/oidn.h"
#include "protocol/catalog.h"

const char *const pt_denoiser_names[] = {"", "builtin", "oidn", NULL};

/* Where the keys of one output come from. */
typedef struct {
    const cJSON *own; /* Its entry in `outputs`, or NULL. */
    const cJSON *params;
} output_keys;

/* The object that gives a key its value: the output's own, else the request, else the defaults. */
static const cJSON *source_of(output_keys keys, const char *key) {
    if (pt_json_get(keys.own, key))
        return keys.own;
    return pt_json_get(keys.params, key) ? keys.params : pt_catalog_defaults("output");
}

bool pt_denoiser_read(const cJSON *source, pt_denoiser *denoiser, pt_error *err) {
    pt_denoiser unnamed =
        pt_json_bool(source, "denoise", false) ? PT_DENOISE_BEST : PT_DENOISE_NONE;
    *denoiser = pt_json_choice(source, "denoise", pt_denoiser_names, unnamed);
    return *denoiser != PT_DENOISE_OIDN || pt_oidn_is_installed(err);
}

static bool check_passes_suit_format(const pt_output *output, pt_error *err) {
    enum { HDR_PASSES = 1 << PT_PASS_COLOR | 1 << PT_PASS_ALBEDO | 1 << PT_PASS_VARIANCE };
    if ((!output->passes && output->format != PT_FORMAT_FILM) ||
        (output->format != PT_FORMAT_EXR && pt_count_bits(output->passes) > 1))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "aov: it must be one pass; only an EXR holds several");
    if (output->format == PT_FORMAT_HDR && !(output->passes & HDR_PASSES))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "aov: an HDR holds only color, albedo or variance; use npy or exr");
    return true;
}

static void add_specs(pt_output_specs *specs, const pt_output *output, pt_denoiser denoiser) {
    bool is_display = pt_format_takes_bytes(output->format) && !pt_output_is_quantized(output);
    for (pt_pass pass = 0; pass < PT_PASS_COUNT; pass++)
        if (output->passes >> pass & 1)
            specs->items[specs->count++] =
                (pt_output_spec){.pass = pass,
                                 .as_bytes = is_display,
                                 .has_16_bits = is_display && output->has_16_bits,
                                 .may_have_alpha = output->format == PT_FORMAT_PNG ||
                                                   output->format == PT_FORMAT_EXR,
                                 .denoiser = pt_denoiser_for_pass(denoiser, pass)};
    specs->passes |= output->passes;
}

static pt_attachment read_encoding(output_keys keys) {
    static const char *const encodings[] = {"base64", "binary", "raw", NULL};
    return PT_ATTACH_BASE64 + pt_json_choice(source_of(keys, "encoding"), "encoding", encodings, 0);
}

static bool read_output(pt_outputs *outputs, output_keys keys, uint32_t passes, pt_error *err) {
    pt_attachment how = read_encoding(keys);
    const cJSON *aov_source = source_of(keys, "aov");
    pt_output output = {
        .format =
            (pt_format)pt_json_choice(source_of(keys, "format"), "format", pt_format_names, 0),
        .quality = (int)pt_json_number(source_of(keys, "quality"), "quality", 0),
        .half = pt_json_bool(source_of(keys, "half"), "half", false),
        .depth_scale = pt_json_number(source_of(keys, "depth_scale"), "depth_scale", 0),
        .passes = pt_passes_from_json(pt_json_get(aov_source, "aov")),
        .first_picture = outputs->specs.count};
    output.has_16_bits = output.format == PT_FORMAT_PNG &&
                         pt_json_number(source_of(keys, "bit_depth"), "bit_depth", 0) == 16;
    /* A film needs no picture: it holds the layers of every pass that the accumulation keeps. */
    if (output.format == PT_FORMAT_FILM) {
        outputs->specs.passes |= output.passes;
        outputs->specs.film = true;
        output.passes = 0;
    }
    if (output.format == PT_FORMAT_EXR && aov_source != keys.own && aov_source != keys.params)
        output.passes |= passes;
    if (!check_passes_suit_format(&output, err))
        return false;
    if (outputs->count && how != outputs->how)
        return pt_fail(err, PT_E_INVALID_PARAMS, "encoding: all outputs must have the same");
    if (outputs->count == PT_MAX_OUTPUTS ||
        output.first_picture + pt_count_bits(output.passes) > PT_MAX_OUTPUT_SPECS)
        return pt_fail(err, PT_E_LIMIT, "outputs: there may be at most %d, with %d passes in all",
                       PT_MAX_OUTPUTS, PT_MAX_OUTPUT_SPECS);
    pt_denoiser denoiser = PT_DENOISE_NONE;
    if (!pt_denoiser_read(source_of(keys, "denoise"), &denoiser, err))
        return false;
    add_specs(&outputs->specs, &output, denoiser);
    outputs->files[outputs->count++] = output;
    outputs->how = how;
    return true;
}

static bool read_all(pt_outputs *outputs, const cJSON *params, uint32_t passes, pt_error *err) {
    const cJSON *list = pt_json_get(params, "outputs");
    *outputs = (pt_outputs){.listed = list != NULL,
                            .how = read_encoding((output_keys){.params = params}),
                            .specs.labels = pt_labels_read(params)};
    if (!list)
        return read_output(outputs, (output_keys){.params = params}, passes, err);
    if (!list->child && !outputs->specs.labels.kinds)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "outputs: it is empty, and no `labels` are asked for");
    for (const cJSON *own = list->child; own; own = own->next)
        if (!read_output(outputs, (output_keys){.own = own, .params = params}, passes, err))
            return pt_fail_in(err, "outputs[%u]", outputs->count);
    return true;
}

bool pt_outputs_read(pt_outputs *outputs, const pt_call *call, uint32_t passes, pt_error *err) {
    if (!read_all(outputs, call->params, passes, err))
        return false;
    if (outputs->how != PT_ATTACH_BASE64 && call->in_batch)
        return pt_fail(err, PT_E_INVALID_PARAMS, "encoding: in a batch it must be \"base64\"");
    if (outputs->how == PT_ATTACH_RAW && outputs->listed)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "encoding: \"raw\" sends one file, not a list of outputs");
    if (outputs->how == PT_ATTACH_RAW &&
        (outputs->specs.labels.kinds || pt_json_get(call->params, "user_data")))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "encoding: \"raw\" sends the file alone, without `labels` or `user_data`");
    if (outputs->how == PT_ATTACH_RAW && pt_json_bool(call->params, "progress", false))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "progress: the encoding \"raw\" sends the file alone, with no events");
    return true;
}
