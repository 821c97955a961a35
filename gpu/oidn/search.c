#include "gpu/oidn/search.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/trust.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    bool for_card;
    pt_oidn_visitor visit;
} search;

static bool has_file(const char *folder, const char *name) {
    char path[PATH_MAX];
    return pt_path_join(path, folder, name) && access(path, F_OK) == 0;
}

/* Expands `pattern` below `folder`, whose own name is taken literally. The caller frees `found` if
 * there is a match. */
static bool expand(const char *folder, const char *pattern, glob_t *found) {
    char escaped[2 * PATH_MAX], whole[PATH_MAX];
    size_t length = 0;
    for (const char *c = folder; *c && length + 2 < sizeof escaped; c++) {
        if (strchr("*?[\\", *c))
            escaped[length++] = '\\';
        escaped[length++] = *c;
    }
    escaped[length] = '\0';
    return pt_path_join(whole, escaped, pattern) && glob(whole, GLOB_NOSORT, NULL, found) == 0;
}

/* The library loads its modules and its dependencies from its own folder, so all the libraries
 * there must be trusted, and nobody else may be able to add one. */
static bool check_libraries(const char *folder, pt_error *err) {
    if (!pt_check_trusted_path(folder, err))
        return false;
    DIR *listing = opendir(folder);
    if (!listing)
        return pt_fail(err, PT_E_NOT_FOUND, "%s: %s", folder, strerror(errno));
    bool trusted = true;
    for (const struct dirent *entry = readdir(listing); entry && trusted; entry = readdir(listing))
        trusted =
            !strstr(entry->d_name, ".so") || pt_check_trusted_entry(folder, entry->d_name, err);
    closedir(listing);
    return trusted;
}

static bool try_folder(const search *s, const char *folder) {
    char real[PATH_MAX], library[PATH_MAX];
    if (!has_file(folder, PT_OIDN_LIBRARY_NAME) || !realpath(folder, real) ||
        !pt_path_join(library, real, PT_OIDN_LIBRARY_NAME))
        return false;
    if (s->for_card) {
        glob_t modules;
        if (!expand(real, "libOpenImageDenoise_device_cuda.so*", &modules))
            return false;
        globfree(&modules);
    }
    pt_error err;
    if (check_libraries(real, &err))
        return s->visit(library, s->for_card);
    pt_log(PT_LOG_WARNING, "%s is not loaded, since %s. To load it all the same, set oidn_library.",
           library, err.message);
    return false;
}

static int newest_first(const void *a, const void *b) {
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

/* `folder` may be NULL. A relative one is skipped, because the working folder is often the one that
 * holds other people's scenes. */
static bool try_pattern(const search *s, const char *folder, const char *pattern) {
    glob_t found;
    if (!folder || folder[0] != '/' || !expand(folder, pattern, &found))
        return false;
    qsort((void *)found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, newest_first);
    bool done = false;
    for (size_t i = 0; i < found.gl_pathc && !done; i++)
        done = try_folder(s, found.gl_pathv[i]);
    globfree(&found);
    return done;
}

/* An environment may have conda's package, or Blender as the Python module bpy. */
static bool try_environment(const search *s, const char *prefix) {
    return try_pattern(s, prefix, "lib") ||
           try_pattern(s, prefix, "lib/python3*/site-packages/bpy/lib");
}

/* Cuts the last name off an absolute path. Returns false when nothing is left. */
static bool go_up(char *path) {
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash && slash != path;
}

/* The environment that this program is installed in need not be active. */
static bool try_own_environment(const search *s) {
    char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path))
        return false;
    while (go_up(path))
        if (has_file(path, "conda-meta") || has_file(path, "pyvenv.cfg"))
            return try_environment(s, path);
    return false;
}

/* Blender's archives have `lib` beside the program. */
static bool try_blender_on_path(const search *s) {
    for (const char *rest = getenv("PATH"); rest && *rest;) {
        int length = (int)strcspn(rest, ":");
        char program[PATH_MAX], real[PATH_MAX];
        bool fits = snprintf(program, sizeof program, "%.*s/blender", length, rest) < PATH_MAX;
        if (fits && rest[0] == '/' && realpath(program, real) && go_up(real) &&
            try_pattern(s, real, "lib"))
            return true;
        rest += length + (rest[length] == ':');
    }
    return false;
}

static bool try_usual_places(const search *s) {
    static const char *const in_home[] = {
        "[Bb]lender*/lib",
        ".local/lib/python3*/site-packages/bpy/lib",
        ".local/share/flatpak/app/org.blender.Blender/current/active/files/blender/lib",
        ".local/share/Steam/steamapps/common/Blender/lib",
    };
    static const char *const in_root[] = {
        "opt/oidn*/lib",
        "opt/[Bb]lender*/lib",
        "usr/local/[Bb]lender*/lib",
        "snap/blender/current/lib",
        "var/lib/flatpak/app/org.blender.Blender/current/active/files/blender/lib",
    };
    for (size_t i = 0; i < PT_COUNT(in_home); i++)
        if (try_pattern(s, getenv("HOME"), in_home[i]))
            return true;
    for (size_t i = 0; i < PT_COUNT(in_root); i++)
        if (try_pattern(s, "/", in_root[i]))
            return true;
    return false;
}

bool pt_oidn_search(bool for_card, pt_oidn_visitor visit) {
    const search s = {.for_card = for_card, .visit = visit};
    return try_environment(&s, getenv("CONDA_PREFIX")) ||
           try_environment(&s, getenv("VIRTUAL_ENV")) || try_own_environment(&s) ||
           try_blender_on_path(&s) || try_usual_places(&s);
}
