#include "daemon/store/film_file.h"

#include "base/memory.h"
#include "daemon/store/stored_file.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "numbers are stored as they are in memory");

static const char MAGIC[8] = {'P', 'H', 'O', 'T', 'F', 'I', 'L', 'M'};

/* In bytes. The prefix is the magic, the version and the header's size. */
enum { PREFIX = 16, CHECKSUM = 32 };

/* Sums are stored BLOCK at a time, shuffled into byte planes: all their first bytes, then all their
 * second bytes. Most planes are then nearly all zeros, and compress well. */
enum { BLOCK = 1 << 16, LOW_PLANES = 6, PLANES = LOW_PLANES + 8 };

/* The byte of sum `first` that belongs to a plane. The next sum's is 8 bytes further. */
static uint8_t *byte_of(const pt_film_body *body, size_t first, size_t plane) {
    return plane < LOW_PLANES ? (uint8_t *)(body->low + first) + plane
                              : (uint8_t *)(body->high + first) + plane - LOW_PLANES;
}

static void compute_checksum(const pt_buffer *file, size_t size, unsigned char sum[CHECKSUM]) {
    crypto_generichash(sum, CHECKSUM, (const unsigned char *)file->data, size, NULL, 0);
}

static void compress(ZSTD_CCtx *zstd, const void *data, size_t size, ZSTD_EndDirective mode,
                     pt_buffer *file) {
    ZSTD_inBuffer in = {.src = data, .size = size};
    for (size_t left = 1; !file->failed && (in.pos < size || (mode == ZSTD_e_end && left));) {
        size_t before = file->size;
        ZSTD_outBuffer out = {.dst = pt_buffer_extend(file, ZSTD_CStreamOutSize()),
                              .size = ZSTD_CStreamOutSize()};
        if (!out.dst)
            return;
        left = ZSTD_compressStream2(zstd, &out, &in, mode);
        pt_buffer_truncate(file, before + out.pos);
        file->failed = ZSTD_isError(left);
    }
}

static void compress_body(ZSTD_CCtx *zstd, const pt_film_body *body, uint8_t *plane,
                          pt_buffer *file) {
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
    compress(zstd, body->document, body->document_size, ZSTD_e_continue, file);
    for (size_t first = 0; first < body->sum_count; first += BLOCK) {
        size_t count = PT_MIN(BLOCK, body->sum_count - first);
        for (size_t p = 0; p < PLANES; p++) {
            const uint8_t *bytes = byte_of(body, first, p);
            for (size_t i = 0; i < count; i++)
                plane[i] = bytes[8 * i];
            compress(zstd, plane, count, ZSTD_e_continue, file);
        }
    }
    compress(zstd, body->history, body->history_count * sizeof(uint32_t), ZSTD_e_end, file);
}

bool pt_film_file_write(uint32_t version, const cJSON *header, const pt_film_body *body,
                        pt_buffer *file, pt_error *err) {
    pt_buffer text = {0};
    pt_json_print_canonical(&text, header);
    const uint32_t words[] = {version, (uint32_t)text.size};
    pt_buffer_append(file, MAGIC, sizeof MAGIC);
    pt_buffer_append(file, words, sizeof words);
    pt_buffer_append(file, pt_buffer_text(&text), text.size);
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    uint8_t *plane = malloc(BLOCK);
    file->failed |= text.failed || !zstd || !plane;
    if (!file->failed)
        compress_body(zstd, body, plane, file);
    unsigned char *sum = file->failed ? NULL : pt_buffer_extend(file, CHECKSUM);
    if (sum)
        compute_checksum(file, file->size - CHECKSUM, sum);
    free(plane);
    ZSTD_freeCCtx(zstd);
    pt_buffer_free(&text);
    return pt_buffer_check(file, err);
}

#define damaged(err, what) pt_fail(err, PT_E_BAD_FILE, "it is damaged: " what)

/* Checks the prefix, and gives the offset at which the header ends. */
static bool read_prefix(const pt_buffer *file, size_t *end, pt_error *err) {
    uint32_t words[2];
    if (file->size < PREFIX || memcmp(file->data, MAGIC, sizeof MAGIC) != 0)
        return pt_fail(err, PT_E_BAD_FILE, "it is not a film, or it is damaged at its start");
    memcpy(words, file->data + sizeof MAGIC, sizeof words);
    if (words[0] < 1 || words[0] > PT_FILM_VERSION)
        return pt_fail(err, PT_E_BAD_FILE,
                       "it has the version %u, and this photond reads only 1 to %d", words[0],
                       PT_FILM_VERSION);
    *end = (size_t)PREFIX + words[1];
    if (*end + CHECKSUM > file->size)
        return damaged(err, "it is cut short");
    return true;
}

bool pt_film_file_verify(const pt_buffer *file, pt_error *err) {
    size_t end = 0;
    unsigned char sum[CHECKSUM];
    if (!read_prefix(file, &end, err))
        return false;
    compute_checksum(file, file->size - CHECKSUM, sum);
    if (memcmp(sum, file->data + file->size - CHECKSUM, CHECKSUM) != 0)
        return damaged(err, "its checksum does not match");
    return true;
}

cJSON *pt_film_file_header(const pt_buffer *file, pt_error *err) {
    size_t end = 0;
    if (!read_prefix(file, &end, err))
        return NULL;
    cJSON *header = pt_json_parse(file->data + PREFIX, end - PREFIX, err);
    if (!header && err->kind != PT_E_OUT_OF_MEMORY) {
        pt_error_prepend(err, "it is damaged: its header");
        err->kind = PT_E_BAD_FILE;
    }
    return header;
}

cJSON *pt_film_file_peek(const char *path, pt_error *err) {
    pt_buffer start = {0};
    uint32_t header_size = 0;
    bool is_read = pt_read_stored_file(path, PREFIX, &start, err);
    if (is_read && start.size == PREFIX)
        memcpy(&header_size, start.data + PREFIX - sizeof header_size, sizeof header_size);
    pt_buffer_free(&start);
    if (!is_read)
        return NULL;
    cJSON *header = pt_read_stored_file(path, (size_t)PREFIX + header_size + CHECKSUM, &start, err)
                        ? pt_film_file_header(&start, err)
                        : NULL;
    pt_buffer_free(&start);
    return header;
}

static bool decompress(ZSTD_DCtx *zstd, ZSTD_inBuffer *in, void *data, size_t size) {
    ZSTD_outBuffer out = {.dst = data, .size = size};
    while (out.pos < size) {
        size_t before = in->pos + out.pos;
        if (ZSTD_isError(ZSTD_decompressStream(zstd, &out, in)) || in->pos + out.pos == before)
            return false;
    }
    return true;
}

static bool decompress_body(ZSTD_DCtx *zstd, ZSTD_inBuffer *in, const pt_film_body *body,
                            uint8_t *plane) {
    if (!decompress(zstd, in, body->document, body->document_size))
        return false;
    for (size_t first = 0; first < body->sum_count; first += BLOCK) {
        size_t count = PT_MIN(BLOCK, body->sum_count - first);
        memset(body->low + first, 0, count * sizeof *body->low);
        for (size_t p = 0; p < PLANES; p++) {
            if (!decompress(zstd, in, plane, count))
                return false;
            uint8_t *bytes = byte_of(body, first, p);
            for (size_t i = 0; i < count; i++)
                bytes[8 * i] = plane[i];
        }
    }
    if (!decompress(zstd, in, body->history, body->history_count * sizeof(uint32_t)))
        return false;
    return !decompress(zstd, in, plane, 1); /* Nothing may be left. */
}

bool pt_film_file_read_body(const pt_buffer *file, const pt_film_body *body, pt_error *err) {
    ZSTD_inBuffer in = {.src = file->data, .size = file->size - CHECKSUM};
    if (!read_prefix(file, &in.pos, err))
        return false;
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    uint8_t *plane = malloc(BLOCK);
    errno = zstd && plane ? 0 : ENOMEM; /* zstd allocates as it goes, and that sets errno too. */
    bool done = zstd && plane && decompress_body(zstd, &in, body, plane);
    if (!done && errno == ENOMEM)
        pt_error_set(err, PT_E_OUT_OF_MEMORY, "out of host memory");
    else if (!done)
        (void)damaged(err, "its samples are not as its header says");
    free(plane);
    ZSTD_freeDCtx(zstd);
    return done;
}
