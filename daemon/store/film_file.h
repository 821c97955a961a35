/* The bytes of a checkpoint, as docs/farm.md lays them out. Any thread; it takes a while. */
#pragma once

#include "protocol/json.h"

#define PT_FILM_VERSION 1
/* What is compressed. The arrays are the caller's. */
typedef struct {
    char *document;
    size_t document_size;
    uint64_t *low, *high; /* Only 48 bits of `low` are stored. */
    size_t sum_count;
    uint32_t *history;
    size_t history_count;
} pt_film_body;

/* `file` must be empty. */
bool pt_film_file_write(const cJSON *header, const pt_film_body *body, pt_buffer *file,
                        pt_error *err);

/* Checks the magic, the version and the checksum. */
bool pt_film_file_verify(const pt_buffer *file, pt_error *err);
cJSON *pt_film_file_header(const pt_buffer *file, pt_error *err);
/* The header of the one at this path, with no look at the rest. */
cJSON *pt_film_file_peek(const char *path, pt_error *err);
/* Of a verified file. It must fill the arrays exactly. */
bool pt_film_file_read_body(const pt_buffer *file, const pt_film_body *body, pt_error *err);
