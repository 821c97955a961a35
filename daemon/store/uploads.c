/* Takes chunks in turn, checks them against the limits, and evicts the least recently used uploads
 * to make room. */
#include "daemon/store/upload_index.h"

#include "base/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILES = 1 << 18 }; /* The quota alone would allow tiny files without end. */

static bool read_folder(pt_uploads *uploads, pt_error *err) {
    if (!pt_upload_folder_open(&uploads->folder, err))
        return false;
    pt_buffer files = {0};
    bool good = pt_upload_folder_list(&uploads->folder, &files, err);
    for (uint32_t i = 0; good && i < PT_ITEM_COUNT(files, pt_upload_file); i++) {
        const pt_upload_file *file = &PT_ITEMS(files, pt_upload_file)[i];
        if (pt_upload_find(uploads, file->hash)) /* It is there both whole and in part. */
            pt_upload_remove(&uploads->folder, file);
        else
            good = pt_upload_add(uploads, file, err) != NULL;
    }
    pt_buffer_free(&files);
    return good;
}

pt_uploads *pt_uploads_create(uv_loop_t *loop, const char *state,
                              const pt_daemon_identity *identity, uint64_t max_file_bytes,
                              uint64_t quota_bytes, pt_error *err) {
    static const pt_daemon_identity anonymous = {0};
    pt_uploads *uploads = pt_alloc(1, sizeof *uploads, err);
    if (!uploads)
        return NULL;
    uploads->loop = loop;
    uploads->folder.state = state;
    uploads->folder.identity = identity ? identity : &anonymous;
    uploads->max_file_bytes = max_file_bytes;
    uploads->quota_bytes = quota_bytes;
    pt_list_init(&uploads->by_use);
    pt_list_init(&uploads->chunks);
    pt_list_init(&uploads->evicted);
    /* The daemon can run without the folder, and the first chunk tries to open it again. */
    if (state && !read_folder(uploads, err))
        pt_log(PT_LOG_WARNING, "%s", err->message);
    return uploads;
}

void pt_uploads_destroy(pt_uploads *uploads) {
    if (!uploads)
        return;
    PT_LIST_EACH (link, &uploads->by_use) {
        pt_upload_forget(uploads, PT_OWNER(link, pt_upload, link));
        pt_upload_free(PT_OWNER(link, pt_upload, link));
    }
    pt_upload_folder_close(&uploads->folder);
    free(uploads);
}

int pt_uploads_daemon_index(const pt_uploads *uploads) {
    return uploads->folder.has_index ? (int)uploads->folder.index.number : -1;
}

static pt_upload_state state_of(const pt_upload *upload) {
    return (pt_upload_state){.offset = upload->file.size, .is_complete = upload->file.is_complete};
}

pt_upload_state pt_uploads_look_up(pt_uploads *uploads, const char *hash) {
    pt_upload *upload = pt_upload_find(uploads, hash);
    if (!upload)
        return (pt_upload_state){0};
    pt_upload_use(uploads, upload);
    return state_of(upload);
}

static pt_upload_chunk *first_chunk(const pt_uploads *uploads) {
    return PT_OWNER(uploads->chunks.next, pt_upload_chunk, link);
}

static bool check_chunk(const pt_uploads *uploads, const pt_upload_chunk *chunk, pt_error *err) {
    /* A partial file that is longer than the whole came from a client's mistake. It counts as
     * empty, or it would block that hash for good. */
    uint64_t there = chunk->state.offset > chunk->whole_size ? 0 : chunk->state.offset;
    if (chunk->whole_size > uploads->max_file_bytes)
        return pt_fail(err, PT_E_LIMIT,
                       "size: %" PRIu64 " is more than max_upload_bytes (%" PRIu64 ")",
                       chunk->whole_size, uploads->max_file_bytes);
    if (chunk->whole_size + uploads->retained_bytes > uploads->quota_bytes)
        return pt_fail(err, PT_E_LIMIT,
                       "size: %" PRIu64 " does not fit in upload_quota_bytes (%" PRIu64
                       "), of which scenes use %" PRIu64,
                       chunk->whole_size, uploads->quota_bytes, uploads->retained_bytes);
    if (chunk->offset == there)
        return true;
    return pt_fail(err, PT_E_CONFLICT,
                   "offset: it must be %" PRIu64 ", the number of bytes that are there", there);
}

static void evict(pt_uploads *uploads, pt_upload *upload) {
    pt_upload_forget(uploads, upload);
    pt_list_append(&uploads->evicted, &upload->link);
}

static void make_room(pt_uploads *uploads, uint64_t bytes) {
    PT_LIST_EACH (link, &uploads->by_use) {
        pt_upload *upload = PT_OWNER(link, pt_upload, link);
        if (uploads->bytes + bytes <= uploads->quota_bytes && uploads->count <= MAX_FILES)
            return;
        if (!upload->refcount && upload != uploads->writing)
            evict(uploads, upload);
    }
}

/* On libuv's thread pool. */
static void write_chunk(uv_work_t *work) {
    pt_uploads *uploads = PT_OWNER(work, pt_uploads, work);
    pt_upload_chunk *chunk = work->data;
    bool is_open = pt_upload_folder_open(&uploads->folder, &chunk->error);
    PT_LIST_EACH (link, &uploads->evicted) {
        if (is_open)
            pt_upload_remove(&uploads->folder, &PT_OWNER(link, pt_upload, link)->file);
        pt_upload_free(PT_OWNER(link, pt_upload, link));
    }
    pt_list_init(&uploads->evicted);
    if (is_open)
        pt_upload_append(&uploads->folder, &uploads->written, &chunk->bytes, chunk->whole_size,
                         &chunk->error);
}

static void finish_first(pt_uploads *uploads) {
    pt_upload_chunk *chunk = PT_OWNER(pt_list_shift(&uploads->chunks), pt_upload_chunk, link);
    chunk->finished(chunk);
}

static void start_next_chunk(pt_uploads *uploads);

static void forget_if_empty(pt_uploads *uploads, pt_upload *upload) {
    if (upload->file.size || upload->file.is_complete || upload->refcount)
        return;
    pt_upload_forget(uploads, upload);
    pt_upload_free(upload);
}

static void chunk_written(uv_work_t *work, int status) {
    (void)status;
    pt_uploads *uploads = PT_OWNER(work, pt_uploads, work);
    pt_upload *upload = uploads->writing;
    uploads->writing = NULL;
    pt_upload_update(uploads, upload, &uploads->written);
    first_chunk(uploads)->state = state_of(upload);
    forget_if_empty(uploads, upload);
    finish_first(uploads);
    start_next_chunk(uploads);
}

/* Returns false if the chunk is finished at once: it has nothing to write, or it has an error. */
static bool start_writing(pt_uploads *uploads, pt_upload_chunk *chunk) {
    chunk->state = pt_uploads_look_up(uploads, chunk->hash);
    if (chunk->only_checks || chunk->state.is_complete ||
        !check_chunk(uploads, chunk, &chunk->error))
        return false;
    pt_upload *upload = pt_upload_find(uploads, chunk->hash);
    if (upload && chunk->offset == 0)
        pt_upload_empty(uploads, upload);
    pt_upload_file empty = {0};
    memcpy(empty.hash, chunk->hash, sizeof empty.hash);
    uploads->writing = upload ? upload : pt_upload_add(uploads, &empty, &chunk->error);
    if (!uploads->writing)
        return false;
    make_room(uploads, chunk->bytes.size);
    uploads->written = uploads->writing->file;
    uploads->work.data = chunk;
    uv_queue_work(uploads->loop, &uploads->work, write_chunk, chunk_written);
    return true;
}

/* On libuv's thread pool. */
static void check_file(uv_work_t *work) {
    pt_uploads *uploads = PT_OWNER(work, pt_uploads, work);
    uploads->is_intact = pt_upload_is_intact(&uploads->folder, &uploads->written);
}

static void file_checked(uv_work_t *work, int status) {
    (void)status;
    pt_uploads *uploads = PT_OWNER(work, pt_uploads, work);
    pt_upload *upload = uploads->writing;
    uploads->writing = NULL;
    if (!uploads->is_intact) {
        pt_upload_empty(uploads, upload);
        forget_if_empty(uploads, upload);
    }
    if (!start_writing(uploads, first_chunk(uploads)))
        finish_first(uploads);
    start_next_chunk(uploads);
}

/* An answer that no write will bear out is first checked against the disk. Otherwise a client would
 * never send an upload again after someone has removed its file. */
static bool start_checking(pt_uploads *uploads, const pt_upload_chunk *chunk) {
    pt_upload *upload = pt_upload_find(uploads, chunk->hash);
    if (!upload ||
        !(chunk->only_checks || upload->file.is_complete || chunk->offset != upload->file.size))
        return false;
    uploads->writing = upload;
    uploads->written = upload->file;
    uv_queue_work(uploads->loop, &uploads->work, check_file, file_checked);
    return true;
}

static void start_next_chunk(pt_uploads *uploads) {
    while (!uploads->writing && !pt_list_empty(&uploads->chunks)) {
        pt_upload_chunk *chunk = first_chunk(uploads);
        if (!start_checking(uploads, chunk) && !start_writing(uploads, chunk))
            finish_first(uploads);
    }
}

void pt_uploads_put(pt_uploads *uploads, pt_upload_chunk *chunk) {
    chunk->error.kind = PT_OK;
    pt_list_append(&uploads->chunks, &chunk->link);
    start_next_chunk(uploads);
}
