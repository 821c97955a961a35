/* The content of a reply or an event: a JSON object, and perhaps a file that goes with it. */
#pragma once

#include "protocol/json.h"

/* How a reply's attachment is sent. */
typedef enum {
    PT_ATTACH_NOTHING,
    PT_ATTACH_BASE64,   /* As the string "data". The attachment is already base64. */
    PT_ATTACH_BINARY,   /* After the reply's line. */
    PT_ATTACH_RAW,      /* In place of the reply's line. */
    PT_ATTACH_DOCUMENT, /* As the value of "document". The attachment is JSON text. */
} pt_attachment;

/* The attachment is kept out of `result` so that the loop thread never prints or copies it. */
typedef struct {
    cJSON *result;
    pt_attachment how;
    pt_buffer attachment;
} pt_reply;

void pt_reply_free(pt_reply *reply);
/* Adds `error` to the parameters of an event that reports a failure, in the form of a reply's. */
void pt_event_add_error(cJSON *params, const pt_error *err);
