/* Formatting an error's message, and the table of what each kind is on the wire. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *word;
    int code;
    bool retryable;
} kinds[PT_E_COUNT] = {{.word = "ok"},
#define PT_ERROR_ROW(name, text, number, may_retry)                                                \
    {.word = (text), .code = (number), .retryable = (may_retry)},
                       PT_ERROR_KINDS(PT_ERROR_ROW)
#undef PT_ERROR_ROW
};

void pt_error_set(pt_error *err, pt_error_kind kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    err->kind = kind;
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

void pt_error_prepend(pt_error *err, const char *format, ...) {
    /* The context is kept short, so that a long path cannot push the cause out. */
    char context[sizeof err->message / 3];
    char cause[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    memcpy(cause, err->message, sizeof cause);
    pt_error_set(err, err->kind, "%s: %s", context, cause);
}

const char *pt_error_word(pt_error_kind kind) {
    return kinds[kind].word;
}

int pt_error_code(pt_error_kind kind) {
    return kinds[kind].code;
}

bool pt_error_retryable(pt_error_kind kind) {
    return kinds[kind].retryable;
}
