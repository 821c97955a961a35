/* What the readers of the file formats work with, in the child process. */
#pragma once

#include "base/map.h"
#include "daemon/import/worker/assets.h"

#include <sodium.h>
#include <stdatomic.h>

/* Where arrays go for the daemon. Any thread may add to it. */
typedef struct {
    int descriptor;
    atomic_uint_least64_t size;
    atomic_bool failed;
} pt_reply_store;

/* The reading of one file and all that it refers to. */
typedef struct {
    crypto_generichash_state hash;
    const pt_import_policy *policy;
    pt_reply_store *store;
    pt_arena arena;
    const char *folder;
    /* See pt_model. */
    cJSON *warnings, *nodes, *meshes, *materials, *pictures, *cameras, *lights, *variants;
    cJSON *skins, *animations;
    double light_scale;
    pt_buffer queued_pictures;
    uint64_t triangles;
} pt_reader;

/* Returns the offset that the data is at. */
double pt_reply_store_add(pt_reply_store *store, const void *data, size_t size);
bool pt_reply_store_read(const pt_reply_store *store, uint64_t offset, void *data, size_t size);

/* Stores `count` items of `words` 32-bit words, and puts their offset under the key. NULL is left
 * out. */
void pt_reader_store(pt_reader *reader, cJSON *json, const char *key, const void *data,
                     size_t count, size_t words);

void pt_reader_hash(pt_reader *reader, const pt_asset *asset);
/* Reads a file that the current one refers to. */
bool pt_reader_open(pt_reader *reader, const char *folder, const char *reference, pt_asset *asset,
                    pt_error *err);
/* Says each thing once. */
void pt_reader_warn(pt_reader *reader, const char *format, ...) PT_PRINTF(2);
/* For a file that the model can do without: turns the error into a warning, unless it is a limit.
 */
bool pt_reader_do_without(pt_reader *reader, const char *what, const pt_error *err);

/* Fails if this many more triangles would pass the limit. */
bool pt_reader_has_room(const pt_reader *reader, uint64_t triangles, pt_error *err);
/* Appends an empty mesh, node, material or light. `name` may be NULL. */
cJSON *pt_reader_add_mesh(pt_reader *reader);
cJSON *pt_reader_add_node(pt_reader *reader, const char *name, uint32_t mesh);
cJSON *pt_reader_add_material(pt_reader *reader, const char *name);
cJSON *pt_reader_add_light(pt_reader *reader, const char *name, uint32_t node);
/* Checks the indices. */
bool pt_reader_add_part(pt_reader *reader, cJSON *mesh, const pt_part *part, pt_error *err);
/* For a format that holds one part and nothing else. `picture` may be PT_NO_INDEX. */
bool pt_reader_add_only_part(pt_reader *reader, pt_part part, uint32_t picture, pt_error *err);

/* Gives the picture's index. Its bytes must last until pt_reader_decode_pictures. */
uint32_t pt_reader_queue_picture(pt_reader *reader, const char *name, const void *data,
                                 size_t size);
/* Reads and queues a texture, unless `known` has it. Gives PT_NO_INDEX for an empty name, and with
 * a warning for a file that cannot be had. */
bool pt_reader_find_picture(pt_reader *reader, pt_map *known, const char *folder, const char *name,
                            uint32_t *picture, pt_error *err);
/* With `required` unset, a picture that cannot be decoded is a warning. */
bool pt_reader_decode_pictures(pt_reader *reader, bool required, pt_error *err);

/* Linear RGBA as in pt_vertex. */
uint32_t pt_pack_color(const float rgba[4]);
/* The same for formats whose colours are sRGB. */
uint32_t pt_pack_srgb_color(const float rgba[4]);
/* Where colours may run to 1 or to 255, a value this large anywhere in the file tells which. */
#define PT_LEAST_BYTE_COLOR 2.0f

bool pt_read_dae(pt_reader *reader, const pt_asset *file, pt_error *err);
bool pt_read_fbx(pt_reader *reader, const pt_asset *file, pt_error *err);
bool pt_read_gltf(pt_reader *reader, const pt_asset *file, pt_error *err);
bool pt_read_obj(pt_reader *reader, const pt_asset *file, pt_error *err);
bool pt_read_ply(pt_reader *reader, const pt_asset *file, pt_error *err);
bool pt_read_stl(pt_reader *reader, const pt_asset *file, pt_error *err);

#define pt_bad_file(err, ...) pt_fail(err, PT_E_BAD_FILE, __VA_ARGS__)
