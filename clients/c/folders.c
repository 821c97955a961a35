/* Converts between local and wire paths, and matches patterns inside the allowed folders. */
#include "clients/c/folders.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* The daemon would take a backslash in a name for a slash, so U+FF3C stands for it. */
static const char BACKSLASH_STAND_IN[] = "\xef\xbc\xbc";

static bool is_utf8(const char *text, size_t length) {
    size_t at = 0;
    while (at < length && pt_utf8_length(text + at))
        at += pt_utf8_length(text + at);
    return at == length;
}

/* JSON holds only UTF-8, so any other name is read as Latin-1. */
static void append_wire_name(pt_buffer *out, const char *name, size_t length) {
    bool is_latin1 = !is_utf8(name, length);
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)name[i];
        if (byte == '\\')
            pt_buffer_puts(out, BACKSLASH_STAND_IN);
        else if (is_latin1 && byte >= 0x80)
            pt_buffer_printf(out, "%c%c", 0xc0 | byte >> 6, 0x80 | (byte & 0x3f));
        else
            pt_buffer_append(out, &byte, 1);
    }
}

void pt_wire_path_append(pt_buffer *out, const char *local) {
    for (local += strspn(local, "/"); *local;) {
        size_t length = strcspn(local, "/");
        append_wire_name(out, local, length);
        local += length + strspn(local + length, "/");
        pt_buffer_puts(out, *local ? "/" : "");
    }
}

typedef enum { AS_IT_IS, WITH_BACKSLASHES, IN_LATIN1, SPELLING_COUNT } local_spelling;

/* Writes one of the local names that a wire name may have come from. None is longer than it. */
static void write_local_name(char *out, const char *name, size_t length, local_spelling spelling) {
    for (const char *end = name + length; name < end;) {
        unsigned char byte = (unsigned char)*name;
        if (spelling != AS_IT_IS && pt_starts_with(name, BACKSLASH_STAND_IN)) {
            *out++ = '\\';
            name += strlen(BACKSLASH_STAND_IN);
        } else if (spelling == IN_LATIN1 && byte <= 0xc3 && pt_utf8_length(name) == 2) {
            *out++ = (char)(byte << 6 | (name[1] & 0x3f));
            name += 2;
        } else {
            *out++ = *name++;
        }
    }
    *out = '\0';
}

bool pt_wire_path_to_local(const char *wire, char local[PATH_MAX]) {
    snprintf(local, PATH_MAX, "/");
    if (strlen(wire) + 2 > PATH_MAX)
        return false;
    for (char *end = local; *wire; end += strlen(end)) {
        size_t length = strcspn(wire, "/");
        if (length <= 2 && strspn(wire, ".") == length)
            return false;
        *end++ = '/';
        struct stat status;
        bool exists = false;
        for (local_spelling spelling = 0; spelling < SPELLING_COUNT && !exists; spelling++) {
            write_local_name(end, wire, length, spelling);
            exists = lstat(local, &status) == 0;
        }
        if (!exists)
            return false;
        wire += length + (wire[length] == '/');
    }
    return true;
}

/* The rest of `path` below `folder`, which may be "", or NULL if the path is elsewhere. */
static const char *below(const char *folder, const char *path) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

static bool is_inside(const pt_folders *folders, const char *local) {
    char real[PATH_MAX];
    if (!realpath(local, real))
        return false;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(folders->allowed, const char *); i++)
        if (below(PT_ITEMS(folders->allowed, const char *)[i], real))
            return true;
    return false;
}

bool pt_folders_allow(pt_folders *folders, const char *folder, pt_error *err) {
    char real[PATH_MAX];
    if (!realpath(folder, real))
        return pt_fail(err, PT_E_IO, "%.500s: %m", folder);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(folders->allowed, const char *); i++)
        if (strcmp(PT_ITEMS(folders->allowed, const char *)[i], real) == 0)
            return true;
    const char *copy = pt_arena_printf(&folders->arena, err, "%s", real);
    if (!copy)
        return false;
    pt_buffer_append(&folders->allowed, &copy, sizeof copy);
    return pt_buffer_check(&folders->allowed, err);
}

bool pt_folders_find(const pt_folders *folders, const char *wire, char local[PATH_MAX]) {
    struct stat status;
    return pt_wire_path_to_local(wire, local) && is_inside(folders, local) &&
           stat(local, &status) == 0 && S_ISREG(status.st_mode);
}

static bool add_name(pt_folders *folders, pt_buffer *names, const char *name, pt_error *err) {
    pt_buffer wire = {0};
    append_wire_name(&wire, name, strcspn(name, "/"));
    const char *copy = NULL;
    if (pt_buffer_check(&wire, err))
        copy = pt_arena_printf(&folders->arena, err, "%s", pt_buffer_text(&wire));
    pt_buffer_free(&wire);
    if (!copy)
        return false;
    pt_buffer_append(names, &copy, sizeof copy);
    return pt_buffer_check(names, err);
}

static bool read_names(pt_folders *folders, const char *local, pt_buffer *names, pt_error *err) {
    bool done = true;
    if (!is_inside(folders, local)) {
        /* An outer folder seems to hold only the way to the allowed ones. */
        for (uint32_t i = 0; done && i < PT_ITEM_COUNT(folders->allowed, const char *); i++) {
            const char *rest = below(local, PT_ITEMS(folders->allowed, const char *)[i]);
            done = !rest || add_name(folders, names, rest, err);
        }
        return done;
    }
    DIR *entries = opendir(local);
    if (!entries)
        return errno != ENOMEM || pt_fail(err, PT_E_OUT_OF_MEMORY, "%.500s: %m", local);
    for (struct dirent *entry = readdir(entries); done && entry; entry = readdir(entries))
        done = add_name(folders, names, entry->d_name, err);
    closedir(entries);
    return done;
}

/* Equal names end up side by side. */
static int compare_names(const void *a, const void *b) {
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    int order = strcasecmp(first, second);
    return order ? order : strcmp(first, second);
}

/* Each folder is read once. The listing belongs to `folders`. */
static bool get_listing(pt_folders *folders, const char *wire, pt_buffer *names, pt_error *err) {
    uint32_t number = pt_map_get(&folders->listing_numbers, wire);
    if (number != PT_MAP_MISSING) {
        *names = PT_ITEMS(folders->listings, pt_buffer)[number];
        return true;
    }
    char local[PATH_MAX];
    *names = (pt_buffer){0};
    number = PT_ITEM_COUNT(folders->listings, pt_buffer);
    bool done = !pt_wire_path_to_local(wire, local) || read_names(folders, local, names, err);
    if (done) {
        pt_buffer_append(&folders->listings, names, sizeof *names);
        done = pt_buffer_check(&folders->listings, err);
    }
    if (!done) {
        pt_buffer_free(names);
        return false;
    }
    if (names->size)
        qsort(names->data, PT_ITEM_COUNT(*names, char *), sizeof(char *), compare_names);
    return pt_map_put(&folders->listing_numbers, wire, number, err);
}

/* The first of the sorted names that is not before the prefix. */
static size_t lower_bound(const pt_buffer *names, const char *prefix, size_t length) {
    size_t low = 0, high = PT_ITEM_COUNT(*names, const char *);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strncasecmp(PT_ITEMS(*names, const char *)[middle], prefix, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Appends "FOLDER/NAME/" and a zero byte for each name that fits one part of a pattern. */
static bool match_part(pt_folders *folders, const char *folder, const char *part, pt_buffer *paths,
                       pt_error *err) {
    pt_buffer names;
    if (!get_listing(folders, folder, &names, err))
        return false;
    size_t length = strcspn(part, "*");
    const char *previous = part;
    if (!part[length]) /* The name may be in a folder that cannot be listed. */
        pt_buffer_printf(paths, "%s%s/%c", folder, part, 0);
    for (size_t i = lower_bound(&names, part, length); i < PT_ITEM_COUNT(names, char *); i++) {
        const char *name = PT_ITEMS(names, const char *)[i];
        if (strncasecmp(name, part, length) != 0)
            break;
        bool is_new = strcmp(name, previous) != 0 && (part[length] || strcmp(name, part) != 0);
        if (is_new && fnmatch(part, name, FNM_CASEFOLD) == 0)
            pt_buffer_printf(paths, "%s%s/%c", folder, name, 0);
        previous = name;
    }
    return pt_buffer_check(paths, err);
}

bool pt_folders_match(pt_folders *folders, const char *pattern, pt_buffer *matches, pt_error *err) {
    char parts[PATH_MAX], local[PATH_MAX];
    if (snprintf(parts, sizeof parts, "%s", pattern) >= PATH_MAX)
        return true;
    pt_buffer paths = {0};
    pt_buffer_append(&paths, "", 1);
    bool done = pt_buffer_check(&paths, err);
    for (char *rest = parts; done && rest;) {
        const char *part = strsep(&rest, "/");
        pt_buffer deeper = {0};
        for (size_t at = 0; done && at < paths.size; at += strlen(paths.data + at) + 1)
            done = match_part(folders, paths.data + at, part, &deeper, err);
        pt_buffer_free(&paths);
        paths = deeper;
    }
    for (size_t at = 0; done && at < paths.size; at += strlen(paths.data + at) + 1)
        if (pt_folders_find(folders, paths.data + at, local))
            pt_buffer_printf(matches, "%.*s%c", (int)strlen(paths.data + at) - 1, paths.data + at,
                             0);
    pt_buffer_free(&paths);
    return done && pt_buffer_check(matches, err);
}

void pt_folders_free(pt_folders *folders) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(folders->listings, pt_buffer); i++)
        pt_buffer_free(&PT_ITEMS(folders->listings, pt_buffer)[i]);
    pt_buffer_free(&folders->listings);
    pt_buffer_free(&folders->allowed);
    pt_map_free(&folders->listing_numbers);
    pt_arena_free(&folders->arena);
}
