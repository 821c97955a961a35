/* Writes a frame's file, and prints its line of text or JSON. */
#include "saving.h"

#include "farm.h"
#include "frames.h"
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

/* `file` is the frame's entry in `outputs`, or the frame itself. */
static void describe_file(const ctl_options *options, const char *path, const cJSON *frame,
                          const cJSON *file) {
    char news[128];
    const char *oidn = pt_json_is(file, "denoiser_device", "cuda")
                           ? ", denoised by Open Image Denoise on the GPU"
                           : ", denoised by Open Image Denoise on the CPU";
    const char *denoised = pt_json_is(file, "denoiser", "oidn") ? oidn
                           : pt_json_get(file, "denoiser") ? ", denoised by the built-in filter"
                                                           : "";
    snprintf(news, sizeof news, "%.0fx%.0f, %.0f spp, %.2f s%s", pt_json_number(frame, "width", 0),
             pt_json_number(frame, "height", 0), pt_json_number(frame, "spp", 0),
             pt_json_number(frame, "seconds", 0), denoised);
    announce(options, path, news);
}

static bool print_frame(const char *path, const int32_t *number, cJSON *frame) {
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

/* Saves the reply's files, which follow each other in its bytes. */
static bool save_pictures(const ctl_options *options, const int32_t *number,
                          const photon_message *frame, const cJSON *fields, photon_error *error) {
    size_t left = 0;
    const char *bytes = photon_message_bytes(frame, &left);
    const cJSON *list = pt_json_get(fields, "outputs"), *file = list ? list->child : fields;
    for (const char **pattern = options->outputs; *pattern; pattern++, file = file->next) {
        double size = list ? pt_json_number(file, "bytes", -1) : (double)left;
        if (!bytes || !file || !(size >= 0 && size <= (double)left))
            return ctl_fail(error, "protocol", "the reply has no frame");
        pt_error err;
        char path[PATH_MAX];
        if (!ctl_pattern_fill(*pattern, number, path, &err) ||
            !ctl_output_save(path, bytes, (size_t)size, &err))
            return ctl_fail_as(error, &err);
        describe_file(options, path, fields, file);
        bytes += (size_t)size;
        left -= (size_t)size;
    }
    return true;
}

/* `path` is the first file's. The labels come first, so that --skip-existing never finds a picture
 * without them. */
static bool save_files(const ctl_options *options, const char *path, const int32_t *number,
                       const photon_message *frame, const cJSON *fields, photon_error *error) {
    pt_error err;
    bool has_labels = pt_json_get(fields, "labels") != NULL;
    const cJSON *list = pt_json_get(fields, "outputs");
    if (has_labels && list && !list->child) {
        if (!save_json(path, fields, &err))
            return ctl_fail_as(error, &err);
        describe_file(options, path, fields, fields);
        return true;
    }
    if (has_labels && !save_labels_beside(options, path, fields, &err))
        return ctl_fail_as(error, &err);
    return save_pictures(options, number, frame, fields, error);
}

bool ctl_save_frame(const ctl_options *options, const int32_t *number, const photon_message *frame,
                    photon_error *error) {
    pt_error err;
    char path[PATH_MAX];
    if (!ctl_pattern_fill(options->output, number, path, &err))
        return ctl_fail_as(error, &err);
    cJSON *fields = ctl_result(frame);
    if (!fields)
        return ctl_fail_for_memory(error);
    if (!save_files(options, path, number, frame, fields, error)) {
        cJSON_Delete(fields);
        return false;
    }
    if (!pt_json_bool(fields, "exact", true))
        ctl_say("warning: %s has samples from more than one build or kind of device, so no single "
                "render has its bits",
                path);
    bool described = !options->json || print_frame(path, number, fields);
    cJSON_Delete(fields);
    /* A signal may kill photonctl during the next frame, and this frame's line must not be lost. */
    fflush(stdout);
    return described || ctl_fail_for_memory(error);
}

bool ctl_skip_existing(const ctl_options *options, const int32_t *number) {
    pt_error unused; /* A path that is too long has no file, and saving it reports that. */
    char path[PATH_MAX];
    for (const char **pattern = options->outputs; *pattern; pattern++)
        if (!ctl_pattern_fill(*pattern, number, path, &unused) || !ctl_output_exists(path))
            return false;
    for (const char **pattern = options->outputs; *pattern; pattern++)
        if (ctl_pattern_fill(*pattern, number, path, &unused))
            announce(options, path, "skipped, since it is there");
    return true;
}
