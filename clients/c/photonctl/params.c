/* Parses KEY=VALUE, --KEY VALUE and JSON words, with the method's schema as a guide to types. */
#include "params.h"

#include "base/memory.h"
#include "base/text.h"
#include "protocol/catalog.h"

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

/* The alternative of the schema that has this type, or NULL. */
static const cJSON *alternative(const cJSON *schema, const char *type) {
    const cJSON *choices = pt_json_get(schema, "anyOf"), *choice = NULL;
    cJSON_ArrayForEach (choice, choices)
        if (alternative(choice, type))
            return alternative(choice, type);
    return pt_json_is(schema, "type", type) ? schema : NULL;
}

/* Words with commas between them. An empty text is an empty list. */
static cJSON *parse_words(const char *text) {
    char *copy = strdup(text), *rest = text[0] ? copy : NULL;
    cJSON *array = copy ? cJSON_CreateArray() : NULL;
    for (const char *word = NULL; array && (word = strsep(&rest, ","));) {
        if (!pt_json_push(array, cJSON_CreateString(word))) {
            cJSON_Delete(array);
            array = NULL;
        }
    }
    free(copy);
    return array;
}

/* A value that is not JSON, as the type that the schema allows. */
static cJSON *parse_plain(const char *text, const cJSON *schema) {
    const cJSON *string = alternative(schema, "string");
    bool takes_words = alternative(pt_json_get(alternative(schema, "array"), "items"), "string");
    bool is_flag =
        alternative(schema, "boolean") && (strcmp(text, "true") == 0 || strcmp(text, "false") == 0);
    if (takes_words && !is_flag && (!string || strchr(text, ',')))
        return parse_words(text);
    /* A name that may also be null, such as a look's, is a name even if it looks like a number. */
    bool is_name = string && alternative(schema, "null") && !alternative(schema, "number");
    return is_name && strcmp(text, "null") != 0 ? cJSON_CreateString(text) : guess_value(text);
}

static bool set_value(cJSON *object, const char *key, const char *text, const cJSON *schema,
                      pt_error *err) {
    if (pt_json_is(schema, "type", "string"))
        return ctl_set(object, key, cJSON_CreateString(text), err);
    if (!text[0] || !strchr("{[@", text[0]))
        return ctl_set(object, key, parse_plain(text, schema), err);
    cJSON *value = parse_json(text, err);
    return value ? ctl_set(object, key, value, err) : pt_fail_in(err, "%s", key);
}

/* Where a key with dots in it leads. */
typedef struct {
    cJSON *object;
    const char *key;
    const cJSON *schema;
    bool is_in_patch; /* Or in a document. There, null is a value of every key. */
} slot;

/* Dashes stand for underscores in the protocol's own keys, but not in names that the user chose. */
static char *match_dashes(char *key, const cJSON *schema) {
    char changed[64];
    if (snprintf(changed, sizeof changed, "%s", key) >= (int)sizeof changed)
        return key;
    for (char *c = changed; (c = strchr(c, '-'));)
        *c = '_';
    if (ctl_property(schema, changed))
        memcpy(key, changed, strlen(key));
    return key;
}

/* The schema of the members of the object under `key`. A patch has the keys of a document. */
static const cJSON *schema_within(const cJSON *schema, const char *key) {
    bool is_document = strcmp(key, "patch") == 0 || strcmp(key, "document") == 0;
    const cJSON *object = alternative(schema, "object");
    if (is_document && object && !pt_json_get(object, "properties"))
        return pt_catalog_definition("document");
    return object;
}

/* Follows `key` through nested objects, and makes those that are missing. Overwrites its dots. */
static bool find_slot(cJSON *params, const cJSON *schema, char *key, slot *found, pt_error *err) {
    *found = (slot){.object = params, .key = strsep(&key, ".")};
    for (;;) {
        const cJSON *member = ctl_property(schema, found->key);
        member = member ? member : pt_json_get(schema, "additionalProperties");
        found->schema = cJSON_IsObject(member) ? member : NULL;
        if (!key)
            return true;
        schema = schema_within(found->schema, found->key);
        found->is_in_patch |= schema && schema == pt_catalog_definition("document");
        found->object = ctl_member_object(found->object, found->key, err);
        if (!found->object)
            return false;
        found->key = match_dashes(strsep(&key, "."), schema);
    }
}

/* Whether --KEY means KEY=true, and leaves the `next` word alone. */
static bool stands_alone(const slot *at, const char *next) {
    /* An unknown flag is accepted here, so that the later schema check can suggest a known flag. */
    if (!at->schema || at->is_in_patch)
        return !next || pt_starts_with(next, "--");
    if (!alternative(at->schema, "boolean"))
        return false;
    if (!next || pt_json_is(at->schema, "type", "boolean"))
        return true;
    /* A key such as `denoise` or `labels` is a flag unless one of its values, or a list, follows.
     */
    const cJSON *list = alternative(at->schema, "array"), *choice = NULL;
    const cJSON *words = list ? pt_json_get(list, "items") : alternative(at->schema, "string");
    size_t length = list ? strcspn(next, ",") : strlen(next);
    if (list && (!words || next[0] == '['))
        return false;
    cJSON_ArrayForEach (choice, pt_json_get(words, "enum"))
        if (strlen(choice->valuestring) == length &&
            strncmp(choice->valuestring, next, length) == 0)
            return false;
    return strcmp(next, "true") != 0 && strcmp(next, "false") != 0;
}

/* KEY=VALUE, --KEY=VALUE, --KEY VALUE or --KEY. Leaves *cursor at the last word that it used. */
static bool assign(cJSON *params, const cJSON *schema, const char *const **cursor, pt_error *err) {
    const char *word = **cursor + (pt_starts_with(**cursor, "--") ? 2 : 0);
    size_t length = strcspn(word, "=");
    char key[512];
    if (!length || length >= sizeof key)
        return pt_fail(err, PT_E_INVALID_PARAMS, "\"%.100s\" does not name a parameter", **cursor);
    snprintf(key, sizeof key, "%.*s", (int)length, word);
    /* The first key is never the user's own name, even for a method that photonctl does not know.
     */
    for (char *c = key; *c && *c != '.'; c++)
        if (*c == '-')
            *c = '_';
    slot at;
    if (!find_slot(params, schema, key, &at, err))
        return false;
    const char *text = word[length] ? word + length + 1 : NULL, *next = (*cursor)[1];
    if (!text && stands_alone(&at, next))
        return ctl_set(at.object, at.key, cJSON_CreateTrue(), err);
    if (!text && (!next || pt_starts_with(next, "--")))
        return pt_fail(err, PT_E_INVALID_PARAMS, "--%.100s needs a value", word);
    text = text ? text : *++*cursor;
    bool is_untyped = at.is_in_patch && (strcmp(text, "null") == 0 || text[0] == '@');
    return set_value(at.object, at.key, text, is_untyped ? NULL : at.schema, err);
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
