/* Strict parsing. The scanner checks the syntax, cJSON builds the tree, and a walk over that tree
 * deals with repeated keys and refuses numbers that overflow. */
#include "protocol/json.h"

#include "base/map.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

bool pt_json_fault(const pt_scanner *scanner, pt_error *err) {
    if (scanner->too_deep)
        return pt_fail(err, PT_E_LIMIT, "the JSON nests more than %d levels deep (max_nesting)",
                       PT_JSON_MAX_DEPTH);
    return pt_fail(err, PT_E_PARSE, "invalid JSON at line %zu, column %zu: %s", scanner->line + 1,
                   scanner->column + 1,
                   scanner->fault ? scanner->fault : "it ends before its last bracket");
}

/* Moves *cursor to the next number in JSON that is known to be valid, and returns its length. */
static size_t next_number(const char **cursor) {
    const char *p = *cursor;
    for (; *p != '-' && !isdigit((unsigned char)*p); p++)
        if (*p == '"')
            for (p++; *p != '"'; p++)
                p += *p == '\\';
    size_t length = 0;
    while (isalnum((unsigned char)p[length]) || p[length] == '+' || p[length] == '-' ||
           p[length] == '.')
        length++;
    *cursor = p;
    return length;
}

static bool check_keys(const cJSON *object, pt_error *err) {
    enum { FEW = 16 };
    pt_map seen = {0};
    bool many = cJSON_GetArraySize(object) > FEW, good = true;
    for (const cJSON *item = object->child; item && good; item = item->next) {
        if (many ? pt_map_get(&seen, item->string) != PT_MAP_MISSING
                 : pt_json_get(object, item->string) != item)
            good = pt_fail(err, PT_E_PARSE,
                           "invalid JSON: the key \"%.100s\" appears twice in one object",
                           item->string);
        else if (many)
            good = pt_map_put(&seen, item->string, 0, err);
    }
    pt_map_free(&seen);
    return good;
}

/* Removes each member whose key comes again later. cJSON keeps the last member in child->prev. */
static bool drop_overridden_keys(cJSON *object, pt_error *err) {
    pt_error repeat;
    if (!object->child || check_keys(object, &repeat))
        return true;
    pt_map seen = {0};
    bool good = true;
    for (cJSON *item = object->child->prev, *earlier = NULL; item && good; item = earlier) {
        earlier = item == object->child ? NULL : item->prev;
        if (pt_map_get(&seen, item->string) == PT_MAP_MISSING)
            good = pt_map_put(&seen, item->string, 0, err);
        else
            cJSON_Delete(cJSON_DetachItemViaPointer(object, item));
    }
    pt_map_free(&seen);
    return good;
}

/* Walks the tree and the text together, since cJSON does not keep a number's digits. */
static bool check_value(cJSON *value, const char **cursor, bool last_key_wins, pt_error *err) {
    if (cJSON_IsNumber(value)) {
        size_t length = next_number(cursor);
        if (!isfinite(value->valuedouble))
            return pt_fail(err, PT_E_PARSE, "invalid JSON: the number %.*s is too large",
                           (int)length, *cursor);
        /* A request's id must come back as it was, even past the digits of a double. */
        if (fabs(value->valuedouble) >= 0x1p53 && value->string &&
            strcmp(value->string, "id") == 0 && !(value->valuestring = strndup(*cursor, length)))
            return pt_json_out_of_memory(err);
        *cursor += length;
    }
    if (cJSON_IsObject(value) && !last_key_wins && !check_keys(value, err))
        return false;
    for (cJSON *child = value->child; child; child = child->next)
        if (!check_value(child, cursor, last_key_wins, err))
            return false;
    return !(cJSON_IsObject(value) && last_key_wins) || drop_overridden_keys(value, err);
}

static cJSON *parse(const char *text, size_t size, bool last_key_wins, pt_error *err) {
    size_t bom = pt_bom_length(text, size), used = 0;
    text += bom;
    size -= bom;
    pt_scanner scanner = {0};
    bool valid = pt_scan(&scanner, text, size, &used) == PT_SCAN_DONE;
    for (size_t rest = used; valid && rest < size; rest++) {
        valid = pt_is_json_space(text[rest]);
        scanner.fault = "there is more after the last bracket";
    }
    if (!valid) {
        pt_json_fault(&scanner, err);
        return NULL;
    }
    const char *end = text;
    errno = 0;
    cJSON *value = cJSON_ParseWithLengthOpts(text, used, &end, false);
    if (!value && errno == ENOMEM) {
        pt_json_out_of_memory(err);
    } else if (!value) {
        pt_error_set(
            err, PT_E_PARSE,
            "invalid JSON near byte %td: half of a surrogate pair, or a number of too many digits",
            end - text);
    } else if (!check_value(value, &text, last_key_wins, err)) {
        cJSON_Delete(value);
        value = NULL;
    }
    return value;
}

cJSON *pt_json_parse(const char *text, size_t size, pt_error *err) {
    return parse(text, size, false, err);
}

cJSON *pt_json_parse_last_key_wins(const char *text, size_t size, pt_error *err) {
    return parse(text, size, true, err);
}

size_t pt_json_parsed_bytes(const char *text, size_t size) {
    enum { BLOCK = 16, NODE = sizeof(cJSON) + BLOCK };
    static const uint8_t bytes[256] = {[','] = NODE, ['['] = NODE, ['{'] = NODE, ['"'] = BLOCK};
    size_t total = size;
    for (size_t i = 0; i < size; i++)
        total += bytes[(unsigned char)text[i]];
    return total;
}
