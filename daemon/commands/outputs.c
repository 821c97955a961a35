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

static bool check_passes_suit_format(const pt_output *output, bool is_acescg, pt_error *err) {
    enum {
        HDR_PASSES = PT_PASSES_OF_COLORS | 1 << PT_PASS_VARIANCE,
        /* DWA keeps integers and channels named Z whole. It would blur the other data passes. */
        DWA_PASSES =
            PT_PASSES_OF_COLORS | PT_PASSES_OF_IDS | 1 << PT_PASS_DEPTH | 1 << PT_PASS_SAMPLE_COUNT,
    };
    bool is_exr = output->format == PT_FORMAT_EXR;
    if (!output->picture_count || (!is_exr && output->picture_count > 1))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "aov: it must be one pass; only an EXR holds several");
    if (output->format == PT_FORMAT_HDR && !(output->passes & HDR_PASSES))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "aov: an HDR holds only color, albedo or variance, or a share of the color; "
                       "use npy or exr");
    if (!is_exr && (output->passes & PT_PASSES_OF_CRYPTOMATTE))
        return pt_fail(err, PT_E_INVALID_PARAMS, "aov: only an EXR holds Cryptomatte");
    if (is_acescg && (output->passes >> PT_PASS_VARIANCE & 1))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "color_space: the variance is known only for \"linear\"; give that pass an "
                       "output of its own");
    uint32_t spoiled = output->passes == 1 << PT_PASS_DEPTH
                           ? output->passes /* It has a copy in Y. */
                           : output->passes & ~DWA_PASSES;
    if (is_exr && pt_exr_is_lossy(output->compression) && spoiled)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "compression: \"%s\" is lossy, and would spoil %s; give that pass an output "
                       "with another compression",
                       pt_exr_compression_names[output->compression],
                       pt_pass_names[pt_highest_bit(spoiled)]);
    return true;
}

/* Adds a picture's passes to the specs. */
static bool add_specs(pt_output_specs *specs, const pt_output *output, output_keys keys,
                      const pt_light_groups *groups, pt_error *err) {
    bool is_display = pt_format_takes_bytes(output->format) && !pt_output_is_quantized(output);
    pt_output_spec spec = {
        .as_bytes = is_display,
        .has_16_bits = is_display && output->has_16_bits,
        .may_have_alpha = output->format == PT_FORMAT_PNG || output->format == PT_FORMAT_EXR,
        .is_acescg = (output->format == PT_FORMAT_EXR || output->format == PT_FORMAT_NPY) &&
                     pt_json_is(source_of(keys, "color_space"), "color_space", "acescg")};
    if (!check_passes_suit_format(output, spec.is_acescg, err) ||
        !pt_denoiser_read(source_of(keys, "denoise"), &spec.denoiser, err))
        return false;
    pt_output_specs_add(specs, spec, output->passes & ~(1u << PT_PASS_LIGHT), groups);
    return true;
}

static pt_attachment read_encoding(output_keys keys) {
    static const char *const encodings[] = {"base64", "binary", "raw", NULL};
    return PT_ATTACH_BASE64 + pt_json_choice(source_of(keys, "encoding"), "encoding", encodings, 0);
}

static bool read_output(pt_outputs *outputs, output_keys keys, const pt_settings *settings,
                        pt_error *err) {
    pt_attachment how = read_encoding(keys);
    const cJSON *aov_source = source_of(keys, "aov");
    pt_output output = {
        .format =
            (pt_format)pt_json_choice(source_of(keys, "format"), "format", pt_format_names, 0),
        .quality = (int)pt_json_number(source_of(keys, "quality"), "quality", 0),
        .half = pt_json_bool(source_of(keys, "half"), "half", false),
        .depth_scale = pt_json_number(source_of(keys, "depth_scale"), "depth_scale", 0),
        .compression = (pt_exr_compression)pt_json_choice(
            source_of(keys, "compression"), "compression", pt_exr_compression_names, 0),
        .passes = pt_passes_from_json(pt_json_get(aov_source, "aov")),
        .first_picture = outputs->specs.count};
    output.has_16_bits = output.format == PT_FORMAT_PNG &&
                         pt_json_number(source_of(keys, "bit_depth"), "bit_depth", 0) == 16;
    pt_light_groups groups = {0};
    pt_light_groups_add_json(&groups, pt_json_get(aov_source, "aov"));
    if (output.format == PT_FORMAT_EXR && aov_source != keys.own && aov_source != keys.params) {
        output.passes |= settings->passes;
        groups = settings->groups;
    }
    /* A film needs no picture: it holds the layers of every pass that the accumulation keeps. */
    if (output.format == PT_FORMAT_FILM) {
        outputs->specs.passes |= output.passes;
        pt_light_groups_add_all(&outputs->specs.groups, &groups);
        outputs->specs.film = true;
        output.passes = 0;
    } else {
        output.picture_count = pt_count_bits(output.passes) + groups.count;
        output.passes |= groups.count ? 1 << PT_PASS_LIGHT : 0;
    }
    if (outputs->count && how != outputs->how)
        return pt_fail(err, PT_E_INVALID_PARAMS, "encoding: all outputs must have the same");
    if (outputs->count == PT_MAX_OUTPUTS ||
        output.first_picture + output.picture_count > PT_MAX_OUTPUT_SPECS)
        return pt_fail(err, PT_E_LIMIT, "outputs: there may be at most %d, with %d passes in all",
                       PT_MAX_OUTPUTS, PT_MAX_OUTPUT_SPECS);
    if (output.format != PT_FORMAT_FILM && !add_specs(&outputs->specs, &output, keys, &groups, err))
        return false;
    if (!pt_light_groups_check(&outputs->specs.groups, err))
        return false;
    outputs->files[outputs->count++] = output;
    outputs->how = how;
    return true;
}

static bool read_all(pt_outputs *outputs, const cJSON *params, const pt_settings *settings,
                     pt_error *err) {
    const cJSON *list = pt_json_get(params, "outputs");
    *outputs = (pt_outputs){.listed = list != NULL,
                            .how = read_encoding((output_keys){.params = params}),
                            .specs.labels = pt_labels_read(params)};
    if (!list)
        return read_output(outputs, (output_keys){.params = params}, settings, err);
    if (!list->child && !outputs->specs.labels.kinds)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "outputs: it is empty, and no `labels` are asked for");
    for (const cJSON *own = list->child; own; own = own->next)
        if (!read_output(outputs, (output_keys){.own = own, .params = params}, settings, err))
            return pt_fail_in(err, "outputs[%u]", outputs->count);
    return true;
}

bool pt_outputs_read(pt_outputs *outputs, const pt_call *call, const pt_settings *settings,
                     pt_error *err) {
    if (!read_all(outputs, call->params, settings, err))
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
