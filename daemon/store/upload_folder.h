/* Uploads on disk: STATE/uploads/v1/N/ALGORITHM-HEX, with ".part" after the name until the file is
 * whole and verified. N is the daemon's index. A file's modification
 * time is its last use.
 *
 * All functions but pt_upload_path wait for the disk, and only one thread at a time may call them.
 */
#pragma once

#include "base/buffer.h"
#include "daemon/store/content_hash.h"
#include "daemon/store/daemon_index.h"

#include <limits.h>

/* Set `state`, to NULL for a temporary folder, and `identity`. Zero the rest. */
typedef struct {
    const char *state;
    const pt_daemon_identity *identity;
    pt_daemon_index index;
    bool has_index;
    char path[PATH_MAX]; /* Absolute. Empty until the folder is open, and then never changed. */
    int lock;            /* A descriptor of the folder, which holds the flock. */
} pt_upload_folder;

typedef struct {
    char hash[PT_CONTENT_HASH_TEXT];
    uint64_t size; /* The bytes that have arrived. */
    bool is_complete;
    double last_used;  /* In seconds since 1970. */
    pt_hasher *hasher; /* Of the `size` bytes so far; NULL if they must be hashed anew. */
} pt_upload_file;

enum { PT_UPLOAD_PATH = PATH_MAX + PT_CONTENT_HASH_TEXT + sizeof "/.part" };

/* If the folder was opened before and someone has removed it, this makes it again. */
bool pt_upload_folder_open(pt_upload_folder *folder, pt_error *err);
/* Unlocks the folder, and removes it if it is a temporary one. */
void pt_upload_folder_close(pt_upload_folder *folder);
/* Appends a pt_upload_file for each upload, the least recently used first. */
bool pt_upload_folder_list(const pt_upload_folder *folder, pt_buffer *files, pt_error *err);

const char *pt_upload_path(const pt_upload_folder *folder, const pt_upload_file *file,
                           char path[PT_UPLOAD_PATH]);
/* Whether the file is on disk with all of its `size` bytes. True if that cannot be told. */
bool pt_upload_is_intact(const pt_upload_folder *folder, const pt_upload_file *file);
/* Adds bytes at file->size, and completes the file when it has `whole_size`. A failure leaves the
 * file as it was, except that a complete file with the wrong hash is removed. */
bool pt_upload_append(const pt_upload_folder *folder, pt_upload_file *file, const pt_buffer *bytes,
                      uint64_t whole_size, pt_error *err);
void pt_upload_remove(const pt_upload_folder *folder, const pt_upload_file *file);
