/* Fuzzes the framer, the JSON parser and the printer. The input is a connection's bytes, which must
 * give the same messages however they are split into reads. */
#include "protocol/framer.h"
#include "tests/fuzz/fuzz.h"

/* Printing gives one line, which parses back to the same value. */
static void check_printing(const cJSON *value) {
    pt_buffer text = {0}, sorted = {0}, sorted_again = {0};
    pt_error err;
    pt_json_print(&text, value);
    REQUIRE(!memchr(text.data, '\n', text.size));
    cJSON *again = pt_json_parse(text.data, text.size, &err);
    REQUIRE(again);
    pt_json_print_canonical(&sorted, value);
    pt_json_print_canonical(&sorted_again, again);
    REQUIRE(fuzz_same(&sorted, &sorted_again));
    for (const cJSON *a = value->child, *b = again->child; a; a = a->next, b = b->next)
        REQUIRE(b && a->type == b->type && a->valuedouble == b->valuedouble &&
                (!cJSON_IsString(a) || strcmp(a->valuestring, b->valuestring) == 0));
    cJSON_Delete(again);
    pt_buffer_free(&text);
    pt_buffer_free(&sorted);
    pt_buffer_free(&sorted_again);
}

/* Feeds reads of up to `max_read` bytes, or all at once if that is 0, and lists the messages and
 * errors that come out. Returns whether any message was parsed. */
static bool frame(const char *data, size_t size, size_t max_bytes, size_t max_read,
                  pt_buffer *list) {
    pt_framer framer = {.max_bytes = max_bytes};
    pt_framer_result result = PT_FRAMER_NONE;
    uint64_t random = size;
    bool parsed = false;
    for (size_t fed = 0, count = 1; count && result != PT_FRAMER_HTTP; fed += count) {
        count = max_read ? 1 + fuzz_random(&random, max_read) : size;
        count = PT_MIN(count, size - fed);
        pt_buffer_append(&framer.input, data + fed, count);
        const char *text = NULL;
        size_t length = 0;
        pt_error err;
        while (result != PT_FRAMER_HTTP &&
               (result = pt_framer_next(&framer, !count, &text, &length, &err))) {
            if (result != PT_FRAMER_MESSAGE) {
                pt_buffer_printf(list, "error %s\n", err.message);
                continue;
            }
            REQUIRE(length <= max_bytes);
            pt_buffer_printf(list, "message %.*s\n", (int)length, text);
            cJSON *value = max_read ? NULL : pt_json_parse(text, length, &err);
            if (value)
                check_printing(value);
            parsed |= value != NULL;
            cJSON_Delete(value);
        }
        REQUIRE(result == PT_FRAMER_HTTP || framer.input.size <= PT_MAX(max_bytes, 8));
    }
    pt_buffer_free(&framer.input);
    return parsed;
}

/* Any bytes, sent as a payload in small reads, come out whole and leave the next message alone. */
static void check_as_payload(const char *data, size_t size) {
    pt_buffer input = {0};
    pt_buffer_puts(&input, " \r\n");
    pt_buffer_append(&input, data, size);
    pt_buffer_puts(&input, "{}");
    pt_framer framer = {.max_bytes = 2};
    pt_payload payload = {.size = size, .is_kept = size % 2};
    pt_error err;
    uint64_t random = size;
    size_t fed = 0;
    pt_framer_result result = PT_FRAMER_NONE;
    while (result == PT_FRAMER_NONE) {
        size_t count = 1 + fuzz_random(&random, 32);
        count = PT_MIN(count, input.size - fed);
        pt_buffer_append(&framer.input, input.data + fed, count);
        fed += count;
        result = pt_framer_payload(&framer, fed == input.size, &payload, &err);
    }
    REQUIRE(result == PT_FRAMER_MESSAGE);
    REQUIRE(payload.is_kept ? memcmp(payload.bytes.data, data, size) == 0 : !payload.bytes.data);
    pt_buffer_append(&framer.input, input.data + fed, input.size - fed);
    const char *text = NULL;
    size_t length = 0;
    REQUIRE(pt_framer_next(&framer, true, &text, &length, &err) == PT_FRAMER_MESSAGE &&
            length == 2);
    pt_buffer_free(&payload.bytes);
    pt_buffer_free(&framer.input);
    pt_buffer_free(&input);
}

bool fuzz_framing(const char *data, size_t size) {
    size_t max_bytes = size % 4 ? 1 << 20 : 40;
    pt_buffer whole = {0};
    bool parsed = frame(data, size, max_bytes, 0, &whole);
    for (size_t max_read = 1; max_read <= 32; max_read *= 32) {
        pt_buffer cut = {0};
        frame(data, size, max_bytes, max_read, &cut);
        REQUIRE(fuzz_same(&whole, &cut));
        pt_buffer_free(&cut);
    }
    pt_buffer_free(&whole);
    check_as_payload(data, size);
    pt_error err;
    cJSON_Delete(pt_json_parse(data, size, &err));
    return parsed;
}
