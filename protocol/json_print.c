/* Printing JSON. cJSON's own printer loses digits, and passes broken UTF-8 on. */
#include "protocol/json.h"

#include "base/text.h"
#include "protocol/number.h"

#include <stdlib.h>
#include <string.h>

void pt_json_print_string(pt_buffer *out, const char *text) {
    pt_buffer_puts(out, "\"");
    while (*text) {
        size_t plain = 0, length = 0;
        while ((unsigned char)text[plain] >= 0x20 && text[plain] != '"' && text[plain] != '\\' &&
               (length = pt_utf8_length(text + plain)))
            plain += length;
        pt_buffer_append(out, text, plain);
        text += plain;
        if (!*text)
            break;
        unsigned char byte = (unsigned char)*text++;
        if (byte == '"' || byte == '\\' || byte == '\n')
            pt_buffer_printf(out, "\\%c", byte == '\n' ? 'n' : byte);
        else
            pt_buffer_printf(out, "\\u%04x", byte < 0x20 ? byte : 0xfffd);
    }
    pt_buffer_puts(out, "\"");
}

static void print_number(pt_buffer *out, double value) {
    char text[PT_NUMBER_TEXT];
    pt_buffer_append(out, text, pt_format_number(value, text));
}

static void print_value(pt_buffer *out, const cJSON *value, bool sorted);

static void print_member(pt_buffer *out, const cJSON *member, bool keyed, bool first, bool sorted) {
    if (!first)
        pt_buffer_puts(out, ",");
    if (keyed) {
        pt_json_print_string(out, member->string);
        pt_buffer_puts(out, ":");
    }
    print_value(out, member, sorted);
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const cJSON *)a)->string, ((const cJSON *)b)->string);
}

static void print_sorted_members(pt_buffer *out, const cJSON *object) {
    size_t count = (size_t)cJSON_GetArraySize(object), i = 0;
    cJSON *members = calloc(count + 1, sizeof *members);
    if (!members) {
        out->failed = true;
        return;
    }
    for (const cJSON *member = object->child; member; member = member->next)
        members[i++] = *member;
    qsort(members, count, sizeof *members, compare_keys);
    for (i = 0; i < count; i++)
        print_member(out, &members[i], true, i == 0, true);
    free(members);
}

static void print_value(pt_buffer *out, const cJSON *value, bool sorted) {
    bool object = cJSON_IsObject(value);
    if (!value || cJSON_IsNull(value)) {
        pt_buffer_puts(out, "null");
    } else if (object || cJSON_IsArray(value)) {
        out->failed |= (value->type & PT_JSON_INCOMPLETE) != 0;
        pt_buffer_puts(out, object ? "{" : "[");
        if (object && sorted)
            print_sorted_members(out, value);
        else
            for (const cJSON *member = value->child; member; member = member->next)
                print_member(out, member, object, member == value->child, sorted);
        pt_buffer_puts(out, object ? "}" : "]");
    } else if (cJSON_IsString(value)) {
        pt_json_print_string(out, value->valuestring);
    } else if (cJSON_IsBool(value)) {
        pt_buffer_puts(out, cJSON_IsTrue(value) ? "true" : "false");
    } else if (value->valuestring) { /* A raw value, or a number that has kept its own digits. */
        pt_buffer_puts(out, value->valuestring);
    } else {
        print_number(out, value->valuedouble);
    }
}

void pt_json_print(pt_buffer *out, const cJSON *value) {
    print_value(out, value, false);
}

void pt_json_print_canonical(pt_buffer *out, const cJSON *value) {
    print_value(out, value, true);
}

/* The length in bytes of the DEL or C1 control that `text` begins with, or 0. */
static size_t control_length(const unsigned char *text, size_t size) {
    if (text[0] == 0x7f)
        return 1;
    return text[0] == 0xc2 && size > 1 && text[1] >= 0x80 && text[1] < 0xa0 ? 2 : 0;
}

void pt_json_escape_controls(pt_buffer *text, size_t start) {
    if (text->failed || start >= text->size)
        return;
    size_t size = text->size - start;
    if (!memchr(text->data + start, 0x7f, size) && !memchr(text->data + start, 0xc2, size))
        return;
    const unsigned char *bytes = (const unsigned char *)text->data + start;
    pt_buffer escaped = {0};
    size_t copied = 0;
    for (size_t i = 0; i < size; i++) {
        size_t length = control_length(bytes + i, size - i);
        if (!length)
            continue;
        pt_buffer_append(&escaped, bytes + copied, i - copied);
        pt_buffer_printf(&escaped, "\\u%04x", bytes[i + length - 1]);
        copied = i + length;
    }
    pt_buffer_append(&escaped, bytes + copied, size - copied);
    pt_buffer_truncate(text, start);
    pt_buffer_append(text, escaped.data, escaped.size);
    text->failed |= escaped.failed;
    pt_buffer_free(&escaped);
}
