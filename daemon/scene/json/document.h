/* Scene documents: the JSON codec of the scene graph.
 *
 * A document is a graph whose elements also remember their JSON, with the files that they name and
 * the scene's hash. A JSON Merge Patch costs what it touches: only the entries that it names are
 * copied, checked and decoded. A document is immutable. None of this runs on the loop thread. */
#pragma once

#include "base/map.h"
#include "daemon/scene/graph.h"
#include "daemon/scene/sync/cache.h"
#include "daemon/scene/warnings.h"

typedef struct {
    pt_graph *graph;
    char hash[PT_HASH_TEXT];
    pt_warnings warnings;
    pt_warnings warnings_when_timed; /* Further ones, for a picture that has a `time`. */
    /* The rest is the codec's own. */
    const struct pt_file_index *files;
    bool has_stray_keys; /* It has keys that look like those of a model, and are not. */
    /* Which kinds of warning ignored_keys.c gave. */
    bool has_ignored_keys[PT_TABLE_COUNT], has_unsuited_materials;
    pt_digest *digests;     /* What the hash is made from: see hash.c. */
    uint64_t next_sequence; /* For the next entry that is added. */
} pt_document;

typedef struct {
    pt_cache *cache;
    const pt_import_policy *policy;
    bool brings_uploads; /* For a patch: the policy's uploads may differ from the base's. */
    bool leaves_unlit;   /* A scene with no light does not get the environment "auto". */
    bool is_checkpoint;  /* For a load: the document is a checkpoint's. */
    const atomic_bool *cancelled;
} pt_document_params;

/* Whether a load's path, which may be NULL, names a model and not a scene document. */
bool pt_is_model_path(const char *path);

/* From a scene document or a model at `path`; or if that is NULL from `json`, which is taken. */
pt_document *pt_document_load(const pt_document_params *params, const char *path, cJSON *json,
                              pt_error *err);
/* The result does not depend on `base` staying alive. */
pt_document *pt_document_patch(const pt_document_params *params, const pt_document *base,
                               const cJSON *patch, pt_error *err);
void pt_document_destroy(pt_document *document);
/* The graph with its `keyed` elements as they are at `time`. It has the same numbers and origin.
 * Destroy it before the document. */
pt_graph *pt_document_graph_at(const pt_document *document, pt_cache *cache, double time,
                               pt_error *err);

/* Appends the document's text; if `canonical`, with sorted keys. */
bool pt_document_print(const pt_document *document, bool canonical, pt_buffer *out, pt_error *err);

/* The files that were read for the document, each path once. NULL after the last. */
const pt_model *pt_document_file(const pt_document *document, uint32_t number);
/* The same, with the files that could not be read too. */
const pt_model *pt_document_attempt(const pt_document *document, uint32_t number);
/* The file with this path, if it was read; or NULL. */
const pt_model *pt_document_find_file(const pt_document *document, const char *path);

/* Says where a document's fault is: in the file at `path`, or in the request if that is NULL. Other
 * errors are left as they are. Returns false. */
bool pt_blame_document(const char *path, pt_error *err);

#define pt_no_room_for_document(err)                                                               \
    pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for the document")
