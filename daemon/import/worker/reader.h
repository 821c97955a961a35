/* What the reader of a file format works with, in the child process. A reader turns one file into
 * JSON entries of the reply's manifest, and into arrays that those entries name by offset. */
#pragma once

#include "base/map.h"
#include "daemon/import/worker/assets.h"
#include "daemon/import/worker/image/image.h"
#include "daemon/import/worker/reply_store.h"
#include "daemon/import/worker/resolver.h"
#include "daemon/import/worker/vertex_color.h"

#include <sodium.h>

/* The state of importing one file, with the side files that it refers to. */
typedef struct {
    crypto_generichash_state hash;        /* Of every file read so far, in order. */
    crypto_generichash_state legacy_hash; /* As in pt_model. */
    bool is_new_kind; /* The file is an image that photond 0.1.0 could not decode. */
    const pt_import_policy *policy;
    pt_reply_store *store;
    /* Set only in asset.resolve, which wants nothing but the file's references. A format's reader
     * may then skip all else, and leaves come back empty. */
    pt_resolver *resolver;
    pt_dependency_log dependencies;
    cJSON *unresolved; /* As in pt_model. */
    pt_map unresolved_seen;
    pt_arena arena;       /* Freed when the file is done. */
    const char *folder;   /* Where the file is, and so where its side files are sought. */
    const cJSON *options; /* Of a USD stage, as in options.h; or NULL. */
    /* The file's entry in the manifest, and its lists, which become those of pt_model. */
    cJSON *entry;
    cJSON *warnings, *nodes, *meshes, *materials, *images, *cameras, *lights, *variants;
    cJSON *skins, *animations;
    double light_scale;
    double origin[3]; /* What the positions of every mesh are measured from: see recenter.h. */
    bool ignores_color_profiles; /* The format says that its images' profiles mean nothing. */
    pt_buffer queued_images;     /* Awaiting pt_reader_decode_images. */
    uint64_t triangles;          /* Added so far, to be held to max_triangles. */
} pt_reader;

/* Adds the lists to `entry`, the file's entry in the manifest. */
void pt_reader_init(pt_reader *reader, const pt_import_policy *policy, pt_reply_store *store,
                    cJSON *entry);
void pt_reader_free(pt_reader *reader);

/* Adds `count` items of `words` 32-bit words to the reply, and puts their offset in `json` under
 * the key. Does nothing if `data` is NULL. */
void pt_reader_store(pt_reader *reader, cJSON *json, const char *key, const void *data,
                     size_t count, size_t words);

/* A search that reads into this reader's arena and records this reader's dependencies. */
pt_asset_search pt_reader_search(pt_reader *reader);
/* Adds a file's bytes to the model's hash. Stored checkpoints hold that hash, so neither the method
 * nor the order in which a format opens its side files may change. */
void pt_reader_hash(pt_reader *reader, const pt_asset *asset);
/* Adds a file to the legacy hash alone. An empty asset stands for a file that was not found. */
void pt_reader_hash_legacy(pt_reader *reader, const pt_asset *asset);
/* Whether photond 0.1.0 would have found this asset by this reference. A wrong "no" does no harm,
 * since the model's own hash is then the one that 0.1.0 made. */
bool pt_legacy_finds(const char *reference, const pt_asset *asset);
/* Reads and hashes a side file, which a file in `folder` names by `reference`. */
bool pt_reader_open(pt_reader *reader, const char *folder, const char *reference, pt_asset *asset,
                    pt_error *err);
/* The same for a leaf: a side file that names no others, such as a texture or a buffer. */
bool pt_reader_open_leaf(pt_reader *reader, const char *folder, const char *reference,
                         pt_asset *asset, pt_error *err);
/* The same for a leaf that photond 0.1.0 never looked for, which the legacy hash leaves out. */
bool pt_reader_open_new_leaf(pt_reader *reader, const char *folder, const char *reference,
                             pt_asset *asset, pt_error *err);
/* Call on giving up on a reference, with the error of opening it. If that says that there is no
 * such file, the client is told so as data. */
void pt_reader_note_unresolved(pt_reader *reader, const char *folder, const char *reference,
                               const pt_error *cause);
/* Adds a warning, unless the model has the same one already. */
void pt_reader_warn(pt_reader *reader, const char *format, ...) PT_PRINTF(2);
/* For an error in a side file that the model can do without: warns that `what` is left out, and
 * returns true. Returns false if the error is a limit or a lack of memory, which stay errors. */
bool pt_reader_skip_optional(pt_reader *reader, const char *what, const pt_error *err);

/* Fails if this many more triangles would exceed max_triangles. */
bool pt_reader_check_triangles(const pt_reader *reader, uint64_t triangles, pt_error *err);
/* These append an empty mesh, node, material or light, and return it. `name` may be NULL. */
cJSON *pt_reader_add_mesh(pt_reader *reader);
cJSON *pt_reader_add_node(pt_reader *reader, const char *name, uint32_t mesh);
cJSON *pt_reader_add_material(pt_reader *reader, const char *name);
cJSON *pt_reader_add_light(pt_reader *reader, const char *name, uint32_t node);
/* Checks a submesh's indices, copies its arrays to the reply and appends it to the mesh. */
bool pt_reader_add_submesh(pt_reader *reader, cJSON *mesh, const pt_submesh *submesh,
                           pt_error *err);
/* Appends the material of a format that has none. It is white under vertex colours or an image,
 * which is the base colour texture or PT_NO_INDEX. */
void pt_reader_add_plain_material(pt_reader *reader, bool has_colors, uint32_t image);

/* Queues an encoded image and returns its index. Its bytes must last until it is decoded. */
uint32_t pt_reader_queue_image(pt_reader *reader, const char *name, const void *data, size_t size);
/* The same for a medium's grid. `grid_name` chooses among those of a VDB file, and may be NULL. */
uint32_t pt_reader_queue_grid(pt_reader *reader, const char *name, const void *data, size_t size,
                              const char *grid_name);
/* Reads and queues the tiles of a document's texture, and gives the path by which they are found
 * from the asset roots or the uploads. */
bool pt_reader_queue_tiles(pt_reader *reader, const char *folder, const char *path,
                           const char **short_path, pt_error *err);
/* Reads and queues a texture's file, or its UDIM tiles, unless the map `known` has it. The index is
 * PT_NO_INDEX for an empty name, and also, with a warning, for a file that cannot be read. */
bool pt_reader_find_image(pt_reader *reader, pt_map *known, const char *folder, const char *name,
                          uint32_t *image, pt_error *err);
/* The same for a texture that photond 0.1.0 never looked for. */
bool pt_reader_find_new_image(pt_reader *reader, pt_map *known, const char *folder,
                              const char *name, uint32_t *image, pt_error *err);
/* Decodes the queued images. A model's texture that cannot be decoded is only a warning. */
bool pt_reader_decode_images(pt_reader *reader, pt_decode_purpose purpose, pt_error *err);

/* The readers of the model formats. */
bool pt_read_dae(pt_reader *reader, const pt_asset *file, pt_error *err);
bool pt_read_fbx(pt_reader *reader, const pt_asset *file, pt_error *err);
bool pt_read_gltf(pt_reader *reader, const pt_asset *file, pt_error *err);
bool pt_read_obj(pt_reader *reader, const pt_asset *file, pt_error *err);
bool pt_read_ply(pt_reader *reader, const pt_asset *file, pt_error *err);
bool pt_read_stl(pt_reader *reader, const pt_asset *file, pt_error *err);
bool pt_read_usd(pt_reader *reader, const pt_asset *file, pt_error *err);

/* These read an NPY file into `json`, the manifest's entry for a pt_imported_array. */
bool pt_read_floats(pt_reader *reader, const pt_asset *file, cJSON *json, pt_error *err);
bool pt_read_indices(pt_reader *reader, const pt_asset *file, cJSON *json, pt_error *err);

#define pt_bad_file(err, ...) pt_fail(err, PT_E_BAD_FILE, __VA_ARGS__)
