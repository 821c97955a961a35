#include "daemon/commands/ignored.h"

#include "base/memory.h"
#include "daemon/commands/labels.h"
#include "protocol/catalog.h"

#include <stdio.h>
#include <string.h>

/* The keys of one picture: a variant's, laid over those of the request. */
typedef struct {
    const cJSON *variant; /* Or NULL. */
    const cJSON *params;
    bool is_of_batch; /* Its arrays count as the files that have the same values. */
} picture;

static const cJSON *value_of(picture p, const char *key) {
    const cJSON *own = pt_json_get(p.variant, key);
    return own ? own : pt_json_get(p.params, key);
}

/* Programs pass whole sets of settings around, so a default value counts as not given. */
static bool is_set(const cJSON *value, const char *key) {
    if (!value)
        return false;
    const cJSON *usual = pt_json_get(pt_catalog_defaults("output"), key);
    usual = usual ? usual : pt_json_get(pt_catalog_defaults("settings"), key);
    return !cJSON_Compare(value, usual, true);
}

typedef struct {
    const char *format;
    uint32_t passes;
    bool has_16_bits;
} output_file;

/* `entry` is one of the picture's `outputs`, or NULL. */
static output_file file_of(picture p, const cJSON *entry) {
    const cJSON *aov = pt_json_get(entry, "aov") ? pt_json_get(entry, "aov") : value_of(p, "aov");
    const char *format = cJSON_GetStringValue(value_of(p, "format"));
    if (p.is_of_batch)
        format = pt_json_is(p.params, "color_dtype", "uint8") ? "png" : "npy";
    pt_light_groups groups = {0};
    pt_light_groups_add_json(&groups, aov);
    uint32_t passes = aov ? pt_passes_from_json(aov) : 1u << PT_PASS_COLOR;
    return (output_file){.format = pt_json_string(entry, "format", format ? format : "png"),
                         .passes = passes | (groups.count ? 1u << PT_PASS_LIGHT : 0),
                         .has_16_bits =
                             pt_json_number(entry, "bit_depth",
                                            cJSON_GetNumberValue(value_of(p, "bit_depth"))) == 16};
}

static bool has_format(output_file file, const char *format) {
    return strcmp(file.format, format) == 0;
}

static bool is_any_file(output_file file) {
    (void)file;
    return true;
}

static bool is_denoised(output_file file) {
    return file.passes & (1 << PT_PASS_COLOR | 1 << PT_PASS_DENOISED) && !has_format(file, "film");
}

static bool is_exr(output_file file) {
    return has_format(file, "exr");
}

/* A film keeps the number for the EXR that is made of it later. */
static bool is_numbered(output_file file) {
    return is_exr(file) || has_format(file, "film");
}

static bool has_color_space(output_file file) {
    return file.passes & PT_PASSES_OF_COLORS && (is_exr(file) || has_format(file, "npy"));
}

static bool is_jpeg(output_file file) {
    return has_format(file, "jpeg");
}

static bool is_png(output_file file) {
    return has_format(file, "png");
}

static bool is_16_bit_depth(output_file file) {
    return is_png(file) && file.has_16_bits && file.passes == 1 << PT_PASS_DEPTH;
}

/* A film keeps the tone map's settings for the picture that is made of it later. */
static bool is_tone_mapped(output_file file) {
    return has_format(file, "film") ||
           (file.passes & PT_PASSES_OF_RADIANCE && (is_png(file) || is_jpeg(file)));
}

static const struct {
    const char *key;
    bool (*affects)(output_file file);
    const char *files; /* Those that it affects, in words. */
} file_keys[] = {
    {"format", is_any_file, ""},
    {"aov", is_any_file, ""},
    {"denoise", is_denoised, "the colour of a picture, and not to other passes or a film"},
    {"half", is_exr, "an EXR"},
    {"compression", is_exr, "an EXR"},
    {"color_space", has_color_space, "the colours in an EXR or NPY"},
    {"frame", is_numbered, "an EXR"},
    {"frame_rate", is_numbered, "an EXR"},
    {"quality", is_jpeg, "a JPEG"},
    {"bit_depth", is_png, "a PNG"},
    {"depth_scale", is_16_bit_depth, "the depth in a PNG with a `bit_depth` of 16"},
    {"exposure", is_tone_mapped, "the colour in a PNG or JPEG"},
    {"tonemap", is_tone_mapped, "the colour in a PNG or JPEG"},
    {"look", is_tone_mapped, "the colour in a PNG or JPEG"},
};

enum {
    SHUTTER,
    MOTION_INTERVAL,
    PANORAMA_FOV,
    PANORAMA_APERTURE,
    FOV,
    MATRIX,
    BACKGROUND_MOTION,
    AMODAL_MARGIN,
    PANORAMA_MARGIN,
    PANORAMA_FOCAL_LENGTH,
    PANORAMA_F_STOP,
    PANORAMA_SHIFT,
    FOCAL_LENGTH,
    CAMERA_KEYFRAMES,
};
static const char *const conflicts[] = {
    [SHUTTER] = "shutter is ignored without `time`, since nothing moves in the rest pose",
    [MOTION_INTERVAL] =
        "motion_interval is ignored without `time`, since nothing moves in the rest pose",
    [PANORAMA_FOV] = "fov is ignored: a panoramic camera shows all directions",
    [PANORAMA_APERTURE] = "aperture is ignored: a panoramic camera has no depth of field",
    [FOV] = "fov is ignored beside `intrinsics`, which replace it",
    [MATRIX] = "matrix is ignored beside `extrinsics`, which replace it",
    [BACKGROUND_MOTION] =
        "background_motion is ignored without `time`, since nothing moves in the rest pose",
    [AMODAL_MARGIN] =
        "amodal_margin is ignored: it applies only to amodal `labels` and to visible_share",
    [PANORAMA_MARGIN] = "amodal_margin is ignored: a panoramic camera shows all directions",
    [PANORAMA_FOCAL_LENGTH] = "focal_length is ignored: a panoramic camera shows all directions",
    [PANORAMA_F_STOP] = "f_stop is ignored: a panoramic camera has no depth of field",
    [PANORAMA_SHIFT] = "shift is ignored: a panoramic camera shows all directions",
    [FOCAL_LENGTH] = "focal_length is ignored beside `intrinsics`, which replace it",
    [CAMERA_KEYFRAMES] = "keyframes of the camera are ignored without `time`",
};

/* Flags, so that a sweep reports each finding once however many variants have it. */
typedef struct {
    bool has_no_file[PT_COUNT(file_keys)], is_overridden[PT_COUNT(file_keys)];
    bool conflicts[PT_COUNT(conflicts)];
} findings;

static void check_file_key(picture p, size_t index, findings *found) {
    const char *key = file_keys[index].key;
    bool (*affects)(output_file) = file_keys[index].affects;
    bool is_variants = pt_json_get(p.variant, key) != NULL;
    /* A sweep's key is meant for the variants that keep the sweep's files. */
    bool has_other_files = pt_json_get(p.variant, "format") || pt_json_get(p.variant, "aov") ||
                           pt_json_get(p.variant, "outputs");
    bool is_given = (is_variants || !has_other_files) && is_set(value_of(p, key), key);

    const cJSON *outputs = value_of(p, "outputs"), *entry = NULL;
    bool is_inherited = !outputs, has_effect = !outputs && is_given && affects(file_of(p, NULL));
    cJSON_ArrayForEach (entry, outputs) {
        const cJSON *own = pt_json_get(entry, key);
        found->has_no_file[index] |= is_set(own, key) && !affects(file_of(p, entry));
        is_inherited |= !own;
        has_effect |= !own && is_given && affects(file_of(p, entry));
    }
    found->has_no_file[index] |= is_given && is_inherited && !has_effect;
    /* The Python client sends its own default `format` with every request. */
    found->is_overridden[index] |= !is_inherited && cJSON_GetArraySize(outputs) &&
                                   (is_variants || (is_given && strcmp(key, "format") != 0));
}

/* `used` is the camera that the keys ended up in, as far as it is known. */
static bool is_panorama(const cJSON *keys, const cJSON *used) {
    return pt_json_is(pt_json_get(keys, "projection") ? keys : used, "projection", "panoramic");
}

static void check_camera(const cJSON *keys, const cJSON *used, findings *found) {
    /* A camera that is copied from a reply has every key, whether or not the key applies. */
    if (pt_json_get(keys, "matrix") && pt_json_get(keys, "projection") &&
        pt_json_get(keys, "intrinsics") && pt_json_get(keys, "focus_distance"))
        return;
    bool has_fov = pt_json_get(keys, "fov") != NULL;
    bool has_focal_length = pt_json_get(keys, "focal_length") != NULL;
    bool has_f_stop = pt_json_number(keys, "f_stop", 0) > 0;
    const cJSON *intrinsics = pt_json_get(keys, "intrinsics");
    bool has_intrinsics = intrinsics && !cJSON_IsNull(intrinsics);
    if (is_panorama(keys, used)) {
        double shift[2] = {0};
        pt_json_doubles(pt_json_get(keys, "shift"), shift, 2);
        found->conflicts[PANORAMA_FOV] |= has_fov;
        found->conflicts[PANORAMA_APERTURE] |= pt_json_number(keys, "aperture", 0) > 0;
        found->conflicts[PANORAMA_FOCAL_LENGTH] |= has_focal_length;
        found->conflicts[PANORAMA_F_STOP] |= has_f_stop;
        found->conflicts[PANORAMA_SHIFT] |= shift[0] != 0 || shift[1] != 0;
    }
    found->conflicts[FOV] |= has_fov && has_intrinsics;
    /* An f-stop needs the focal length even so. */
    found->conflicts[FOCAL_LENGTH] |= has_focal_length && has_intrinsics && !has_f_stop;
    found->conflicts[MATRIX] |= pt_json_get(keys, "matrix") && pt_json_get(keys, "extrinsics");
}

static void check_timing(picture p, const cJSON *time, findings *found) {
    if (cJSON_IsNumber(time))
        return;
    found->conflicts[SHUTTER] |= is_set(value_of(p, "shutter"), "shutter");
    found->conflicts[MOTION_INTERVAL] |= is_set(value_of(p, "motion_interval"), "motion_interval");
    found->conflicts[BACKGROUND_MOTION] |= cJSON_IsTrue(value_of(p, "background_motion"));
    found->conflicts[CAMERA_KEYFRAMES] |=
        cJSON_IsObject(pt_json_get(value_of(p, "camera"), "keyframes")) ||
        cJSON_IsObject(pt_json_get(pt_json_get(p.params, "camera"), "keyframes"));
}

static void check_labels(picture p, const cJSON *used_camera, findings *found) {
    uint32_t kinds = pt_labels_read(pt_json_get(p.variant, "labels") ? p.variant : p.params).kinds;
    bool has_margin = cJSON_GetNumberValue(value_of(p, "amodal_margin")) > 0;
    found->conflicts[AMODAL_MARGIN] |= has_margin && !(kinds & PT_LABELS_AMODAL);
    found->conflicts[PANORAMA_MARGIN] |=
        has_margin && is_panorama(value_of(p, "camera"), used_camera);
}

static void check_picture(picture p, const cJSON *used_camera, findings *found) {
    for (size_t i = 0; i < PT_COUNT(file_keys); i++)
        check_file_key(p, i, found);
    check_timing(p, value_of(p, "time"), found);
    check_labels(p, used_camera, found);
    check_camera(value_of(p, "camera"), used_camera, found);
}

/* This runs on the loop thread, so it looks only at the first variants of a very long sweep. */
static void check_variants(picture p, findings *found) {
    const cJSON *params = p.params;
    enum { MAX_VARIANTS = 4096 };
    const cJSON *camera = pt_json_get(params, "camera"),
                *variants = pt_json_get(params, "variants");
    p.variant = variants ? variants->child : NULL;
    if (!variants)
        check_picture(p, camera, found);
    check_camera(camera, NULL, found);
    for (int i = 0; p.variant && i < MAX_VARIANTS; i++, p.variant = p.variant->next)
        if (cJSON_IsObject(p.variant))
            check_picture(p, camera, found);
}

static findings check_request(const char *method, const cJSON *params, const cJSON *result) {
    const cJSON *schema = pt_json_get(pt_json_get(pt_catalog_commands(), method), "params");
    findings found = {0};
    picture p = {.params = params, .is_of_batch = strcmp(method, "batch") == 0};
    if (strcmp(method, "camera.set") == 0) {
        check_camera(params, result, &found);
    } else if (strcmp(method, "view.set") == 0) {
        check_camera(pt_json_get(params, "camera"), pt_json_get(result, "camera"), &found);
        check_timing(p, pt_json_get(result, "time"), &found);
    } else if (strcmp(method, "sweep") == 0 || p.is_of_batch) {
        check_variants(p, &found);
    } else if (pt_json_get(pt_json_get(schema, "properties"), "outputs")) {
        check_picture(p, pt_json_get(result, "camera"), &found);
    }
    return found;
}

void pt_find_ignored_parameters(const char *method, const cJSON *params, cJSON *result,
                                void (*report)(cJSON *result, const char *warning)) {
    findings found = check_request(method, params, result);
    for (size_t i = 0; i < PT_COUNT(file_keys); i++) {
        char text[160];
        if (found.has_no_file[i]) {
            snprintf(text, sizeof text, "%s is ignored: it applies only to %s", file_keys[i].key,
                     file_keys[i].files);
            report(result, text);
        }
        if (found.is_overridden[i]) {
            snprintf(text, sizeof text, "%s is ignored: each of the `outputs` has its own",
                     file_keys[i].key);
            report(result, text);
        }
    }
    for (size_t i = 0; i < PT_COUNT(conflicts); i++)
        if (found.conflicts[i])
            report(result, conflicts[i]);
}
