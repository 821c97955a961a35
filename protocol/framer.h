/* Cuts a connection's bytes into messages, and finds the next message after a malformed one. */
#pragma once

#include "base/buffer.h"
#include "protocol/scanner.h"

/* Set `max_bytes`, and zero the rest. Append what arrives to `input`. */
typedef struct {
    pt_buffer input;
    size_t max_bytes;   /* Of one message. */
    size_t start, next; /* The current message's first byte, and the first byte not yet read. */
    uint8_t mode;
    bool midline;   /* The byte before `next` was not a line break. */
    bool oversized; /* The current message has had its error, and is only being skipped. */
    pt_scanner scanner;
    /* While the rest of a malformed request is skipped: */
    struct {
        long depth; /* Its brackets that are still open. */
        bool in_string, escaped;
        bool multiline; /* It spans lines, and so is probably pretty-printed. */
        bool indented;  /* The current line starts with white space. */
    } skip;
} pt_framer;

typedef enum {
    PT_FRAMER_NONE,    /* More input is needed. */
    PT_FRAMER_MESSAGE, /* *text is valid JSON, until the next call or append. */
    PT_FRAMER_ERROR,   /* One for each malformed request. Reading can go on. */
    PT_FRAMER_HTTP,    /* An error: HTTP, which a web page may have sent. Read no further. */
} pt_framer_result;

/* `ended` says that no more input will come. */
pt_framer_result pt_framer_next(pt_framer *framer, bool ended, const char **text, size_t *size,
                                pt_error *err);

#define PT_PAYLOAD_SIZE_UNKNOWN UINT64_MAX

/* The raw bytes that follow a request's line. Set `size` and `is_kept`, and zero the rest. */
typedef struct {
    uint64_t size, received;
    bool is_kept;        /* In `bytes`. Otherwise they are only skipped. */
    bool line_has_ended; /* The line break before the bytes has been read. */
    pt_buffer bytes;
} pt_payload;

/* Reads the payload of the last message, in place of pt_framer_next until the result is not
 * PT_FRAMER_NONE. After an error the caller may clear `is_kept` and try again, to skip the bytes.
 * If that fails too, the start of the next message is unknown. */
pt_framer_result pt_framer_payload(pt_framer *framer, bool ended, pt_payload *payload,
                                   pt_error *err);

/* Bytes that have arrived and not been looked at. */
static inline size_t pt_framer_backlog(const pt_framer *framer) {
    return framer->input.size - framer->next;
}
