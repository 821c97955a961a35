/* Decodes all of a file's images at once, on all cores, and lists them in the manifest. */
#include "daemon/import/worker/reader.h"

#include "base/parallel.h"
#include "daemon/import/worker/image/image.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name; /* For messages; may be NULL. */
    pt_decoding decoding;
    bool is_grid;
    uint32_t tile, tile_count; /* As in pt_image_data. */
    double offset;             /* Of the texels in the reply. */
    pt_error error;
    /* For the legacy hash. photond 0.1.0 hashed a file once, at the first reference that it
     * followed, but hashed a file that it could not find at every reference. */
    bool awaits_legacy_hash, was_missing;
} queued_image;

uint32_t pt_reader_queue_image(pt_reader *reader, const char *name, const void *data, size_t size) {
    uint32_t index = PT_ITEM_COUNT(reader->queued_images, queued_image);
    queued_image image = {
        .name = name,
        .decoding = {.data = data, .size = size, .max_pixels = reader->policy->max_texture_pixels}};
    pt_buffer_append(&reader->queued_images, &image, sizeof image);
    return index;
}

/* NULL if there was no memory to queue it, which pt_reader_decode_images reports. */
static queued_image *queued_at(const pt_reader *reader, uint32_t index) {
    return reader->queued_images.failed ? NULL
                                        : &PT_ITEMS(reader->queued_images, queued_image)[index];
}

uint32_t pt_reader_queue_grid(pt_reader *reader, const char *name, const void *data, size_t size,
                              const char *grid_name) {
    uint32_t index = pt_reader_queue_image(reader, name, data, size);
    queued_image *queued = queued_at(reader, index);
    if (queued) {
        queued->is_grid = true;
        queued->decoding.grid_name = grid_name;
    }
    return index;
}

/* `first` is PT_NO_INDEX for a texture's first tile, and then becomes its index. */
static void queue_tile(pt_reader *reader, const char *name, const pt_asset *file, uint32_t number,
                       uint32_t *first) {
    crypto_generichash_update(&reader->hash, (const unsigned char *)&number, sizeof number);
    uint32_t index = pt_reader_queue_image(reader, name, file->data, file->size);
    if (*first == PT_NO_INDEX)
        *first = index;
    if (reader->queued_images.failed)
        return;
    queued_at(reader, index)->tile = number;
    queued_at(reader, *first)->tile_count++;
}

/* Reads the first tile, only for the cause of the failure: its folder may be out of bounds. */
static bool fail_without_tiles(const pt_asset_search *search, const char *folder, const char *path,
                               pt_error *err) {
    if (strpbrk(pt_udim_in(path), "/\\"))
        return pt_bad_file(err, PT_UDIM " may stand only in a file's name, and not in a folder's");
    const char *first = pt_udim_path(path, PT_FIRST_UDIM, search->arena, err);
    if (first &&
        (pt_asset_read(search, folder, first, &(pt_asset){0}, err) || err->kind == PT_E_NOT_FOUND))
        pt_error_set(err, PT_E_NOT_FOUND,
                     "no tile from %d to %d is in the asset roots or \"files\"", PT_FIRST_UDIM,
                     PT_LAST_UDIM);
    return false;
}

bool pt_reader_queue_tiles(pt_reader *reader, const char *folder, const char *path,
                           const char **short_path, pt_error *err) {
    pt_asset_search search = pt_reader_search(reader);
    pt_tiles tiles;
    pt_tiles_find(&search, folder, path, false, &tiles);
    if (tiles.first) {
        /* A stored document has only the short path, so the tiles must be those that it finds. */
        path =
            pt_tiles_pattern_of(&tiles, pt_asset_short_path(&search, tiles.first), &reader->arena);
        folder = "";
        pt_tiles_find(&search, folder, path, false, &tiles);
    }
    if (!tiles.first)
        return fail_without_tiles(&search, folder, path, err);
    *short_path = path;
    for (uint32_t number = 0, first = PT_NO_INDEX; (number = pt_tiles_next(&tiles, number));) {
        const char *tile_path = pt_udim_path(path, number, &reader->arena, err);
        pt_asset file;
        if (!tile_path || !pt_asset_read(&search, folder, tile_path, &file, err))
            return pt_fail_in(err, "tile %u", number);
        pt_reader_hash(reader, &file);
        queue_tile(reader, basename(tile_path), &file, number, &first);
    }
    return true;
}

/* Queues the tiles of a model's texture. Leaves `first` PT_NO_INDEX if it has none. */
static bool find_tiles(pt_reader *reader, const char *folder, const char *reference,
                       uint32_t *first, pt_error *err) {
    pt_tiles tiles;
    pt_asset_search search = pt_reader_search(reader);
    pt_resolver_query query = {
        .folder = folder, .path = reference, .is_reference = true, .is_leaf = true};
    if (reader->resolver)
        pt_resolver_find_tiles(reader->resolver, &query, &reader->arena, &tiles);
    else
        pt_tiles_find(&search, folder, reference, true, &tiles);
    *first = PT_NO_INDEX;
    for (uint32_t number = 0; (number = pt_tiles_next(&tiles, number));) {
        const char *path = pt_udim_path(tiles.pattern, number, &reader->arena, err);
        pt_asset file;
        if (path && pt_reader_open_new_leaf(reader, folder, path, &file, err))
            queue_tile(reader, path, &file, number, first);
        else if (!pt_reader_skip_optional(reader, "a tile", err))
            return false;
    }
    return pt_buffer_check(&reader->queued_images, err);
}

static void repeat_in_legacy_hash(pt_reader *reader, queued_image *queued) {
    if (queued->was_missing)
        pt_reader_hash_legacy(reader, &(pt_asset){0});
    else if (queued->awaits_legacy_hash)
        pt_reader_hash_legacy(reader, &(pt_asset){.data = (char *)queued->decoding.data,
                                                  .size = queued->decoding.size});
    queued->awaits_legacy_hash = false;
}

static bool find_image(pt_reader *reader, pt_map *known, const char *folder, const char *name,
                       bool is_new, uint32_t *image, pt_error *err) {
    *image = PT_NO_INDEX;
    const char *path = pt_arena_printf(&reader->arena, err, "%s/%s", folder, name);
    if (!path)
        return false;
    if (!*name)
        return true;
    *image = pt_map_get(known, path);
    if (*image != PT_MAP_MISSING) {
        if (!is_new)
            repeat_in_legacy_hash(reader, &PT_ITEMS(reader->queued_images, queued_image)[*image]);
        return true;
    }
    if (pt_udim_in(name) && !find_tiles(reader, folder, name, image, err))
        return false;
    if (*image != PT_NO_INDEX) {
        queued_at(reader, *image)->was_missing = true;
        if (!is_new)
            repeat_in_legacy_hash(reader, queued_at(reader, *image));
        return pt_map_put(known, path, *image, err);
    }
    pt_asset asset;
    if (!(is_new ? pt_reader_open_new_leaf : pt_reader_open_leaf)(reader, folder, name, &asset,
                                                                  err)) {
        pt_reader_note_unresolved(reader, folder, name, err);
        return pt_reader_skip_optional(reader, "a texture", err);
    }
    *image = pt_reader_queue_image(reader, path + strlen(folder) + 1, asset.data, asset.size);
    if (!pt_buffer_check(&reader->queued_images, err))
        return false;
    queued_image *queued = &PT_ITEMS(reader->queued_images, queued_image)[*image];
    queued->awaits_legacy_hash = is_new;
    queued->was_missing = !reader->resolver && !pt_legacy_finds(name, &asset);
    return pt_map_put(known, path, *image, err);
}

bool pt_reader_find_image(pt_reader *reader, pt_map *known, const char *folder, const char *name,
                          uint32_t *image, pt_error *err) {
    return find_image(reader, known, folder, name, false, image, err);
}

bool pt_reader_find_new_image(pt_reader *reader, pt_map *known, const char *folder,
                              const char *name, uint32_t *image, pt_error *err) {
    return find_image(reader, known, folder, name, true, image, err);
}

static void decode_range(void *context, size_t begin, size_t end) {
    pt_reader *reader = context;
    for (size_t i = begin; i < end; i++) {
        queued_image *queued = &PT_ITEMS(reader->queued_images, queued_image)[i];
        pt_decoding *d = &queued->decoding;
        if (pt_decode_image(d, &queued->error))
            queued->offset = pt_reply_store_add(reader->store, d->texels, pt_decoded_size(d));
        free(d->texels);
    }
}

static void warn_of_omissions(pt_reader *reader, const queued_image *queued) {
#define WARNING(name, warning) warning,
    static const char *const warnings[] = {PT_OMISSIONS(WARNING)};
    for (int i = 0; i < PT_OMISSION_COUNT; i++)
        if (queued->decoding.omissions >> i & 1)
            pt_reader_warn(reader, "%s%s%s", queued->name ? queued->name : "",
                           queued->name ? ": " : "", warnings[i]);
}

static void describe(const pt_reader *reader, const queued_image *queued, cJSON *json) {
    const pt_image_data *image = &queued->decoding.result;
    cJSON_AddNumberToObject(json, "texels", queued->offset);
    cJSON_AddNumberToObject(json, "kind", image->kind);
    cJSON_AddNumberToObject(json, "width", image->width);
    cJSON_AddNumberToObject(json, "height", image->height);
    cJSON_AddBoolToObject(json, "floats", image->floats);
    if (image->shorts)
        cJSON_AddTrueToObject(json, "shorts");
    if (image->premultiplied)
        cJSON_AddTrueToObject(json, "premultiplied");
    if (image->has_other_profile && !reader->ignores_color_profiles)
        cJSON_AddTrueToObject(json, "has_other_profile");
    if (queued->tile)
        cJSON_AddNumberToObject(json, "tile", queued->tile);
    if (queued->tile_count)
        cJSON_AddNumberToObject(json, "tile_count", queued->tile_count);
    cJSON *xy = image->has_chromaticities ? cJSON_AddArrayToObject(json, "chromaticities") : NULL;
    for (int i = 0; xy && i < 4; i++)
        pt_json_push(xy, cJSON_CreateDoubleArray(image->chromaticities.xy[i], 2));
    if (image->kind == PT_IMAGE)
        return;
    cJSON_AddNumberToObject(json, "depth", image->depth);
    pt_json_add(json, "placement",
                cJSON_CreateDoubleArray(image->placement, PT_COUNT(image->placement)));
}

bool pt_reader_decode_images(pt_reader *reader, pt_decode_purpose purpose, pt_error *err) {
    if (!pt_buffer_check(&reader->queued_images, err))
        return false;
    queued_image *queue = PT_ITEMS(reader->queued_images, queued_image);
    size_t count = PT_ITEM_COUNT(reader->queued_images, queued_image);
    for (size_t i = 0; i < count; i++)
        queue[i].decoding.purpose = queue[i].is_grid ? PT_DECODE_GRID
                                    : queue[i].tile  ? PT_DECODE_TEXTURE
                                                     : purpose;
    pt_parallel_for(count, 1, decode_range, reader);
    for (size_t i = 0; i < count; i++) {
        const queued_image *queued = &queue[i];
        cJSON *json = cJSON_CreateObject();
        pt_json_push(reader->images, json);
        if (!queued->error.kind) {
            describe(reader, queued, json);
            warn_of_omissions(reader, queued);
            reader->is_new_kind |= purpose != PT_DECODE_TEXTURE && queued->decoding.is_new_kind;
            continue;
        }
        *err = queued->error;
        if (queued->name)
            pt_error_prepend(err, "%s", queued->name);
        if (purpose != PT_DECODE_TEXTURE ||
            !pt_reader_skip_optional(reader, queued->is_grid ? "a grid" : "a texture", err))
            return false;
    }
    return true;
}
