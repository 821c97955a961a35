#include "base/spelling.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <string.h>
#include <wctype.h>

enum { EXACT, ANY_CASE, ANY_ENCODING, LEVEL_COUNT };
#define AMBIGUOUS (PT_MAP_MISSING - 1)

/* The letter under the accent of each character from U+00C0 on. */
static const char BARE[] = "aaaaaa ceeeeiiii nooooo  uuuuy  aaaaaa ceeeeiiii nooooo  uuuuy y"
                           "aaaaaaccccccccdd  eeeeeeeeeegggggggghh  iiiiiiiii   jjkk llllll "
                           "   nnnnnn   oooooo  rrrrrrsssssssstttt  uuuuuuuuuuuuwwyyyzzzzzz ";

/* A byte that is not UTF-8 counts as Latin-1. */
static uint32_t take_character(const char **text) {
    size_t length = pt_utf8_length(*text);
    uint32_t code = (unsigned char)*(*text)++;
    code &= length > 1 ? 0x7fu >> length : 0xff;
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (*(*text)++ & 0x3f);
    return code;
}

static uint32_t to_lower(uint32_t code) {
    static locale_t unicode;
    if (code > 127 && (unicode || (unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL))))
        return towlower_l(code, unicode);
    return code > 127 ? code : (uint32_t)tolower((int)code);
}

/* At the last level, every accent is the same mark after its letter. */
static void make_key(const char *name, int level, pt_buffer *key) {
    pt_buffer_truncate(key, 0);
    while (*name && level != ANY_ENCODING) {
        pt_buffer_append(key, &(char){(char)(level ? tolower((unsigned char)*name) : *name)}, 1);
        name++;
    }
    while (*name) {
        uint32_t code = to_lower(take_character(&name));
        if (code >= 0xc0 && code < 0xc0 + sizeof BARE - 1 && BARE[code - 0xc0] != ' ')
            pt_buffer_printf(key, "%c\1", BARE[code - 0xc0]);
        else if (code >= 0x300 && code < 0x370)
            pt_buffer_puts(key, "\1");
        else if (code > 127)
            pt_buffer_printf(key, "\2%x\2", code);
        else
            pt_buffer_append(key, &(char){(char)code}, 1);
    }
}

bool pt_spellings_add(pt_spellings *spellings, const char *name, pt_error *err) {
    uint32_t offset = (uint32_t)spellings->names.size;
    pt_buffer_append(&spellings->names, name, strlen(name) + 1);
    bool done = pt_buffer_check(&spellings->names, err);
    pt_buffer key = {0};
    for (int level = EXACT; done && level < LEVEL_COUNT; level++) {
        make_key(name, level, &key);
        uint32_t rival = pt_map_get(&spellings->offsets[level], pt_buffer_text(&key));
        uint32_t winner = rival == PT_MAP_MISSING                           ? offset
                          : level == ANY_ENCODING                           ? AMBIGUOUS
                          : strcmp(name, spellings->names.data + rival) < 0 ? offset
                                                                            : rival;
        done = pt_buffer_check(&key, err) &&
               pt_map_put(&spellings->offsets[level], pt_buffer_text(&key), winner, err);
    }
    pt_buffer_free(&key);
    return done;
}

bool pt_spellings_find(const pt_spellings *spellings, const char *name, const char **found,
                       pt_error *err) {
    uint32_t offset = PT_MAP_MISSING;
    pt_buffer key = {0};
    for (int level = EXACT; offset == PT_MAP_MISSING && level < LEVEL_COUNT; level++) {
        make_key(name, level, &key);
        offset = key.failed ? offset : pt_map_get(&spellings->offsets[level], pt_buffer_text(&key));
    }
    bool done = pt_buffer_check(&key, err);
    pt_buffer_free(&key);
    *found = offset < AMBIGUOUS ? spellings->names.data + offset : NULL;
    return done;
}

void pt_spellings_free(pt_spellings *spellings) {
    for (int level = EXACT; level < LEVEL_COUNT; level++)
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

/* First ever shorter ends of the path. Further up, a bare name might be another model's file. */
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
}

bool pt_names_a_drive(const char *path) {
    return pt_starts_with(path, "file:") || pt_starts_with(path, "\\\\") ||
           (isalpha((unsigned char)path[0]) && path[1] == ':');
}
