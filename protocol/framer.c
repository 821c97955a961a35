#include "protocol/framer.h"

#include "base/memory.h"
#include "protocol/json.h"

#include <inttypes.h>
#include <string.h>

enum mode {
    BETWEEN, /* Messages. */
    IN_MESSAGE,
    SKIPPING_LINE,      /* The rest of a line with a fault. */
    AFTER_SKIPPED_LINE, /* That left brackets open, so the malformed request may go on. */
};

static char take_byte(pt_framer *f) {
    char c = f->input.data[f->next++];
    f->midline = c != '\n';
    return c;
}

typedef enum { NO, UNDECIDED, YES } match;

/* Whether the unread input starts with `prefix`. */
static match next_is(const pt_framer *f, const char *prefix, bool ended) {
    size_t length = strlen(prefix), available = pt_framer_backlog(f);
    if (memcmp(f->input.data + f->next, prefix, PT_MIN(length, available)) != 0)
        return NO;
    return available >= length ? YES : ended ? NO : UNDECIDED;
}

static match next_is_http(const pt_framer *f, bool ended) {
    static const char *const starts[] = {"GET /", "POST /", "PUT /", "HEAD /", "OPTIONS /"};
    match best = NO;
    for (size_t i = 0; i < PT_COUNT(starts); i++) {
        match found = next_is(f, starts[i], ended);
        best = PT_MAX(best, found);
    }
    return best;
}

/* Follows brackets through the rest of a bad line, to know whether the request goes on below. */
static void skip_byte(pt_framer *f) {
    char c = take_byte(f);
    if (c == '\n') {
        f->mode = f->skip.depth > 0 ? AFTER_SKIPPED_LINE : BETWEEN;
        f->skip.in_string = f->skip.escaped = f->skip.indented = false;
    } else if (f->skip.in_string) {
        f->skip.in_string = f->skip.escaped || c != '"';
        f->skip.escaped = !f->skip.escaped && c == '\\';
    } else {
        f->skip.in_string = c == '"';
        f->skip.depth += (c == '{' || c == '[') - (c == '}' || c == ']');
    }
}

/* Reading resumes at this line, unless it is plainly more of the same pretty-printed request:
 * that request has had its one error. */
static void judge_next_line(pt_framer *f) {
    char c = f->input.data[f->next];
    if (pt_is_json_space(c)) {
        f->skip.indented = take_byte(f) != '\n';
        return;
    }
    bool continues =
        c == '"' || c == '}' || c == ']' || c == ',' || (f->skip.indented && f->skip.multiline);
    f->mode = continues ? SKIPPING_LINE : BETWEEN;
    f->skip.multiline = true;
}

/* A '{' that begins a line is taken as the next request, and the one before it as cut short. */
static void begin_recovery(pt_framer *f) {
    bool new_request = !f->midline && f->input.data[f->next] == '{';
    f->mode = new_request ? BETWEEN : SKIPPING_LINE;
    f->skip.depth = f->scanner.depth;
    f->skip.in_string = pt_scanner_in_string(&f->scanner);
    f->skip.escaped = false;
    f->skip.multiline = f->scanner.line > 0;
}

static pt_framer_result scan_message(pt_framer *f, pt_error *err) {
    size_t used = 0;
    pt_scan_result scanned =
        pt_scan(&f->scanner, f->input.data + f->next, pt_framer_backlog(f), &used);
    f->next += used;
    if (used)
        f->midline = f->input.data[f->next - 1] != '\n';
    if (scanned == PT_SCAN_FAULT)
        begin_recovery(f);
    else if (scanned == PT_SCAN_DONE)
        f->mode = BETWEEN;
    if (f->oversized)
        return PT_FRAMER_NONE;
    f->oversized = f->next - f->start > f->max_bytes;
    if (f->oversized)
        pt_error_set(err, PT_E_LIMIT, "the request is longer than max_request_bytes (%zu)",
                     f->max_bytes);
    else if (scanned == PT_SCAN_FAULT)
        pt_json_fault(&f->scanner, err);
    else
        return scanned == PT_SCAN_DONE ? PT_FRAMER_MESSAGE : PT_FRAMER_NONE;
    return PT_FRAMER_ERROR;
}

static void drop_what_was_read(pt_framer *f) {
    enum { KEPT_CAPACITY = 1 << 18 }; /* An idle connection holds no larger buffer. */
    size_t done = f->mode == IN_MESSAGE && !f->oversized ? f->start : f->next;
    pt_buffer_consume(&f->input, done);
    f->next -= done;
    f->start = 0;
    if (!f->input.size && f->input.capacity > KEPT_CAPACITY)
        pt_buffer_free(&f->input);
}

pt_framer_result pt_framer_next(pt_framer *f, bool ended, const char **text, size_t *size,
                                pt_error *err) {
    while (pt_framer_backlog(f)) {
        if (f->mode == IN_MESSAGE) {
            pt_framer_result result = scan_message(f, err);
            *text = f->input.data + f->start;
            *size = f->next - f->start;
            if (result != PT_FRAMER_NONE)
                return result;
        } else if (f->mode == SKIPPING_LINE) {
            skip_byte(f);
        } else if (f->mode == AFTER_SKIPPED_LINE) {
            judge_next_line(f);
        } else if (pt_is_json_space(f->input.data[f->next])) {
            take_byte(f);
        } else {
            match bom = next_is(f, "\xef\xbb\xbf", ended), http = next_is_http(f, ended);
            if (bom == UNDECIDED || http == UNDECIDED)
                break;
            if (http == YES) {
                pt_error_set(err, PT_E_PARSE, "this socket takes JSON requests, not HTTP");
                return PT_FRAMER_HTTP;
            }
            f->start = f->next += bom == YES ? 3 : 0;
            f->mode = bom == YES ? BETWEEN : IN_MESSAGE;
            f->scanner = (pt_scanner){0};
            f->oversized = false;
        }
    }
    bool cut_short = ended && f->mode == IN_MESSAGE && !f->oversized;
    if (cut_short) {
        f->mode = BETWEEN;
        pt_json_fault(&f->scanner, err);
    }
    drop_what_was_read(f);
    return cut_short ? PT_FRAMER_ERROR : PT_FRAMER_NONE;
}

static bool find_line_end(pt_framer *f, pt_payload *payload, pt_error *err) {
    while (!payload->line_has_ended && pt_framer_backlog(f)) {
        if (!pt_is_json_space(f->input.data[f->next]))
            return pt_fail(err, PT_E_PARSE,
                           "bytes: a line break must come between the request and its bytes");
        payload->line_has_ended = take_byte(f) == '\n';
    }
    return true;
}

static bool take_payload(pt_framer *f, pt_payload *payload, pt_error *err) {
    if (payload->size == PT_PAYLOAD_SIZE_UNKNOWN)
        return pt_fail(err, PT_E_INVALID_PARAMS, "bytes: it is not a count");
    if (payload->is_kept && !payload->bytes.data &&
        !pt_buffer_extend(&payload->bytes, payload->size))
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for %" PRIu64 " bytes",
                       payload->size);
    if (!find_line_end(f, payload, err))
        return false;
    size_t count = PT_MIN(pt_framer_backlog(f), payload->size - payload->received);
    if (payload->is_kept && count)
        memcpy(payload->bytes.data + payload->received, f->input.data + f->next, count);
    payload->received += count;
    f->next += count;
    return true;
}

pt_framer_result pt_framer_payload(pt_framer *f, bool ended, pt_payload *payload, pt_error *err) {
    if (!take_payload(f, payload, err))
        return PT_FRAMER_ERROR;
    if (payload->received == payload->size && (payload->line_has_ended || ended))
        return PT_FRAMER_MESSAGE;
    drop_what_was_read(f);
    if (!ended)
        return PT_FRAMER_NONE;
    pt_error_set(err, PT_E_PARSE,
                 "bytes: the input ends after %" PRIu64 " of the %" PRIu64 " bytes",
                 payload->received, payload->size);
    return PT_FRAMER_ERROR;
}
