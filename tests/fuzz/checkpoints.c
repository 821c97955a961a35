/* A scene document, a header on each further line, and bytes that each part's samples repeat. Or a
 * whole film but for its checksum. Either way the checksum is right, so the rest is read. */
#include "base/base64.h"
#include "daemon/checkpoint/checkpoint.h"
#include "daemon/store/film_file.h"
#include "tests/fuzz/service.h"

#include <stdlib.h>
#include <zstd.h>

enum { MOST_PARTS = 3, CHECKSUM = 32, SUM_BYTES = 14 };

static void seal(pt_buffer *file) {
    unsigned char sum[CHECKSUM];
    crypto_generichash(sum, CHECKSUM, (const unsigned char *)file->data, file->size, NULL, 0);
    pt_buffer_append(file, sum, CHECKSUM);
}

static bool open_film(pt_checkpoint *c, const pt_buffer *file) {
    pt_error err;
    return pt_checkpoint_open(c, file, fuzz_service.registry.limits->max_pixels, &err);
}

static size_t size_of_samples(const pt_buffer *file) {
    pt_checkpoint c = {0};
    pt_error err;
    size_t size = 0;
    if (open_film(&c, file)) {
        pt_film_shape shape = pt_checkpoint_shape(&c);
        REQUIRE_OK(pt_film_copy_create(&c.film, &shape, &err), err);
        size = pt_film_sum_count(&c.film.sums) * SUM_BYTES +
               (c.film.history ? sizeof(uint32_t[2]) * c.film.sums.slots : 0);
    }
    pt_checkpoint_free(&c);
    return size;
}

static void assemble(pt_buffer *file, cJSON *header, const pt_buffer *document, const char *samples,
                     size_t size) {
    pt_buffer text = {0}, body = {0};
    if (!pt_json_get(header, "document_bytes"))
        cJSON_AddNumberToObject(header, "document_bytes", (double)document->size);
    pt_json_print(&text, header);
    pt_buffer_puts(file, "PHOTFILM");
    pt_buffer_append(file, (uint32_t[]){PT_FILM_VERSION, (uint32_t)text.size}, 8);
    pt_buffer_append(file, text.data, text.size);
    size_t start = file->size;
    seal(file);
    pt_buffer_append(&body, pt_buffer_text(document), document->size);
    for (size_t left = size_of_samples(file); size && left; left -= PT_MIN(left, size))
        pt_buffer_append(&body, samples, PT_MIN(left, size));
    pt_buffer_truncate(file, start);
    size_t room = ZSTD_compressBound(body.size);
    size_t packed = ZSTD_compress(pt_buffer_extend(file, room), room, body.data, body.size, 1);
    pt_buffer_truncate(file, start + packed);
    seal(file);
    pt_buffer_free(&text);
    pt_buffer_free(&body);
}

static bool unpack(pt_checkpoint *c, const pt_buffer *file) {
    pt_error err;
    return open_film(c, file) && pt_checkpoint_unpack(c, file, &err);
}

static bool have_same_sums(const pt_film_copy *a, const pt_film_copy *b) {
    size_t count = pt_film_sum_count(&a->sums);
    return count == pt_film_sum_count(&b->sums) &&
           memcmp(a->sums.low, b->sums.low, count * sizeof(uint64_t)) == 0 &&
           memcmp(a->sums.high, b->sums.high, count * sizeof(uint64_t)) == 0;
}

static bool ask(const char *start, const char *hashes, const char *end, pt_buffer *file) {
    pt_buffer text = {0};
    pt_buffer_printf(&text, "{\"method\":%s%s%s}}", start, hashes, end);
    pt_error_kind outcome = fuzz_call(text.data, text.size, file);
    pt_buffer_free(&text);
    return outcome == PT_OK || outcome == PT_E_CANCELLED;
}

static void upload(const pt_buffer *file, pt_buffer *hashes) {
    unsigned char digest[CHECKSUM];
    char hex[2 * CHECKSUM + 1];
    pt_buffer params = {0};
    crypto_generichash(digest, CHECKSUM, (const unsigned char *)file->data, file->size, NULL, 0);
    sodium_bin2hex(hex, sizeof hex, digest, CHECKSUM);
    pt_buffer_printf(hashes, "%s\"blake2b:%s\"", hashes->size ? "," : "", hex);
    pt_buffer_printf(&params, "\"hash\":\"blake2b:%s\",\"size\":%zu,\"data\":\"", hex, file->size);
    pt_base64_append(&params, file->data, file->size);
    ask("\"asset.put\",\"params\":{", params.data, "\"", NULL);
    pt_buffer_free(&params);
}

/* What the daemon writes it can read; and one film that has gone through it has the same sums. */
static bool merge(const pt_buffer *files, size_t count, const char *hashes, size_t choice) {
    static const char start[] = "\"film.merge\",\"params\":{\"films\":[";
    static const char *const outputs[] = {
        "]", "],\"format\":\"npy\",\"aov\":\"sample_count\"", "],\"denoise\":\"builtin\"",
        "],\"outputs\":[{\"aov\":\"variance\"},{\"aov\":\"normal\"},{\"aov\":\"depth\"}]"};
    pt_buffer merged = {0};
    pt_checkpoint whole = {0}, first = {0};
    if (ask(start, hashes, "],\"format\":\"film\",\"encoding\":\"binary\"", &merged)) {
        REQUIRE(unpack(&whole, &merged) && unpack(&first, files));
        REQUIRE(count > 1 || have_same_sums(&whole.film, &first.film));
        ask(start, hashes, outputs[choice % PT_COUNT(outputs)], NULL);
    }
    bool done = merged.size > 0;
    pt_checkpoint_free(&whole);
    pt_checkpoint_free(&first);
    pt_buffer_free(&merged);
    return done;
}

static size_t make_films(const char *data, size_t size, pt_buffer files[MOST_PARTS]) {
    if (size && data[0] != '{') {
        pt_buffer_append(files, data, size);
        seal(files);
        return 1;
    }
    const char *end = data + strnlen(data, size), *samples = PT_MIN(end + 1, data + size),
               *line = data;
    pt_buffer document = {0};
    pt_buffer_append(&document, data, fuzz_line(&line, end));
    size_t count = 0;
    for (const char *next = line; line < end && count < MOST_PARTS; line = next) {
        pt_error err;
        cJSON *header = pt_json_parse(line, fuzz_line(&next, end), &err);
        if (cJSON_IsObject(header))
            assemble(&files[count++], header, &document, samples, (size_t)(data + size - samples));
        cJSON_Delete(header);
    }
    pt_buffer_free(&document);
    return count;
}

bool fuzz_checkpoints(const char *data, size_t size) {
    pt_buffer files[MOST_PARTS] = {0}, hashes = {0};
    size_t count = make_films(data, size, files);
    bool accepted = count > 0;
    for (size_t i = 0; i < count; i++) {
        upload(&files[i], &hashes);
        if (i > 0)
            continue;
        pt_error err;
        cJSON_Delete(pt_film_file_peek(fuzz_write("input.film", files->data, files->size), &err));
        accepted = ask("\"checkpoint.load\",\"params\":{\"upload\":", hashes.data, "", NULL) &&
                   ask("\"frame.get\",\"params\":{\"wait\":true", "", "", NULL);
        fuzz_service_reset();
    }
    accepted &= count && merge(files, count, hashes.data, size);
    fuzz_service_reset();
    for (size_t i = 0; i < count; i++)
        pt_buffer_free(&files[i]);
    pt_buffer_free(&hashes);
    return accepted;
}
