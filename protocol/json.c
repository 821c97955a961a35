#include "protocol/json.h"

#include "base/map.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool out_of_memory(pt_error *err) {
    return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for JSON");
}

bool pt_json_fault(const pt_scanner *scanner, pt_error *err) {
    if (scanner->too_deep)
        return pt_fail(err, PT_E_LIMIT, "the JSON nests more than %d levels deep (max_nesting)",
                       PT_JSON_MAX_DEPTH);
    return pt_fail(err, PT_E_PARSE, "invalid JSON at line %zu, column %zu: %s", scanner->line + 1,
                   scanner->column + 1,
                   scanner->fault ? scanner->fault : "it ends before its last bracket");
}

/* The text of the next number at or after *cursor, in JSON that is known to be valid. */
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

/* Walks the tree and its text together. */
static bool check_value(cJSON *value, const char **cursor, pt_error *err) {
    if (cJSON_IsNumber(value)) {
        size_t length = next_number(cursor);
        if (!isfinite(value->valuedouble))
            return pt_fail(err, PT_E_PARSE, "invalid JSON: the number %.*s is too large",
                           (int)length, *cursor);
        /* A request's id must come back as it was, even past the digits of a double. */
        if (fabs(value->valuedouble) >= 0x1p53 && value->string &&
            strcmp(value->string, "id") == 0 && !(value->valuestring = strndup(*cursor, length)))
            return out_of_memory(err);
        *cursor += length;
    }
    if (cJSON_IsObject(value) && !check_keys(value, err))
        return false;
    for (cJSON *child = value->child; child; child = child->next)
        if (!check_value(child, cursor, err))
            return false;
    return true;
}

cJSON *pt_json_parse(const char *text, size_t size, pt_error *err) {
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
        out_of_memory(err);
    } else if (!value) {
        pt_error_set(
            err, PT_E_PARSE,
            "invalid JSON near byte %td: half of a surrogate pair, or a number of too many digits",
            end - text);
    } else if (!check_value(value, &text, err)) {
        cJSON_Delete(value);
        value = NULL;
    }
    return value;
}

size_t pt_json_parsed_bytes(const char *text, size_t size) {
    enum { BLOCK = 16, NODE = sizeof(cJSON) + BLOCK };
    static const uint8_t bytes[256] = {[','] = NODE, ['['] = NODE, ['{'] = NODE, ['"'] = BLOCK};
    size_t total = size;
    for (size_t i = 0; i < size; i++)
        total += bytes[(unsigned char)text[i]];
    return total;
}

/* Lookups are much of an edit's time. Unlike cJSON's, this passes most keys without a call. */
cJSON *pt_json_get(const cJSON *object, const char *key) {
    if (!key || !cJSON_IsObject(object))
        return NULL;
    for (cJSON *item = object->child; item && item->string; item = item->next)
        if (item->string[0] == key[0] && strcmp(item->string, key) == 0)
            return item;
    return NULL;
}

double pt_json_number(const cJSON *object, const char *key, double fallback) {
    const cJSON *item = pt_json_get(object, key);
    return item && cJSON_IsNumber(item) ? item->valuedouble : fallback;
}

const char *pt_json_string(const cJSON *object, const char *key, const char *fallback) {
    const cJSON *item = pt_json_get(object, key);
    return item && cJSON_IsString(item) ? item->valuestring : fallback;
}

bool pt_json_bool(const cJSON *object, const char *key, bool fallback) {
    const cJSON *item = pt_json_get(object, key);
    return cJSON_IsBool(item) ? cJSON_IsTrue(item) : fallback;
}

bool pt_json_is(const cJSON *object, const char *key, const char *text) {
    const char *value = pt_json_string(object, key, NULL);
    return value && strcmp(value, text) == 0;
}

unsigned pt_json_choice(const cJSON *object, const char *key, const char *const *words,
                        unsigned fallback) {
    for (unsigned i = 0; words[i]; i++)
        if (pt_json_is(object, key, words[i]))
            return i;
    return fallback;
}

static const cJSON *first_element(const cJSON *array) {
    return array && cJSON_IsArray(array) ? array->child : NULL;
}

size_t pt_json_doubles(const cJSON *array, double *out, size_t most) {
    size_t count = 0;
    for (const cJSON *item = first_element(array); item && cJSON_IsNumber(item) && count < most;
         item = item->next)
        out[count++] = item->valuedouble;
    return count;
}

size_t pt_json_floats(const cJSON *array, float *out, size_t most) {
    size_t count = 0;
    for (const cJSON *item = first_element(array); item && cJSON_IsNumber(item) && count < most;
         item = item->next)
        out[count++] = (float)item->valuedouble;
    return count;
}

cJSON *pt_json_from_float(float value) {
    for (int digits = 6; digits <= 9; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, (double)value);
        double shortest = strtod(text, NULL);
        if ((float)shortest == value)
            return cJSON_CreateNumber(shortest);
    }
    return cJSON_CreateNumber(value);
}

cJSON *pt_json_from_floats(const float *values, size_t count) {
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        if (!pt_json_push(array, pt_json_from_float(values[i]))) {
            cJSON_Delete(array);
            return NULL;
        }
    }
    return array;
}

static bool leave_out(cJSON *container, cJSON *value) {
    if (container)
        container->type |= PT_JSON_INCOMPLETE;
    cJSON_Delete(value);
    return false;
}

bool pt_json_check(const cJSON *value, pt_error *err) {
    if (!value || value->type & PT_JSON_INCOMPLETE)
        return out_of_memory(err);
    for (const cJSON *child = value->child; child; child = child->next)
        if (!pt_json_check(child, err))
            return false;
    return true;
}

bool pt_json_add(cJSON *object, const char *key, cJSON *value) {
    return cJSON_AddItemToObject(object, key, value) || leave_out(object, value);
}

bool pt_json_set(cJSON *object, const char *key, cJSON *value) {
    cJSON *old = pt_json_get(object, key);
    if (!pt_json_add(object, key, value))
        return false;
    cJSON_Delete(cJSON_DetachItemViaPointer(object, old));
    return true;
}

/* cJSON_AddItemReferenceToObject leaks if it cannot copy the key, so this shares the key too. */
bool pt_json_borrow(cJSON *object, const cJSON *member) {
    cJSON *reference = cJSON_CreateNull();
    if (reference) {
        *reference = *member;
        reference->next = reference->prev = NULL;
        reference->type |= cJSON_IsReference | cJSON_StringIsConst;
    }
    return pt_json_push(object, reference);
}

bool pt_json_push(cJSON *array, cJSON *value) {
    return cJSON_AddItemToArray(array, value) || leave_out(array, value);
}

bool pt_json_fill(cJSON *object, const cJSON *defaults) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, defaults) {
        if (!pt_json_get(object, item->string) &&
            !pt_json_add(object, item->string, cJSON_Duplicate(item, true)))
            return false;
    }
    return true;
}
