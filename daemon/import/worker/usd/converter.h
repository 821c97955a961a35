/* The USD converter, photond-usd, as the importer sees it: a process of its own, and the messages
 * that the two exchange. The other side is clients/python/photond/usd/channel.py.
 *
 * The converter opens none of a scene's files. It asks the importer for each, so that a stage's
 * references are found, confined, hashed and recorded as any model's side files are. */
#pragma once

#include "base/memory.h"
#include "protocol/json.h"

typedef struct {
    const void *data;
    size_t size;
} pt_message_part;

/* A JSON object, and blocks of bytes. Starts zeroed. */
typedef struct {
    cJSON *json;
    pt_buffer parts; /* pt_message_part */
    pt_arena arena;  /* Holds the parts of a received message. */
} pt_message;

void pt_message_add_part(pt_message *message, const void *data, size_t size);
/* An empty part for a number beyond the last. */
pt_message_part pt_message_part_at(const pt_message *message, uint32_t number);
void pt_message_free(pt_message *message);

/* Starts the converter, unless it has been started. Call this before the importer enters its
 * sandbox, and before it starts any thread. `search_path` is the daemon's PATH. A failure is
 * reported by pt_converter_send. */
void pt_converter_start(const char *search_path);
bool pt_converter_send(const pt_message *message, pt_error *err);
bool pt_converter_receive(pt_message *message, pt_error *err);
/* Waits for the converter to exit, if there is one. */
void pt_converter_stop(void);
