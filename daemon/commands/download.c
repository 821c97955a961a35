/* asset.get: a chunk of an upload, so that a client can save a scene that another one sent. */
#include "daemon/commands/handlers.h"

#include "base/base64.h"
#include "daemon/commands/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 4 << 20 };

static bool read_open_file(int file, uint64_t offset, cJSON *result, pt_buffer *chunk,
                           pt_error *err) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return pt_fail(err, PT_E_IO, "the upload cannot be read: %s", strerror(errno));
    uint64_t size = (uint64_t)status.st_size;
    if (offset > size)
        return pt_fail(err, PT_E_INVALID_PARAMS, "offset: the upload has only %" PRIu64 " bytes",
                       size);
    cJSON_AddNumberToObject(result, "size", (double)size);
    size_t wanted = PT_MIN(size - offset, CHUNK_BYTES);
    if (!wanted)
        return true;
    void *bytes = pt_buffer_extend(chunk, wanted);
    if (!pt_buffer_check(chunk, err))
        return false;
    ssize_t count = pread(file, bytes, wanted, (off_t)offset);
    if (count <= 0)
        return pt_fail(err, PT_E_IO, "the upload cannot be read: %s",
                       count ? strerror(errno) : "it was cut short");
    pt_buffer_truncate(chunk, (size_t)count);
    return true;
}

static bool read_chunk(pt_reading *reading, pt_error *err) {
    int file =
        open(pt_upload_set_files(reading->uploads)->child->valuestring, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return pt_fail(err, errno == ENOENT ? PT_E_NOT_FOUND : PT_E_IO,
                       "the upload cannot be read: %s", strerror(errno));
    pt_reply *reply = &reading->reply;
    pt_buffer chunk = {0};
    uint64_t offset = (uint64_t)pt_json_number(reading->params, "offset", 0);
    bool done = read_open_file(file, offset, reply->result, &chunk, err);
    close(file);
    if (reply->how == PT_ATTACH_BINARY) {
        cJSON_AddNumberToObject(reply->result, "bytes", (double)chunk.size);
        reply->attachment = chunk;
        return done;
    }
    done = done && pt_base64_encode(&chunk, &reply->attachment, err);
    pt_buffer_free(&chunk);
    return done;
}

bool pt_command_asset_get(pt_workers *codec_pool, pt_call *call, pt_error *err) {
    bool is_binary = pt_json_is(call->params, "encoding", "binary");
    if (is_binary && call->in_batch)
        return pt_fail(err, PT_E_INVALID_PARAMS, "encoding: in a batch it must be \"base64\"");
    const char *hash = pt_json_string(call->params, "hash", "");
    if (!pt_content_hash_check(hash, err))
        return pt_fail_in(err, "hash");
    if (!pt_uploads_look_up(call->uploads, hash).is_complete)
        return pt_fail(err, PT_E_NOT_FOUND, "hash: there is no complete upload %s", hash);
    cJSON *files = cJSON_CreateObject();
    cJSON_AddStringToObject(files, "upload", hash);
    pt_upload_set *upload =
        pt_json_check(files, err) ? pt_upload_set_create(call->uploads, files, err) : NULL;
    cJSON_Delete(files);
    if (!upload)
        return false;
    pt_reading reading = {.uploads = upload,
                          .reply = {.result = cJSON_CreateObject(),
                                    .how = is_binary ? PT_ATTACH_BINARY : PT_ATTACH_BASE64}};
    bool started = pt_reading_start(codec_pool, call, reading, read_chunk, err);
    pt_upload_set_release(upload);
    return started;
}
