/* What the loop thread knows of the uploads, so that it never has to ask the disk. */
#pragma once

#include "base/list.h"
#include "daemon/store/upload_folder.h"
#include "daemon/store/uploads.h"

typedef struct {
    pt_upload_file file;
    pt_list link;
    size_t refcount; /* The upload sets that keep it from eviction. */
} pt_upload;

struct pt_uploads {
    uv_loop_t *loop;
    pt_upload_folder folder;
    uint64_t max_file_bytes, quota_bytes;
    void *by_hash;  /* A tsearch tree. */
    pt_list by_use; /* The least recently used first. */
    uint64_t count, bytes;
    uint64_t retained_bytes; /* Of the uploads that cannot be evicted. */

    /* One chunk at a time goes to the disk, so that files change in the order that the index does.
     */
    pt_list chunks;
    pt_upload *writing;     /* The upload of the first chunk, while it is checked or written. */
    bool is_intact;         /* What the worker's check found. */
    pt_upload_file written; /* The worker's copy of writing->file. */
    pt_list evicted;        /* For the worker to delete before it writes. */
    uv_work_t work;
};

pt_upload *pt_upload_find(const pt_uploads *uploads, const char *hash);
pt_upload *pt_upload_add(pt_uploads *uploads, const pt_upload_file *file, pt_error *err);
/* Records what the upload's file now holds. */
void pt_upload_update(pt_uploads *uploads, pt_upload *upload, const pt_upload_file *file);
/* Records that the upload has no bytes. It stays in the index for the sets that retain it. */
void pt_upload_empty(pt_uploads *uploads, pt_upload *upload);
/* Takes the upload out of the index, and leaves it for pt_upload_free. */
void pt_upload_forget(pt_uploads *uploads, pt_upload *upload);
void pt_upload_free(pt_upload *upload);
/* Makes the upload the most recently used, also on disk for the next run. */
void pt_upload_use(pt_uploads *uploads, pt_upload *upload);
