/* Files that clients have sent, by the hash of their content, under a quota. Loop thread only. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "daemon/store/content_hash.h"
#include "daemon/store/daemon_index.h"

#include <uv.h>

typedef struct pt_uploads pt_uploads;

/* Reads what an earlier run left, so call it before the loop runs. Without `state`, the uploads
 * last only as long as the daemon. `identity` must outlive the uploads; NULL is for a daemon that
 * has no addresses. */
pt_uploads *pt_uploads_create(uv_loop_t *loop, const char *state,
                              const pt_daemon_identity *identity, uint64_t max_file_bytes,
                              uint64_t quota_bytes, pt_error *err);
/* Call when the loop has run dry. NULL is fine. */
void pt_uploads_destroy(pt_uploads *uploads);

/* Which of the daemons that share the state folder this one is, from 0; or -1 if it has no place
 * there. Call it before the loop runs. */
int pt_uploads_daemon_index(const pt_uploads *uploads);

typedef struct {
    uint64_t offset; /* The bytes that are there. */
    bool is_complete;
} pt_upload_state;

/* Answers from the index, which does not know if a file was removed. Counts as a use of the upload,
 * and so puts off its eviction. */
pt_upload_state pt_uploads_look_up(pt_uploads *uploads, const char *hash);

typedef struct pt_upload_chunk {
    char hash[PT_CONTENT_HASH_TEXT]; /* It must have passed pt_content_hash_check. */
    uint64_t offset, whole_size;
    pt_buffer bytes;
    bool only_checks; /* Nothing is written: `state` tells how much of the upload is on disk. */
    /* Called once, maybe at once, with `error` set or else `state`. It may free the chunk. */
    void (*finished)(struct pt_upload_chunk *chunk);
    pt_upload_state state;
    pt_error error;
    pt_list link;
} pt_upload_chunk;

/* Queues the chunk, to be written after those before it. */
void pt_uploads_put(pt_uploads *uploads, pt_upload_chunk *chunk);

/* Uploads under the paths that a scene knows them by. A set never changes, and its uploads are not
 * evicted until it is released. */
typedef struct pt_upload_set pt_upload_set;

/* From an object of relative paths and hashes. The new set has a refcount of 1. */
pt_upload_set *pt_upload_set_create(pt_uploads *uploads, const cJSON *files, pt_error *err);
/* A new set with the paths of both. Where both have a path, the upload is that of `over`. */
pt_upload_set *pt_upload_set_merge(const pt_upload_set *under, const pt_upload_set *over,
                                   pt_error *err);
/* A new set with only those of its paths that are keys of `paths`, spelled as in
 * pt_upload_set_files. Other keys are ignored, and the new set may be empty. */
pt_upload_set *pt_upload_set_subset(const pt_upload_set *set, const pt_map *paths, pt_error *err);
/* NULL is fine for these four. */
pt_upload_set *pt_upload_set_retain(pt_upload_set *set);
void pt_upload_set_release(pt_upload_set *set);
/* Each path with its file on disk, for pt_import_policy. Any thread may read this while the set is
 * retained. */
const cJSON *pt_upload_set_files(const pt_upload_set *set);
/* Each path with its upload's hash, as in the parameter `files`. */
const cJSON *pt_upload_set_hashes(const pt_upload_set *set);
