/* Writes a frame's file, and prints its line of text or JSON. */
#include "saving.h"

#include "farm.h"
#include "output.h"

#include <limits.h>
#include <string.h>

/* With --report the news goes only in a status line, as a scheduler might take a line that begins
 * with a file's name for a command. */
static void announce(const ctl_options *options, const char *path, const char *news) {
    ctl_farm_status("%s: %s", path, news);
    if (ctl_farm_is_open() || options->json || options->quiet || ctl_output_is_stdout(path))
        return;
    pt_buffer line = {0};
    ctl_append_printable(&line, path);
    printf("%s: %s\n", pt_buffer_text(&line), news);
    pt_buffer_free(&line);
}

static bool describe_frame(const ctl_options *options, const char *path, const int32_t *number,
                           cJSON *frame) {
    char news[128];
    const char *oidn = pt_json_is(frame, "denoiser_device", "cuda")
                           ? ", denoised by Open Image Denoise on the GPU"
                           : ", denoised by Open Image Denoise on the CPU";
    const char *denoised = pt_json_is(frame, "denoiser", "oidn") ? oidn
                           : pt_json_get(frame, "denoiser") ? ", denoised by the built-in filter"
                                                            : "";
    snprintf(news, sizeof news, "%.0fx%.0f, %.0f spp, %.2f s%s", pt_json_number(frame, "width", 0),
             pt_json_number(frame, "height", 0), pt_json_number(frame, "spp", 0),
             pt_json_number(frame, "seconds", 0), denoised);
    announce(options, path, news);
    if (!options->json)
        return true;
    pt_buffer text = {0};
    bool whole = !number || (cJSON_AddNumberToObject(frame, "frame", *number) &&
                             cJSON_AddStringToObject(frame, "file", path));
    pt_json_print(&text, frame);
    whole &= !text.failed;
    if (whole)
        ctl_print_json(ctl_output_is_stdout(path) ? stderr : stdout, text.data);
    pt_buffer_free(&text);
    return whole;
}

static bool save_json(const char *path, const cJSON *fields, pt_error *err) {
    pt_buffer text = {0};
    pt_json_print(&text, fields);
    pt_json_escape_controls(&text, 0);
    pt_buffer_puts(&text, "\n");
    bool saved = pt_buffer_check(&text, err) && ctl_output_save(path, text.data, text.size, err);
    pt_buffer_free(&text);
    return saved;
}

/* The labels of NAME.png go in NAME.labels.json, since NAME.json may well be the scene. */
static bool save_labels_beside(const ctl_options *options, const char *path, const cJSON *fields,
                               pt_error *err) {
    if (ctl_output_is_stdout(path) || ctl_output_is_special(path)) {
        if (!options->json)
            ctl_say("warning: the labels are not saved beside %s; --json prints them", path);
        return true;
    }
    const char *dot = strrchr(path, '.');
    size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path);
    char beside[PATH_MAX];
    if (snprintf(beside, sizeof beside, "%.*s.labels.json", (int)stem, path) >= PATH_MAX)
        return pt_fail(err, PT_E_INVALID_PARAMS, "%.200s: the path is too long", path);
    return save_json(beside, fields, err);
}

/* The labels come first, so that --skip-existing never finds a picture without them. */
static bool save_files(const ctl_options *options, const char *path, const photon_message *frame,
                       const cJSON *fields, photon_error *error) {
    pt_error err;
    bool has_labels = pt_json_get(fields, "labels") != NULL;
    if (has_labels && pt_json_get(fields, "outputs"))
        return save_json(path, fields, &err) || ctl_fail_as(error, &err);
    size_t size = 0;
    const void *bytes = photon_message_bytes(frame, &size);
    if (!bytes)
        return ctl_fail(error, "protocol", "the reply has no frame");
    if (has_labels && !save_labels_beside(options, path, fields, &err))
        return ctl_fail_as(error, &err);
    return ctl_output_save(path, bytes, size, &err) || ctl_fail_as(error, &err);
}

bool ctl_save_frame(const ctl_options *options, const char *path, const int32_t *number,
                    const photon_message *frame, photon_error *error) {
    cJSON *fields = ctl_result(frame);
    if (!fields)
        return ctl_fail_for_memory(error);
    if (!save_files(options, path, frame, fields, error)) {
        cJSON_Delete(fields);
        return false;
    }
    if (!pt_json_bool(fields, "exact", true))
        ctl_say("warning: %s has samples from more than one build or kind of device, so no single "
                "render has its bits",
                path);
    bool described = describe_frame(options, path, number, fields);
    cJSON_Delete(fields);
    /* A signal may kill photonctl during the next frame, and this frame's line must not be lost. */
    fflush(stdout);
    return described || ctl_fail_for_memory(error);
}

bool ctl_skip_existing(const ctl_options *options, const char *path) {
    bool exists = ctl_output_exists(path);
    if (exists)
        announce(options, path, "skipped, since it is there");
    return exists;
}
