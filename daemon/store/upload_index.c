#include "daemon/store/upload_index.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The hash is a pt_upload's first member, so an upload and a hash compare alike. */
static int compare_hashes(const void *a, const void *b) {
    return strcmp(a, b);
}

pt_upload *pt_upload_find(const pt_uploads *uploads, const char *hash) {
    pt_upload **slot = tfind(hash, &uploads->by_hash, compare_hashes);
    return slot ? *slot : NULL;
}

pt_upload *pt_upload_add(pt_uploads *uploads, const pt_upload_file *file, pt_error *err) {
    pt_upload *upload = pt_alloc(1, sizeof *upload, err);
    if (!upload)
        return NULL;
    upload->file = *file;
    if (!tsearch(upload, &uploads->by_hash, compare_hashes)) {
        pt_error_set(err, PT_E_OUT_OF_MEMORY, "out of host memory for an upload");
        free(upload);
        return NULL;
    }
    pt_list_append(&uploads->by_use, &upload->link);
    uploads->count++;
    uploads->bytes += file->size;
    return upload;
}

void pt_upload_update(pt_uploads *uploads, pt_upload *upload, const pt_upload_file *file) {
    uploads->bytes += file->size - upload->file.size;
    if (upload->refcount)
        uploads->retained_bytes += file->size - upload->file.size;
    upload->file = *file;
}

void pt_upload_empty(pt_uploads *uploads, pt_upload *upload) {
    pt_upload_file empty = {0};
    memcpy(empty.hash, upload->file.hash, sizeof empty.hash);
    free(upload->file.hasher);
    pt_upload_update(uploads, upload, &empty);
}

void pt_upload_forget(pt_uploads *uploads, pt_upload *upload) {
    tdelete(upload, &uploads->by_hash, compare_hashes);
    pt_list_remove(&upload->link);
    uploads->count--;
    uploads->bytes -= upload->file.size;
}

void pt_upload_free(pt_upload *upload) {
    free(upload->file.hasher);
    free(upload);
}

static void touched(uv_fs_t *request) {
    uv_fs_req_cleanup(request);
    free(request);
}

void pt_upload_use(pt_uploads *uploads, pt_upload *upload) {
    pt_list_remove(&upload->link);
    pt_list_append(&uploads->by_use, &upload->link);
    struct timespec clock;
    clock_gettime(CLOCK_REALTIME, &clock);
    double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
    /* At most once a second, so that requests cannot queue up work without end. */
    if (!upload->file.is_complete || now - upload->file.last_used < 1)
        return;
    uv_fs_t *request = malloc(sizeof *request);
    if (!request)
        return;
    char path[PT_UPLOAD_PATH];
    upload->file.last_used = now;
    if (uv_fs_utime(uploads->loop, request, pt_upload_path(&uploads->folder, &upload->file, path),
                    now, now, touched) != 0)
        free(request);
}
