/* The bytes of a checkpoint, as docs/farm.md lays them out. Any thread may call these, but they
 * take too long for the loop thread. */
#pragma once

#include "protocol/json.h"

/* The latest version. All earlier ones are read too, and the container is the same in each. */
#define PT_FILM_VERSION 2

/* The part of the file that is compressed. The caller owns the arrays. */
typedef struct {
    char *document;
    size_t document_size;
    uint64_t *low,
        *high; /* The two words of each of the film's sums. 48 bits of `low` are stored. */
    size_t sum_count;
    uint32_t *history;
    size_t history_count;
} pt_film_body;

/* `file` must be empty. */
bool pt_film_file_write(uint32_t version, const cJSON *header, const pt_film_body *body,
                        pt_buffer *file, pt_error *err);

/* Checks the magic, the version and the checksum. */
bool pt_film_file_verify(const pt_buffer *file, pt_error *err);
cJSON *pt_film_file_header(const pt_buffer *file, pt_error *err);
/* The header of the film at this path. The rest of the file is neither read nor verified. */
cJSON *pt_film_file_peek(const char *path, pt_error *err);
/* Decompresses a verified file's body, which must fill the arrays exactly. */
bool pt_film_file_read_body(const pt_buffer *file, const pt_film_body *body, pt_error *err);
