/* The JSON scanner: a state machine that takes one byte at a time. */
#include "protocol/scanner.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* The order matters: pt_scan and pt_scanner_in_string test ranges of states. */
enum state {
    START,
    VALUE,
    VALUE_OR_CLOSE,
    KEY,
    KEY_OR_CLOSE,
    COLON,
    AFTER_VALUE,
    LITERAL,
    STRING,
    ESCAPE,
    HEX,
    CHARACTER,
    MINUS,
    ZERO,
    INTEGER,
    POINT,
    FRACTION,
    EXPONENT_MARK,
    EXPONENT_SIGN,
    EXPONENT,
};

static bool fault(pt_scanner *s, const char *message) {
    s->fault = message;
    return false;
}

static bool enter_state(pt_scanner *s, enum state state) {
    s->state = (uint8_t)state;
    return true;
}

static bool begin_partial(pt_scanner *s, enum state state, char first) {
    memset(s->partial, 0, sizeof s->partial);
    s->partial[0] = first;
    s->partial_length = 1;
    return enter_state(s, state);
}

static bool begin_value(pt_scanner *s, char c) {
    if (c == '{' || c == '[') {
        s->too_deep = s->depth == PT_JSON_MAX_DEPTH;
        if (s->too_deep)
            return fault(s, "objects and arrays nest too deeply");
        s->closers[s->depth++] = c == '{' ? '}' : ']';
        return enter_state(s, c == '{' ? KEY_OR_CLOSE : VALUE_OR_CLOSE);
    }
    s->in_key = false;
    if (c == '"')
        return enter_state(s, STRING);
    if (c == '-' || isdigit((unsigned char)c))
        return enter_state(s, c == '-' ? MINUS : c == '0' ? ZERO : INTEGER);
    if (c == 't' || c == 'f' || c == 'n')
        return begin_partial(s, LITERAL, c);
    return fault(s, c == '\'' ? "strings need double quotes" : "expected a value");
}

static bool scan_structure(pt_scanner *s, char c) {
    if (pt_is_json_space(c))
        return true;
    bool may_close =
        s->state == VALUE_OR_CLOSE || s->state == KEY_OR_CLOSE || s->state == AFTER_VALUE;
    if (may_close && c == s->closers[s->depth - 1]) {
        s->depth--;
        return enter_state(s, AFTER_VALUE);
    }
    switch (s->state) {
    case START:
        return c == '{' || c == '[' ? begin_value(s, c)
                                    : fault(s, "expected a JSON object, which begins with '{'");
    case KEY:
    case KEY_OR_CLOSE:
        s->in_key = true;
        if (c == '"')
            return enter_state(s, STRING);
        return fault(s, c == '}' ? "a comma before '}'" : "expected a key in double quotes");
    case COLON:
        return c == ':' ? enter_state(s, VALUE) : fault(s, "expected ':'");
    case AFTER_VALUE:
        if (s->closers[s->depth - 1] == '}')
            return c == ',' ? enter_state(s, KEY) : fault(s, "expected ',' or '}'");
        return c == ',' ? enter_state(s, VALUE) : fault(s, "expected ',' or ']'");
    default:
        return begin_value(s, c);
    }
}

static bool scan_literal(pt_scanner *s, char c) {
    const char *word = s->partial[0] == 't' ? "true" : s->partial[0] == 'f' ? "false" : "null";
    if (c != word[s->partial_length++])
        return fault(s, "expected a value; text needs double quotes");
    return word[s->partial_length] || enter_state(s, AFTER_VALUE);
}

static bool scan_string(pt_scanner *s, char c) {
    unsigned char byte = (unsigned char)c;
    if (s->state == ESCAPE) {
        if (c == 'u')
            return begin_partial(s, HEX, c);
        return c && strchr("\"\\/bfnrt", c)
                   ? enter_state(s, STRING)
                   : fault(s, "an unknown escape; write a backslash as \\\\");
    }
    if (s->state == HEX) {
        if (!isxdigit(byte))
            return fault(s, "\\u needs four hexadecimal digits");
        s->partial[s->partial_length++] = c;
        if (strcmp(s->partial, "u0000") == 0)
            return fault(s, "a string may not hold \\u0000");
        return s->partial_length < 5 || enter_state(s, STRING);
    }
    if (s->state == CHARACTER) {
        s->partial[s->partial_length++] = c;
        if (pt_utf8_length(s->partial))
            return enter_state(s, STRING);
        return ((byte & 0xc0) == 0x80 && s->partial_length < 4) ||
               fault(s, "the text is not UTF-8");
    }
    if (c == '"')
        return enter_state(s, s->in_key ? COLON : AFTER_VALUE);
    if (c == '\\')
        return enter_state(s, ESCAPE);
    if (byte < 0x20)
        return fault(s, c == '\n' || c == '\r' ? "a string is not closed"
                                               : "a control character in a string");
    return byte < 0x80 || begin_partial(s, CHARACTER, c);
}

static bool scan_number(pt_scanner *s, char c) {
    enum state state = (enum state)s->state;
    if (isdigit((unsigned char)c)) {
        if (state == ZERO)
            return fault(s, "a number may not begin with a needless 0");
        if (state == MINUS || state == INTEGER)
            return enter_state(s, state == MINUS && c == '0' ? ZERO : INTEGER);
        return enter_state(s, state == POINT || state == FRACTION ? FRACTION : EXPONENT);
    }
    if (state == EXPONENT_MARK && (c == '+' || c == '-'))
        return enter_state(s, EXPONENT_SIGN);
    if (state == MINUS || state == POINT || state == EXPONENT_MARK || state == EXPONENT_SIGN)
        return fault(s, "expected a digit");
    if (c == '.' && (state == ZERO || state == INTEGER))
        return enter_state(s, POINT);
    if ((c == 'e' || c == 'E') && state != EXPONENT)
        return enter_state(s, EXPONENT_MARK);
    return enter_state(s, AFTER_VALUE) && scan_structure(s, c);
}

bool pt_scanner_in_string(const pt_scanner *scanner) {
    return scanner->state >= STRING && scanner->state <= CHARACTER;
}

/* How many bytes leave the state as it is: further digits of a number, or plain ASCII in a string.
 * Most of a large message is such runs. */
static size_t run_length(const pt_scanner *s, const unsigned char *data, size_t size) {
    size_t length = 0;
    if (s->state == INTEGER || s->state == FRACTION)
        while (length < size && data[length] >= '0' && data[length] <= '9')
            length++;
    else if (s->state == STRING)
        while (length < size && data[length] >= 0x20 && data[length] < 0x80 &&
               data[length] != '"' && data[length] != '\\')
            length++;
    return length;
}

pt_scan_result pt_scan(pt_scanner *s, const char *data, size_t size, size_t *used) {
    for (*used = 0; *used < size;) {
        size_t run = run_length(s, (const unsigned char *)data + *used, size - *used);
        *used += run;
        s->column += run;
        if (*used == size)
            break;
        char c = data[*used];
        bool good = s->state < LITERAL    ? scan_structure(s, c)
                    : s->state == LITERAL ? scan_literal(s, c)
                    : s->state < MINUS    ? scan_string(s, c)
                                          : scan_number(s, c);
        if (!good)
            return PT_SCAN_FAULT;
        ++*used;
        s->line += c == '\n';
        s->column = c == '\n' ? 0 : s->column + 1;
        if (s->state == AFTER_VALUE && s->depth == 0)
            return PT_SCAN_DONE;
    }
    return PT_SCAN_MORE;
}
