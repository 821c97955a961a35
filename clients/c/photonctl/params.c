/* Parses KEY=VALUE, --KEY VALUE and JSON words, with the method's schema as a guide to types. */
#include "params.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool ctl_set(cJSON *object, const char *key, cJSON *value, pt_error *err) {
    return pt_json_set(object, key, value) ||
           pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory");
}

bool ctl_move(cJSON *from, cJSON *to, const char *key, pt_error *err) {
    /* The item is copied, since `key` may be the item's own name, which moving the item would
     * free. */
    cJSON *item = cJSON_DetachItemFromObjectCaseSensitive(from, key);
    bool moved = !item || ctl_set(to, key, cJSON_Duplicate(item, true), err);
    cJSON_Delete(item);
    return moved;
}

bool ctl_take_flag(cJSON *params, const char *key) {
    bool value = pt_json_bool(params, key, false);
    cJSON_DeleteItemFromObjectCaseSensitive(params, key);
    return value;
}

cJSON *ctl_long_params(const cJSON *params, pt_error *err) {
    static const char *const keys[] = {"job", "timeout", "progress", "token"};
    cJSON *copy = pt_json_parse("{}", 2, err);
    for (size_t i = 0; copy && i < PT_COUNT(keys); i++) {
        const cJSON *value = pt_json_get(params, keys[i]);
        if (value && !ctl_set(copy, keys[i], cJSON_Duplicate(value, true), err)) {
            cJSON_Delete(copy);
            return NULL;
        }
    }
    return copy;
}

cJSON *ctl_member_object(cJSON *object, const char *key, pt_error *err) {
    if (!pt_json_get(object, key) && !ctl_set(object, key, cJSON_CreateObject(), err))
        return NULL;
    cJSON *member = pt_json_get(object, key);
    if (cJSON_IsObject(member))
        return member;
    pt_error_set(err, PT_E_INVALID_PARAMS, "%.100s has a value that is not an object", key);
    return NULL;
}

static bool read_file(const char *path, pt_buffer *out, pt_error *err) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return pt_fail(err, PT_E_IO, "cannot read it: %m");
    char block[16384];
    while (!feof(file) && !ferror(file) && !out->failed)
        pt_buffer_append(out, block, fread(block, 1, sizeof block, file));
    bool good = !ferror(file) || pt_fail(err, PT_E_IO, "cannot read it: %m");
    if (file != stdin)
        fclose(file);
    return good && pt_buffer_check(out, err);
}

/* An object or array, as text or as @FILE. */
static cJSON *parse_json(const char *text, pt_error *err) {
    if (text[0] != '@')
        return pt_json_parse(text, strlen(text), err);
    pt_buffer content = {0};
    cJSON *value = read_file(text + 1, &content, err)
                       ? pt_json_parse(pt_buffer_text(&content), content.size, err)
                       : NULL;
    if (!value)
        pt_error_prepend(err, "%s", text + 1);
    pt_buffer_free(&content);
    return value;
}

/* People type .5 and +1, which JSON does not allow. */
static cJSON *parse_number(const char *text, size_t length) {
    char *end = NULL;
    double number = strtod(text, &end);
    return length && end == text + length && isfinite(number) ? cJSON_CreateNumber(number) : NULL;
}

/* Numbers with commas between them, or NULL. */
static cJSON *parse_numbers(const char *text) {
    cJSON *array = cJSON_CreateArray();
    for (;;) {
        size_t length = strcspn(text, ",");
        if (!pt_json_push(array, parse_number(text, length))) {
            cJSON_Delete(array);
            return NULL;
        }
        if (!text[length])
            return array;
        text += length + 1;
    }
}

static cJSON *guess_value(const char *text) {
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        return cJSON_CreateBool(text[0] == 't');
    if (strcmp(text, "null") == 0)
        return cJSON_CreateNull();
    cJSON *value = strchr(text, ',') ? parse_numbers(text) : parse_number(text, strlen(text));
    return value ? value : cJSON_CreateString(text);
}

static bool set_value(cJSON *object, const char *key, const char *text, const cJSON *schema,
                      pt_error *err) {
    if (pt_json_is(schema, "type", "string"))
        return ctl_set(object, key, cJSON_CreateString(text), err);
    if (!text[0] || !strchr("{[@", text[0]))
        return ctl_set(object, key, guess_value(text), err);
    cJSON *value = parse_json(text, err);
    return value ? ctl_set(object, key, value, err) : pt_fail_in(err, "%s", key);
}

/* Where a key with dots in it leads. */
typedef struct {
    cJSON *object;
    const char *key;
    const cJSON *schema;
} slot;

/* Follows `key` through nested objects, and makes those that are missing. Overwrites its dots. */
static bool find_slot(cJSON *params, const cJSON *schema, char *key, slot *found, pt_error *err) {
    *found = (slot){.object = params, .key = strsep(&key, ".")};
    for (;;) {
        schema = found->schema = ctl_property(schema, found->key);
        if (!key)
            return true;
        found->object = ctl_member_object(found->object, found->key, err);
        if (!found->object)
            return false;
        found->key = strsep(&key, ".");
    }
}

/* KEY=VALUE, --KEY=VALUE, --KEY VALUE or --KEY. Leaves *cursor at the last word that it used. */
static bool assign(cJSON *params, const cJSON *schema, const char *const **cursor, pt_error *err) {
    const char *word = **cursor + (pt_starts_with(**cursor, "--") ? 2 : 0);
    size_t length = strcspn(word, "=");
    char key[512];
    if (!length || length >= sizeof key)
        return pt_fail(err, PT_E_INVALID_PARAMS, "\"%.100s\" does not name a parameter", **cursor);
    snprintf(key, sizeof key, "%.*s", (int)length, word);
    /* Only the first key has its dashes changed, as deeper keys may be the user's own names. */
    for (char *c = key; *c && *c != '.'; c++)
        if (*c == '-')
            *c = '_';
    slot at;
    if (!find_slot(params, schema, key, &at, err))
        return false;
    if (word[length])
        return set_value(at.object, at.key, word + length + 1, at.schema, err);
    const char *next = (*cursor)[1];
    /* An unknown flag is accepted here, so that the later schema check can suggest a known flag. */
    bool has_value = next && !pt_starts_with(next, "--");
    if (at.schema ? pt_json_is(at.schema, "type", "boolean") : !has_value)
        return ctl_set(at.object, at.key, cJSON_CreateTrue(), err);
    if (!has_value)
        return pt_fail(err, PT_E_INVALID_PARAMS, "--%.100s needs a value", word);
    ++*cursor;
    return set_value(at.object, at.key, next, at.schema, err);
}

static bool merge_object(cJSON *params, const char *word, pt_error *err) {
    cJSON *object = parse_json(word, err);
    if (!object)
        return false;
    bool good = cJSON_IsObject(object) ||
                pt_fail(err, PT_E_INVALID_PARAMS, "%.200s is not a JSON object", word);
    for (const cJSON *item = object->child; good && item; item = item->next)
        good = ctl_set(params, item->string, cJSON_Duplicate(item, true), err);
    cJSON_Delete(object);
    return good;
}

static bool take_word(cJSON *params, const cJSON *schema, const char *const **cursor,
                      const char **operand, pt_error *err) {
    const char *word = **cursor;
    if (word[0] == '{' || word[0] == '@')
        return merge_object(params, word, err);
    /* A slash before the equals sign makes the word a path. */
    if (pt_starts_with(word, "--") || word[strcspn(word, "=/")] == '=')
        return assign(params, schema, cursor, err);
    if (word[0] == '-')
        return pt_fail(err, PT_E_INVALID_PARAMS, "unknown option \"%.100s\"", word);
    if (!operand)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "\"%.200s\" is not KEY=VALUE, --KEY VALUE or a JSON object", word);
    *operand = word;
    return true;
}

cJSON *ctl_params_parse(const char *const *words, const cJSON *schema, const char **operands,
                        size_t max_operands, pt_error *err) {
    cJSON *params = pt_json_parse("{}", 2, err);
    for (size_t count = 0; params && *words; words++) {
        const char **operand = count < max_operands ? &operands[count] : NULL;
        if (!take_word(params, schema, &words, operand, err)) {
            cJSON_Delete(params);
            return NULL;
        }
        count += operand && *operand;
    }
    return params;
}
