#include "daemon/commands/batch_layout.h"

#include "daemon/commands/handlers.h"
#include "daemon/commands/labels.h"

#include <inttypes.h>

/* As CUDA aligns its allocations, which some readers of DLPack rely on. */
enum { ALIGNMENT = 256 };

static_assert(PT_PASS_LIGHT + PT_MAX_LIGHT_PASSES <= PT_MAX_OUTPUT_SPECS, "all passes must fit");

static void place_array(pt_batch_layout *layout, uint32_t index, bool has_bytes,
                        const pt_settings *settings) {
    pt_output_spec *spec = &layout->outputs.specs.items[index];
    spec->as_bytes = spec->may_have_alpha =
        has_bytes && (spec->pass == PT_PASS_COLOR || spec->pass == PT_PASS_DENOISED);
    uint32_t channels = pt_output_spec_channels(spec, settings);
    size_t bytes = (size_t)layout->width * layout->height * channels * (spec->as_bytes ? 1 : 4);
    layout->channels[index] = channels;
    layout->picture_bytes[index] = bytes;
    spec->offset = layout->bytes;
    layout->bytes += (bytes * layout->count + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

bool pt_batch_layout_read(pt_batch_layout *layout, const pt_call *call, const pt_settings *settings,
                          uint64_t count, pt_error *err) {
    pt_rectangle region = pt_settings_region(settings);
    uint64_t max_pixels = call->registry->limits->max_pixels;
    if (count < 1 || count > PT_MAX_BATCH)
        return pt_fail(err, count ? PT_E_LIMIT : PT_E_INVALID_PARAMS,
                       "a batch has from 1 to %d pictures, not %" PRIu64, PT_MAX_BATCH, count);
    if (!pt_settings_check(settings, err))
        return false;
    if (count * region.width * region.height > max_pixels)
        return pt_fail(err, PT_E_LIMIT,
                       "%" PRIu64 " pictures of %u x %u are more than max_pixels (%" PRIu64 ")",
                       count, region.width, region.height, max_pixels);
    *layout = (pt_batch_layout){.count = (uint32_t)count,
                                .width = region.width,
                                .height = region.height,
                                .outputs.specs.labels = pt_labels_read(call->params)};
    const cJSON *aov = pt_json_get(call->params, "aov");
    uint32_t passes = aov ? pt_passes_from_json(aov) : 1 << PT_PASS_COLOR;
    pt_light_groups groups = {0};
    pt_light_groups_add_json(&groups, aov);
    if (!passes && !groups.count && !layout->outputs.specs.labels.kinds)
        return pt_fail(err, PT_E_INVALID_PARAMS, "aov: it is empty, and no `labels` are asked for");
    if (passes & PT_PASSES_OF_CRYPTOMATTE)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "aov: only an EXR holds Cryptomatte, and a batch gives arrays; use a sweep");
    pt_output_spec spec = {0};
    if (!pt_light_groups_check(&groups, err) ||
        !pt_denoiser_read(call->params, &spec.denoiser, err))
        return false;
    pt_output_specs_add(&layout->outputs.specs, spec, passes, &groups);
    for (uint32_t i = 0; i < layout->outputs.specs.count; i++)
        place_array(layout, i, pt_json_is(call->params, "color_dtype", "uint8"), settings);
    return true;
}

bool pt_batch_layout_check(const pt_batch_layout *layout, const pt_settings *settings,
                           pt_error *err) {
    pt_rectangle region = pt_settings_region(settings);
    if (region.width != layout->width || region.height != layout->height)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "width, height, region: the picture is %u x %u, and those of the batch are "
                       "%u x %u",
                       region.width, region.height, layout->width, layout->height);
    const pt_output_specs *specs = &layout->outputs.specs;
    for (uint32_t i = 0; i < specs->count; i++)
        if (pt_output_spec_channels(&specs->items[i], settings) != layout->channels[i])
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "background: it must be the batch's, since it decides whether colour of "
                           "uint8 has alpha");
    return true;
}

pt_outputs pt_batch_layout_outputs(const pt_batch_layout *layout, uint32_t first,
                                   pt_destination *destination) {
    pt_outputs outputs = layout->outputs;
    outputs.specs.destination = destination;
    for (uint32_t i = 0; i < outputs.specs.count; i++)
        outputs.specs.items[i].offset += first * layout->picture_bytes[i];
    return outputs;
}

static cJSON *describe_array(const pt_batch_layout *layout, uint32_t index) {
    const pt_output_spec *spec = &layout->outputs.specs.items[index];
    bool is_integer = (PT_PASSES_OF_IDS | 1 << PT_PASS_SAMPLE_COUNT) >> spec->pass & 1;
    const double shape[] = {layout->count, layout->height, layout->width, layout->channels[index]};
    cJSON *json = cJSON_CreateObject();
    char name[PT_PASS_NAME_SIZE];
    cJSON_AddStringToObject(json, "aov", pt_pass_name(spec->pass, spec->group, name));
    cJSON_AddStringToObject(json, "dtype",
                            spec->as_bytes ? "uint8"
                            : is_integer   ? "uint32"
                                           : "float32");
    pt_json_add(json, "shape", cJSON_CreateDoubleArray(shape, shape[3] > 1 ? 4 : 3));
    cJSON_AddNumberToObject(json, "offset", (double)spec->offset);
    return json;
}

cJSON *pt_batch_layout_describe(const pt_batch_layout *layout) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "count", layout->count);
    cJSON_AddNumberToObject(json, "width", layout->width);
    cJSON_AddNumberToObject(json, "height", layout->height);
    cJSON *arrays = cJSON_AddArrayToObject(json, "arrays");
    for (uint32_t i = 0; i < layout->outputs.specs.count; i++)
        pt_json_push(arrays, describe_array(layout, i));
    cJSON_AddNumberToObject(json, "array_bytes", (double)layout->bytes);
    return json;
}

bool pt_command_batch_layout(pt_call *call, pt_error *err) {
    pt_settings settings = pt_settings_default();
    pt_settings_merge(&settings, call->params);
    pt_batch_layout layout;
    uint64_t count = (uint64_t)pt_json_number(call->params, "count", 0);
    return pt_batch_layout_read(&layout, call, &settings, count, err) &&
           pt_call_reply(call, pt_batch_layout_describe(&layout));
}
