/* What the loop thread knows of the uploads, so that it never has to ask the disk. */
#pragma once

#include "base/list.h"
#include "daemon/store/upload_folder.h"
#include "daemon/store/uploads.h"

typedef struct {
    pt_upload_file file;
    pt_list link;
    size_t refcount;
} pt_upload;

struct pt_uploads {
    uv_loop_t *loop;
    pt_upload_folder folder;
    uint64_t max_file_bytes, quota_bytes;
    void *by_hash;
    pt_list by_use; /* The least recently used first. */
    uint64_t count, bytes, held_bytes;

    /* One chunk at a time goes to the disk, so that files change in the order that the index does.
     */
    pt_list chunks;
    pt_upload *writing;
    pt_upload_file written; /* The worker's copy. */
    pt_list evicted;
    uv_work_t work;
};

pt_upload *pt_upload_find(const pt_uploads *uploads, const char *hash);
pt_upload *pt_upload_add(pt_uploads *uploads, const pt_upload_file *file, pt_error *err);
/* Takes it out of the index, and leaves it for pt_upload_free. */
void pt_upload_forget(pt_uploads *uploads, pt_upload *upload);
void pt_upload_free(pt_upload *upload);
/* Makes it the most recently used. */
void pt_upload_use(pt_uploads *uploads, pt_upload *upload);
