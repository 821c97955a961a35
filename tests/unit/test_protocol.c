#include "protocol/framer.h"
#include "protocol/json.h"
#include "protocol/number.h"
#include "tests/unit/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each message as it is and each error as "!", with the input arriving `step` bytes at a time. */
static void expect_frames_by(size_t step, const char *input, const char *expected) {
    pt_framer framer = {.max_bytes = 64};
    pt_buffer seen = {0};
    for (size_t at = 0, length = strlen(input); at < length; at += step) {
        pt_buffer_append(&framer.input, input + at, length - at < step ? length - at : step);
        const char *text = NULL;
        size_t size = 0;
        pt_error err;
        for (pt_framer_result found;
             (found = pt_framer_next(&framer, at + step >= length, &text, &size, &err));)
            pt_buffer_append(&seen, found == PT_FRAMER_MESSAGE ? text : "!",
                             found == PT_FRAMER_MESSAGE ? size : 1);
    }
    assert_string_equal(pt_buffer_text(&seen), expected);
    pt_buffer_free(&seen);
    pt_buffer_free(&framer.input);
}

static void expect_frames(const char *input, const char *expected) {
    for (size_t step = 1; step <= strlen(input); step++)
        expect_frames_by(step, input, expected);
}

TEST(messages_are_found_however_they_are_typed_and_cut) {
    expect_frames("\xef\xbb\xbf{}\r\n\r\n[1]{\"a\":\"}\\\"\"}", "{}[1]{\"a\":\"}\\\"\"}");
    expect_frames("{\n  \"a\": [1,\n2]\n}\n", "{\n  \"a\": [1,\n2]\n}");
}

TEST(a_malformed_message_gets_one_error_and_the_next_is_read) {
    expect_frames("junk\nmore junk\n{}\n", "!!{}");
    expect_frames("{\"a\":}{\"lost\":1}\n  {}\n", "!{}");
    expect_frames("{\"a\":1\n{}\n", "!{}");
    expect_frames("{\"a\":\"open\n{}\n", "!{}");
    expect_frames("{\n  \"a\": oops,\n  \"b\": [\n    {\"c\": 1}\n  ]\n}\n{}\n", "!{}");
    expect_frames("{\"a\": oops,\n \"b\": 2}\n{}\n", "!{}");
    expect_frames("{}\n{\"a\":", "{}!");
}

TEST(an_oversized_message_gets_one_error_and_is_skipped) {
    expect_frames(
        "{\"a\":\"0123456789012345678901234567890123456789012345678901234567890123456789\"}\n{}",
        "!{}");
}

TEST(what_cjson_would_let_through_is_refused) {
    static const char *const texts[] = {"[01]",
                                        "[1.]",
                                        "[-]",
                                        "[1e]",
                                        "[1e999]",
                                        "[1,]",
                                        "{\"a\":1,}",
                                        "[\"\\u0000\"]",
                                        "[\"\\u12g4\"]",
                                        "[\"\t\"]",
                                        "[\"\xff\"]",
                                        "[\"\xc0\xaf\"]",
                                        "[\"\xed\xa0\x80\"]",
                                        "[\"\\ud800\"]",
                                        "[NaN]",
                                        "[tru]",
                                        "{} x",
                                        "{\"a\":1,\"a\":2}",
                                        "[1}",
                                        ""};
    for (size_t i = 0; i < sizeof texts / sizeof texts[0]; i++) {
        pt_error err = {0};
        if (pt_json_parse(texts[i], strlen(texts[i]), &err) || err.kind != PT_E_PARSE)
            fail_msg("%s was not refused", texts[i]);
    }
}

TEST(values_print_as_they_were_read) {
    const char *text =
        "{\"id\":12345678901234567891,\"n\":[5000000000000001,0.1,0.30000000000000004,-1e-07],"
        "\"s\":\"\xe2\x9d\xa4\\n\\\"\\u0001\",\"t\":[true,null]}";
    pt_error err;
    pt_buffer out = {0};
    cJSON *value = pt_json_parse(text, strlen(text), &err);
    pt_json_print(&out, value);
    assert_string_equal(pt_buffer_text(&out), text);
    pt_buffer_truncate(&out, 0);
    pt_json_print_string(&out, "caf\xe9");
    assert_string_equal(pt_buffer_text(&out), "\"caf\\ufffd\"");
    pt_buffer_free(&out);
    cJSON_Delete(value);
}

/* Scene hashes are taken of this text, so it must be exactly what the C library would write. */
static void numbers_print_as_the_shortest_of_15_to_17_digits(void **state) {
    (void)state;
    uint64_t bits = 1;
    for (int i = 0; i < 200000; i++) {
        bits = bits * 6364136223846793005u + 1442695040888963407u;
        /* Few significant bits make ties in the last digit, and floats are what arrays hold. */
        double value = ldexp((double)((int64_t)bits >> (11 + i % 53)), i % 97 - 70);
        value = i % 3 ? value : round(value * 1000) / 1000;
        char expected[PT_NUMBER_TEXT] = "null", text[PT_NUMBER_TEXT + 1] = {0};
        if (value == floor(value) && fabs(value) < 0x1p53)
            snprintf(expected, sizeof expected, "%lld", (long long)value);
        else
            for (int digits = 15; digits <= 17 && strtod(expected, NULL) != value; digits++)
                snprintf(expected, sizeof expected, "%.*g", digits, value);
        text[pt_format_number(value, text)] = '\0';
        assert_string_equal(text, expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_are_found_however_they_are_typed_and_cut),
        cmocka_unit_test(a_malformed_message_gets_one_error_and_the_next_is_read),
        cmocka_unit_test(an_oversized_message_gets_one_error_and_is_skipped),
        cmocka_unit_test(what_cjson_would_let_through_is_refused),
        cmocka_unit_test(values_print_as_they_were_read),
        cmocka_unit_test(numbers_print_as_the_shortest_of_15_to_17_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
