/* Folds names with utf8proc, and lists the paths that a reference may mean. */
#include "daemon/import/spelling.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static void append_code_point(pt_buffer *out, utf8proc_int32_t code) {
    utf8proc_uint8_t bytes[4];
    pt_buffer_append(out, bytes, (size_t)utf8proc_encode_char(code, bytes));
}

/* Moves past one character. A byte that is not UTF-8 counts as Latin-1. */
static utf8proc_int32_t take_code_point(const char **text) {
    utf8proc_int32_t code = 0;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)*text, -1, &code);
    if (length < 1)
        code = (unsigned char)**text;
    *text += PT_MAX(length, 1);
    return code;
}

static void normalize(const char *name, pt_buffer *key) {
    pt_buffer valid = {0};
    while (*name)
        append_code_point(&valid, take_code_point(&name));
    utf8proc_uint8_t *decomposed = utf8proc_NFD((const utf8proc_uint8_t *)pt_buffer_text(&valid));
    if (decomposed && !valid.failed)
        pt_buffer_puts(key, (const char *)decomposed);
    else
        key->failed = true;
    free(decomposed);
    pt_buffer_free(&valid);
}

/* Sets keys[level] to the text that is equal for all names that agree at that level. Lower case is
 * used in place of full case folding, under which "Maße" and "Masse" would be one name. */
static bool fold(const char *name, pt_buffer keys[PT_SPELLING_LEVEL_COUNT], pt_error *err) {
    pt_buffer_puts(&keys[PT_SPELLING_EXACT], name);
    for (const char *c = name; *c; c++)
        pt_buffer_append(&keys[PT_SPELLING_ASCII_CASE], &(char){(char)tolower((unsigned char)*c)},
                         1);
    normalize(name, &keys[PT_SPELLING_NORMALIZED]);
    for (const char *c = pt_buffer_text(&keys[PT_SPELLING_NORMALIZED]); *c;)
        append_code_point(&keys[PT_SPELLING_NORMALIZED_CASE],
                          utf8proc_tolower(take_code_point(&c)));
    for (int level = 0; level < PT_SPELLING_LEVEL_COUNT; level++)
        if (!pt_buffer_check(&keys[level], err))
            return false;
    return true;
}

static void free_keys(pt_buffer keys[PT_SPELLING_LEVEL_COUNT]) {
    for (int level = 0; level < PT_SPELLING_LEVEL_COUNT; level++)
        pt_buffer_free(&keys[level]);
}

bool pt_spellings_add(pt_spellings *spellings, const char *name, pt_error *err) {
    uint32_t offset = (uint32_t)spellings->names.size;
    pt_buffer_append(&spellings->names, name, strlen(name) + 1);
    pt_buffer keys[PT_SPELLING_LEVEL_COUNT] = {0};
    bool done = pt_buffer_check(&spellings->names, err) && fold(name, keys, err);
    for (int level = 0; done && level < PT_SPELLING_LEVEL_COUNT; level++) {
        const char *key = pt_buffer_text(&keys[level]);
        uint32_t rival = pt_map_get(&spellings->offsets[level], key);
        if (rival == PT_MAP_MISSING || strcmp(name, spellings->names.data + rival) < 0)
            done = pt_map_put(&spellings->offsets[level], key, offset, err);
    }
    free_keys(keys);
    return done;
}

bool pt_spellings_find(const pt_spellings *spellings, const char *name, const char **found,
                       pt_error *err) {
    uint32_t offset = PT_MAP_MISSING;
    pt_buffer keys[PT_SPELLING_LEVEL_COUNT] = {0};
    bool done = fold(name, keys, err);
    for (int level = 0; done && offset == PT_MAP_MISSING && level < PT_SPELLING_LEVEL_COUNT;
         level++)
        offset = pt_map_get(&spellings->offsets[level], pt_buffer_text(&keys[level]));
    free_keys(keys);
    *found = offset == PT_MAP_MISSING ? NULL : spellings->names.data + offset;
    return done;
}

void pt_spelling_pattern(const char *path, pt_buffer *pattern) {
    pt_buffer_truncate(pattern, 0);
    while (*path) {
        utf8proc_int32_t code = take_code_point(&path);
        const char *rest = path;
        /* A letter and the combining mark after it may be one character in another spelling. */
        bool has_mark = *rest && utf8proc_get_property(take_code_point(&rest))->combining_class;
        bool is_plain = code == '/' || (code < 0x80 && !has_mark && !strchr("*?[]", code));
        if (is_plain)
            append_code_point(pattern, code);
        else if (!pattern->size || pattern->data[pattern->size - 1] != '*')
            pt_buffer_puts(pattern, "*");
    }
}

void pt_spellings_free(pt_spellings *spellings) {
    for (int level = 0; level < PT_SPELLING_LEVEL_COUNT; level++)
        pt_map_free(&spellings->offsets[level]);
    pt_buffer_free(&spellings->names);
}

static void add_guess(pt_buffer *guesses, const char *start, const char *folder, const char *end) {
    size_t first = guesses->size;
    pt_buffer_printf(guesses, "%s%s%s%c", start, folder, end, 0);
    for (size_t i = first; i < guesses->size; i++)
        if (guesses->data[i] == '\\')
            guesses->data[i] = '/';
}

/* Ever shorter suffixes of the path come first, and then the usual texture folders. In a parent
 * folder the bare name is not tried, since it might be another model's file. */
void pt_guess_paths(const char *reference, pt_buffer *guesses) {
    static const char *const starts[] = {"", "../", "../../"};
    static const char *const usual[] = {"textures/", "maps/", "images/"};
    const char *name = "";
    for (size_t up = 0; up < PT_COUNT(starts); up++) {
        for (const char *end = reference; end; end = strpbrk(end, "/\\")) {
            name = end += strspn(end, "/\\");
            if (*end && (!up || strpbrk(end, "/\\")))
                add_guess(guesses, starts[up], "", end);
        }
    }
    for (size_t i = 0; *name && i < 2 * PT_COUNT(usual); i++)
        add_guess(guesses, starts[i / PT_COUNT(usual)], usual[i % PT_COUNT(usual)], name);
    if (*name) /* Gazebo keeps a model's meshes/ beside its materials/textures/. */
        add_guess(guesses, "../", "materials/textures/", name);
}

bool pt_names_a_drive(const char *path) {
    return pt_starts_with(path, "file:") || pt_starts_with(path, "\\\\") ||
           (isalpha((unsigned char)path[0]) && path[1] == ':');
}
