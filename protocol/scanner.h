/* Checks JSON text against RFC 8259 as it arrives, and finds where an object or array ends.
 * cJSON accepts much that is not JSON, so nothing reaches it without passing through here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PT_JSON_MAX_DEPTH 128

/* Starts zeroed. */
typedef struct {
    uint8_t state;
    bool in_key;
    uint8_t partial_length;
    char partial[8]; /* A literal, an escape or a UTF-8 character that is not complete. */
    uint32_t depth;
    char closers[PT_JSON_MAX_DEPTH]; /* The bracket that ends each open object or array. */
    size_t line, column;             /* Of the next byte, from 0. */
    const char *fault;
    bool too_deep;
} pt_scanner;

typedef enum { PT_SCAN_MORE, PT_SCAN_DONE, PT_SCAN_FAULT } pt_scan_result;

/* Scans more bytes. *used counts those that were taken: up to and including the value's last
 * bracket, or up to the byte at fault. */
pt_scan_result pt_scan(pt_scanner *scanner, const char *data, size_t size, size_t *used);

bool pt_scanner_in_string(const pt_scanner *scanner);

static inline bool pt_is_json_space(char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}
