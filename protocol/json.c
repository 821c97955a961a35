/* Looking values up in a cJSON tree, and building one so that no failure goes unnoticed. */
#include "protocol/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool pt_json_out_of_memory(pt_error *err) {
    return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for JSON");
}

/* Lookups are frequent, so the first letter is compared inline. cJSON's own lookup calls strcmp for
 * every key. */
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

static bool mark_incomplete(cJSON *container, cJSON *value) {
    if (container)
        container->type |= PT_JSON_INCOMPLETE;
    cJSON_Delete(value);
    return false;
}

bool pt_json_check(const cJSON *value, pt_error *err) {
    if (!value || value->type & PT_JSON_INCOMPLETE)
        return pt_json_out_of_memory(err);
    for (const cJSON *child = value->child; child; child = child->next)
        if (!pt_json_check(child, err))
            return false;
    return true;
}

bool pt_json_add(cJSON *object, const char *key, cJSON *value) {
    return cJSON_AddItemToObject(object, key, value) || mark_incomplete(object, value);
}

bool pt_json_set(cJSON *object, const char *key, cJSON *value) {
    cJSON *old = pt_json_get(object, key);
    if (!pt_json_add(object, key, value))
        return false;
    cJSON_Delete(cJSON_DetachItemViaPointer(object, old));
    return true;
}

/* cJSON_AddItemReferenceToObject leaks if it cannot copy the key, so the key is shared too. */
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
    return cJSON_AddItemToArray(array, value) || mark_incomplete(array, value);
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
