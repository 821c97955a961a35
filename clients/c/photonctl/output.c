/* Checks and writes the file that -o names, by way of a temporary file and a rename. */
#include "output.h"

#include "base/text.h"
#include "params.h"
#include "protocol/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool ctl_output_is_stdout(const char *path) {
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool ctl_output_exists(const char *path) {
    struct stat status;
    return !ctl_output_is_stdout(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size > 0;
}

bool ctl_output_would_replace(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* A JSON file gets the frame's labels, and no picture. */
static bool ask_for_labels_alone(cJSON *params, pt_error *err) {
    if (!pt_json_get(params, "labels") && !ctl_set(params, "labels", cJSON_CreateTrue(), err))
        return false;
    return ctl_set(params, "outputs", cJSON_CreateArray(), err);
}

static bool choose_format(const char *path, const cJSON *schema, cJSON *params, pt_error *err) {
    const char *dot = strrchr(path, '.');
    if (pt_json_get(params, "format") || !dot || strchr(dot, '/'))
        return true;
    if (pt_has_extension(path, ".json") && ctl_property(schema, "labels"))
        return ask_for_labels_alone(params, err);
    const char *wanted = pt_has_extension(path, ".jpg") ? "jpeg" : dot + 1;
    const cJSON *formats = pt_json_get(ctl_property(schema, "format"), "enum"), *format = NULL;
    cJSON_ArrayForEach (format, formats)
        if (strcasecmp(format->valuestring, wanted) == 0)
            return ctl_set(params, "format", cJSON_Duplicate(format, false), err);
    pt_buffer known = {0};
    pt_schema_describe(&known, ctl_property(schema, "format"));
    pt_error_set(err, PT_E_INVALID_PARAMS, "%.200s: the extension, or else format=, must be %s",
                 path, pt_buffer_text(&known));
    pt_buffer_free(&known);
    return false;
}

/* A device or a pipe is written in place: renaming over it would destroy it. */
bool ctl_output_is_special(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* Follows links, so that the file is replaced and not a link to it. Fails with errno set. */
static bool resolve(const char *path, char target[PATH_MAX], char folder[PATH_MAX]) {
    char copy[PATH_MAX];
    if (!realpath(path, target)) {
        if (errno != ENOENT || path[strlen(path) - 1] == '/')
            return false;
        snprintf(target, PATH_MAX, "%s", path);
    }
    snprintf(copy, sizeof copy, "%s", target);
    snprintf(folder, PATH_MAX, "%s", dirname(copy));
    return true;
}

static bool can_write(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return false;
    }
    if (ctl_output_is_special(path))
        return access(path, W_OK) == 0;
    char target[PATH_MAX], folder[PATH_MAX];
    return resolve(path, target, folder) && access(folder, W_OK | X_OK) == 0;
}

static bool check_destination(const char *path, pt_error *err) {
    if (ctl_output_is_stdout(path))
        return !isatty(STDOUT_FILENO) ||
               pt_fail(err, PT_E_INVALID_PARAMS,
                       "standard output is a terminal; redirect it, or name a file");
    return can_write(path) || pt_fail(err, PT_E_IO, "cannot write %.500s: %m", path);
}

bool ctl_output_has_format(const cJSON *params, const char *format) {
    const cJSON *output = NULL;
    cJSON_ArrayForEach (output, pt_json_get(params, "outputs"))
        if (pt_json_is(output, "format", format))
            return true;
    return pt_json_is(params, "format", format);
}

static bool check_among_several(const char *const *paths, size_t index, pt_error *err) {
    const char *path = paths[index];
    if (ctl_output_is_stdout(path) || pt_has_extension(path, ".json"))
        return pt_fail(err, PT_E_INVALID_PARAMS, "-o %.200s cannot go with another -o", path);
    for (size_t i = 0; i < index; i++)
        if (strcmp(path, paths[i]) == 0 || ctl_output_would_replace(path, paths[i]))
            return pt_fail(err, PT_E_INVALID_PARAMS, "-o %.200s is given twice", path);
    return check_destination(path, err);
}

/* A list of passes is meant for the EXR, so a picture beside that shows the colour. */
static bool keep_passes_for_exr(cJSON *params, pt_error *err) {
    if (!cJSON_IsArray(pt_json_get(params, "aov")) || !ctl_output_has_format(params, "exr"))
        return true;
    cJSON *output = NULL;
    cJSON_ArrayForEach (output, pt_json_get(params, "outputs")) {
        bool holds_several =
            pt_json_is(output, "format", "exr") || pt_json_is(output, "format", "film");
        if (!holds_several && !pt_json_get(output, "aov") &&
            !ctl_set(output, "aov", cJSON_CreateString("color"), err))
            return false;
    }
    return true;
}

/* `outputs`, if it is given, has the own keys of each file in turn. */
static bool prepare_several(const char *const *paths, const cJSON *schema, cJSON *params,
                            pt_error *err) {
    if (pt_json_get(params, "format"))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "format: with several -o, each file's extension sets it");
    bool is_given = pt_json_get(params, "outputs") != NULL;
    if (!is_given && !ctl_set(params, "outputs", cJSON_CreateArray(), err))
        return false;
    cJSON *outputs = pt_json_get(params, "outputs");
    int count = 0;
    for (; paths[count]; count++) {
        if (!is_given && !pt_json_push(outputs, cJSON_CreateObject()))
            return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory");
        cJSON *output = cJSON_GetArrayItem(outputs, count);
        if (!cJSON_IsObject(output))
            break;
        if (!check_among_several(paths, (size_t)count, err) ||
            !choose_format(paths[count], schema, output, err))
            return false;
    }
    if (paths[count] || !cJSON_IsArray(outputs) || count != cJSON_GetArraySize(outputs))
        return pt_fail(err, PT_E_INVALID_PARAMS, "outputs: it must list one object for each -o");
    return keep_passes_for_exr(params, err);
}

static bool prepare_one(const char *path, const cJSON *schema, cJSON *params, pt_error *err) {
    if (pt_json_get(params, "outputs"))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "-o saves one file, so it takes no \"outputs\" unless it is repeated");
    return choose_format(path, schema, params, err) && check_destination(path, err);
}

bool ctl_output_prepare(const char *const *paths, const cJSON *schema, cJSON *params,
                        pt_error *err) {
    if (!ctl_property(schema, "encoding"))
        return pt_fail(err, PT_E_INVALID_PARAMS, "-o is only for methods that give a frame");
    bool is_prepared = paths[1] ? prepare_several(paths, schema, params, err)
                                : prepare_one(*paths, schema, params, err);
    return is_prepared && ctl_set(params, "encoding", cJSON_CreateString("binary"), err);
}

static bool write_all(int file, const char *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(file, bytes + done, size - done));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool write_in_place(const char *path, const void *bytes, size_t size) {
    int file = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return false;
    bool written = write_all(file, bytes, size);
    return close(file) == 0 && written;
}

/* The mode of the file to be replaced, or else the mode that a new file would get. */
static mode_t mode_for(const char *target) {
    struct stat status;
    if (stat(target, &status) == 0)
        return status.st_mode & 0777;
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static bool replace(const char *path, const void *bytes, size_t size) {
    char target[PATH_MAX], folder[PATH_MAX], temporary[PATH_MAX + 32];
    if (!resolve(path, target, folder))
        return false;
    snprintf(temporary, sizeof temporary, "%s/.photonctl-XXXXXX", folder);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return false;
    /* Some file systems have no modes, which is no reason to lose the picture. */
    (void)fchmod(file, mode_for(target));
    bool written = write_all(file, bytes, size) && fsync(file) == 0;
    if (close(file) == 0 && written && rename(temporary, target) == 0)
        return true;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

/* Signals are blocked meanwhile, so that Ctrl-C cannot leave the temporary file behind. */
static bool replace_with_signals_blocked(const char *path, const void *bytes, size_t size) {
    sigset_t all, previous;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &previous);
    bool replaced = replace(path, bytes, size);
    sigprocmask(SIG_SETMASK, &previous, NULL);
    return replaced;
}

bool ctl_output_save(const char *path, const void *bytes, size_t size, pt_error *err) {
    bool saved = ctl_output_is_stdout(path)    ? write_all(STDOUT_FILENO, bytes, size)
                 : ctl_output_is_special(path) ? write_in_place(path, bytes, size)
                                               : replace_with_signals_blocked(path, bytes, size);
    return saved || pt_fail(err, PT_E_IO, "cannot write %.500s: %m", path);
}
