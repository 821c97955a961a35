#include "daemon/import/worker/image/tiles.h"

#include "daemon/import/spelling.h"
#include "daemon/import/worker/child_memory.h"

#include <string.h>

typedef struct {
    pt_tiles *tiles;
    pt_arena *arena;
    const char *name_pattern;
    const char *first_folder;
} listing;

static const char *needed(const char *text) {
    pt_need_memory(text != NULL);
    return text;
}

static void note_file(void *context, const char *folder, const char *name) {
    listing *l = context;
    pt_tiles *tiles = l->tiles;
    uint32_t number = pt_udim_match(l->name_pattern, name);
    if (!number)
        return;
    tiles->exists[number] = true;
    if (!l->first_folder)
        l->first_folder = needed(pt_arena_printf(l->arena, &(pt_error){0}, "%s", folder));
    if (strcmp(folder, l->first_folder) != 0 || (tiles->first && number >= tiles->first_number))
        return;
    tiles->first = needed(pt_arena_printf(l->arena, &(pt_error){0}, "%s/%s", folder, name));
    tiles->first_number = number;
}

static void find_as_written(const pt_asset_search *search, const char *folder, const char *path,
                            pt_tiles *tiles) {
    char *pattern = (char *)needed(pt_arena_printf(search->arena, &(pt_error){0}, "%s", path));
    for (char *slash = strchr(pattern, '\\'); slash; slash = strchr(slash, '\\'))
        *slash = '/';
    tiles->pattern = pattern;
    listing l = {.tiles = tiles, .arena = search->arena, .name_pattern = basename(pattern)};
    pt_asset_list_beside(search, folder, pattern, note_file, &l);
}

void pt_tiles_find(const pt_asset_search *search, const char *folder, const char *path,
                   bool is_reference, pt_tiles *tiles) {
    *tiles = (pt_tiles){0};
    if (strlen(path) >= PATH_MAX)
        return;
    find_as_written(search, folder, path, tiles);
    pt_buffer guesses = {0};
    if (is_reference || (folder[0] && pt_names_a_drive(path)))
        pt_guess_paths(path, &guesses);
    pt_need_memory(!guesses.failed);
    for (size_t at = 0; at < guesses.size && !tiles->first; at += strlen(guesses.data + at) + 1)
        find_as_written(search, folder, guesses.data + at, tiles);
    pt_buffer_free(&guesses);
}

uint32_t pt_tiles_next(const pt_tiles *tiles, uint32_t number) {
    while (++number <= PT_LAST_UDIM)
        if (tiles->exists[number])
            return number;
    return 0;
}

const char *pt_tiles_pattern_of(const pt_tiles *tiles, const char *tile_path, pt_arena *arena) {
    const char *name = basename(tile_path), *name_pattern = basename(tiles->pattern);
    /* A file that was found in another spelling may have its number elsewhere. */
    if (!pt_udim_match(name_pattern, name))
        return needed(pt_arena_printf(arena, &(pt_error){0}, "%.*s%s", (int)(name - tile_path),
                                      tile_path, name_pattern));
    const char *number = name + (pt_udim_in(name_pattern) - name_pattern);
    return needed(pt_arena_printf(arena, &(pt_error){0}, "%.*s" PT_UDIM "%s",
                                  (int)(number - tile_path), tile_path, number + strlen("1001")));
}
