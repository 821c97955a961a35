#include "clients/c/bundle.h"

#include "base/path.h"
#include "base/spelling.h"
#include "base/text.h"
#include "clients/c/references.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool pt_map_file(const char *path, pt_mapped_file *file, pt_error *err) {
    struct stat status;
    *file = (pt_mapped_file){"", 0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return pt_fail(err, errno == ENOENT ? PT_E_NOT_FOUND : PT_E_IO, "%.500s: %m", path);
    bool good = (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) ||
                pt_fail(err, PT_E_BAD_FILE, "%.500s: it is not a regular file", path);
    if (good && status.st_size > 0) {
        void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        good = data != MAP_FAILED || pt_fail(err, PT_E_IO, "%.500s: %m", path);
        if (good)
            *file = (pt_mapped_file){data, (size_t)status.st_size};
    }
    close(descriptor);
    return good;
}

void pt_unmap_file(pt_mapped_file *file) {
    if (file->size)
        munmap((void *)file->data, file->size);
}

/* The reading of one file's references. */
typedef struct {
    pt_bundle *bundle;
    char folder[PATH_MAX];
    pt_error *err;
    bool failed;
} search;

static bool is_below(const char *folder, const char *path) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static bool may_send(const pt_bundle *bundle, const char *path) {
    char real[PATH_MAX];
    if (!realpath(path, real))
        return false;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(bundle->folders, const char *); i++)
        if (is_below(PT_ITEMS(bundle->folders, const char *)[i], real))
            return true;
    return false;
}

static bool remember(pt_bundle *bundle, pt_buffer *list, const char *text, pt_error *err) {
    const char *copy = pt_arena_printf(&bundle->arena, err, "%s", text);
    pt_buffer_append(list, &copy, sizeof copy);
    return copy && pt_buffer_check(list, err);
}

static bool add_file(pt_bundle *bundle, const char *path, bool is_library, pt_error *err) {
    pt_bundled_file file = {pt_arena_printf(&bundle->arena, err, "%s", path), is_library};
    pt_buffer_append(&bundle->files, &file, sizeof file);
    if (!file.path || !pt_buffer_check(&bundle->files, err))
        return false;
    const char *first = PT_ITEMS(bundle->files, pt_bundled_file)->path;
    while (strncmp(first, path, bundle->shared) != 0 || first[bundle->shared - 1] != '/')
        bundle->shared--;
    return pt_map_put(&bundle->seen, path, 0, err);
}

static bool join(char out[PATH_MAX], const char *folder, const char *path) {
    return snprintf(out, PATH_MAX, "/%s/%s", path[0] == '/' ? "" : folder, path) < PATH_MAX &&
           pt_path_tidy(out + 1);
}

/* Appends a name to a folder's path, spelled as the folder has it. */
static bool append_as_spelled(search *s, char path[PATH_MAX], const char *name) {
    pt_spellings names = {0};
    size_t length = strlen(path);
    snprintf(path + length, PATH_MAX - length, "/%s", name);
    if (access(path, F_OK) == 0)
        return true;
    path[length] = '\0';
    DIR *entries = opendir(length ? path : "/");
    if (!entries && errno == ENOMEM)
        s->failed = !pt_fail(s->err, PT_E_OUT_OF_MEMORY, "%.500s: %m", path);
    for (struct dirent *entry = NULL; entries && !s->failed && (entry = readdir(entries));)
        s->failed = !pt_spellings_add(&names, entry->d_name, s->err);
    if (entries)
        closedir(entries);
    const char *found = NULL;
    s->failed = s->failed || !pt_spellings_find(&names, name, &found, s->err);
    bool fits = !s->failed && found &&
                snprintf(path + length, PATH_MAX - length, "/%s", found) < (int)(PATH_MAX - length);
    pt_spellings_free(&names);
    return fits;
}

static bool is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_file_in_any_spelling(search *s, char path[PATH_MAX]) {
    char wanted[PATH_MAX], *rest = wanted;
    snprintf(wanted, sizeof wanted, "%s", path + 1);
    for (path[0] = '\0'; rest;)
        if (!append_as_spelled(s, path, strsep(&rest, "/")))
            return false;
    return is_file(path);
}

/* Returns whether the file is, or now is, in the bundle. */
static bool take(search *s, const char *path, pt_reference_kind kind) {
    bool is_new = pt_map_get(&s->bundle->seen, path) == PT_MAP_MISSING;
    if (is_new && !may_send(s->bundle, path))
        return false;
    s->failed |= is_new && !add_file(s->bundle, path, kind == PT_REFERS_TO_LIBRARY, s->err);
    return true;
}

/* As the daemon does. */
static bool take_loosely(search *s, const char *reference, pt_reference_kind kind) {
    char path[PATH_MAX];
    pt_buffer guesses = {0};
    pt_guess_paths(reference, &guesses);
    s->failed = !pt_buffer_check(&guesses, s->err);
    bool taken = false;
    for (size_t at = 0; !taken && !s->failed && at < guesses.size;
         at += strlen(guesses.data + at) + 1)
        taken = join(path, s->folder, guesses.data + at) && is_file_in_any_spelling(s, path) &&
                take(s, path, kind);
    pt_buffer_free(&guesses);
    return taken;
}

static bool follow(void *context, const char *reference, pt_reference_kind kind) {
    search *s = context;
    char path[PATH_MAX];
    bool exists = join(path, s->folder, reference) && is_file(path);
    bool is_loose = kind != PT_REFERS_TO_FILE;
    if (s->failed)
        return true;
    if (exists && take(s, path, kind)) {
        /* The daemon looks for an absolute path from the top of the uploads. */
        if (reference[0] == '/' && !(is_loose && is_below(s->folder, path)))
            s->bundle->shared = 1;
        return true;
    }
    if (is_loose && take_loosely(s, reference, kind))
        return true;
    s->failed |= exists && !remember(s->bundle, &s->bundle->skipped, path, s->err);
    return exists;
}

static bool search_file(pt_bundle *bundle, pt_bundled_file file, pt_error *err) {
    pt_mapped_file content;
    search s = {.bundle = bundle, .err = err};
    if (!pt_map_file(file.path, &content, err))
        return false;
    snprintf(s.folder, sizeof s.folder, "%.*s", (int)(strrchr(file.path, '/') - file.path),
             file.path);
    bool searched =
        pt_find_references(file.path, file.is_library, content.data, content.size, follow, &s, err);
    pt_unmap_file(&content);
    return searched ? !s.failed : pt_fail_in(err, "%.500s", file.path);
}

static bool add_folder(pt_bundle *bundle, const char *folder, pt_error *err) {
    char real[PATH_MAX];
    return realpath(folder, real) ? remember(bundle, &bundle->folders, real, err)
                                  : pt_fail(err, PT_E_IO, "%.500s: %m", folder);
}

/* A link to a model stands for the model in its own folder, unless the format is in the link's name
 * alone. */
static bool locate_model(const char *model, char path[PATH_MAX], pt_error *err) {
    char folder[PATH_MAX], real[PATH_MAX];
    const char *slash = strrchr(model, '/'), *name = slash ? slash + 1 : model;
    const char *extension = strrchr(name, '.');
    if (!realpath(model, path))
        return pt_fail(err, errno == ENOENT ? PT_E_NOT_FOUND : PT_E_IO, "%.500s: %m", model);
    if (!extension || pt_has_extension(path, extension))
        return true;
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - model), model);
    return (realpath(folder, real) && join(path, real, name)) ||
           pt_fail(err, PT_E_IO, "%.500s: the path is too long", model);
}

bool pt_bundle_gather(pt_bundle *bundle, const char *model, const char *const *folders,
                      pt_error *err) {
    char path[PATH_MAX];
    if (!locate_model(model, path, err))
        return false;
    bundle->shared = strlen(path);
    if (!add_file(bundle, path, false, err) || !add_folder(bundle, dirname(path), err))
        return false;
    for (; folders && *folders; folders++)
        if (!add_folder(bundle, *folders, err))
            return false;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(bundle->files, pt_bundled_file); i++)
        if (!search_file(bundle, PT_ITEMS(bundle->files, pt_bundled_file)[i], err))
            return false;
    return true;
}

void pt_bundle_free(pt_bundle *bundle) {
    pt_buffer_free(&bundle->files);
    pt_buffer_free(&bundle->skipped);
    pt_buffer_free(&bundle->folders);
    pt_map_free(&bundle->seen);
    pt_arena_free(&bundle->arena);
}
