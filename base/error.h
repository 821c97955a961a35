/* Errors as values. A function that can fail takes a pt_error last and returns false or NULL. */
#pragma once

#include <stdbool.h>

/* Name in C, word on the wire, JSON-RPC code, and whether the same request may succeed later. */
#define PT_ERROR_KINDS(X)                                                                          \
    X(PARSE, "parse", -32700, false)                                                               \
    X(INVALID_REQUEST, "parse", -32600, false)                                                     \
    X(UNKNOWN_METHOD, "unknown_method", -32601, false)                                             \
    X(INVALID_PARAMS, "invalid_params", -32602, false)                                             \
    X(INTERNAL, "internal", -32603, false)                                                         \
    X(NOT_FOUND, "not_found", -32001, false)                                                       \
    X(BAD_FILE, "bad_file", -32002, false)                                                         \
    X(LIMIT, "limit", -32003, false)                                                               \
    X(UNAUTHORIZED, "unauthorized", -32004, false)                                                 \
    X(FORBIDDEN, "forbidden", -32005, false)                                                       \
    X(CONFLICT, "conflict", -32006, false)                                                         \
    X(CANCELLED, "cancelled", -32007, false)                                                       \
    X(TIMEOUT, "timeout", -32008, true)                                                            \
    X(DRAINING, "draining", -32009, true)                                                          \
    X(OUT_OF_MEMORY, "out_of_memory", -32010, true)                                                \
    X(IO, "io", -32011, true)                                                                      \
    X(DEVICE, "device", -32012, true)

typedef enum {
    PT_OK,
#define PT_ERROR_ENUM(name, word, code, retryable) PT_E_##name,
    PT_ERROR_KINDS(PT_ERROR_ENUM)
#undef PT_ERROR_ENUM
        PT_E_COUNT
} pt_error_kind;

typedef struct {
    pt_error_kind kind;
    char message[768];
} pt_error;

#define PT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void pt_error_set(pt_error *err, pt_error_kind kind, const char *format, ...) PT_PRINTF(3);
void pt_error_prepend(pt_error *err, const char *format, ...) PT_PRINTF(2);

static inline bool pt_false(void) {
    return false;
}

/* Fills in err and yields false. Macros, so that the static analyser sees the false. */
#define pt_fail(...) (pt_error_set(__VA_ARGS__), pt_false())
/* Puts "context: " before the message and yields false. */
#define pt_fail_in(...) (pt_error_prepend(__VA_ARGS__), pt_false())

const char *pt_error_word(pt_error_kind kind);
int pt_error_code(pt_error_kind kind);
bool pt_error_retryable(pt_error_kind kind);
