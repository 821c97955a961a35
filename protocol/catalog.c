/* Loading the catalog: parsing the two embedded files, and expanding "use" and "include". */
#include "protocol/catalog.h"

#include <string.h>

/* The text of commands.json and document.json, embedded by cmake/embed.cmake. */
extern const char pt_commands_json[], pt_document_json[];

static cJSON *catalog, *defaults;

static bool expand(cJSON *schema);

static bool expand_each(const cJSON *schemas) {
    cJSON *schema = NULL;
    cJSON_ArrayForEach (schema, schemas)
        if (!expand(schema))
            return false;
    return true;
}

/* Replaces "use" and "include" by what they name, here and in all nested schemas. Definitions are
 * expanded in order, so each must come before its first use. */
static bool expand(cJSON *schema) {
    if (!cJSON_IsObject(schema))
        return true;
    if (!expand_each(pt_json_get(schema, "properties")) ||
        !expand_each(pt_json_get(schema, "anyOf")) || !expand(pt_json_get(schema, "items")) ||
        !expand(pt_json_get(schema, "additionalProperties")))
        return false;
    const char *used = pt_json_string(schema, "use", NULL);
    if (used &&
        (!pt_catalog_definition(used) || !pt_json_fill(schema, pt_catalog_definition(used))))
        return false;
    cJSON_DeleteItemFromObjectCaseSensitive(schema, "use");
    const cJSON *included = pt_json_get(schema, "include"), *name = NULL;
    if (included && !pt_json_get(schema, "properties") &&
        !cJSON_AddObjectToObject(schema, "properties"))
        return false;
    cJSON_ArrayForEach (name, included) {
        const cJSON *properties =
            pt_json_get(pt_catalog_definition(name->valuestring), "properties");
        if (!properties || !pt_json_fill(pt_json_get(schema, "properties"), properties))
            return false;
    }
    cJSON_DeleteItemFromObjectCaseSensitive(schema, "include");
    return !pt_json_get(schema, "properties") ||
           (pt_json_set(schema, "type", cJSON_CreateString("object")) &&
            pt_json_set(schema, "additionalProperties", cJSON_CreateFalse()));
}

/* A result's schema must allow unknown keys, since replies may gain keys in any release. */
static void allow_other_keys(cJSON *schema) {
    if (cJSON_IsFalse(pt_json_get(schema, "additionalProperties")))
        cJSON_DeleteItemFromObjectCaseSensitive(schema, "additionalProperties");
    for (cJSON *child = schema->child; child; child = child->next)
        allow_other_keys(child);
}

static bool prepare(const cJSON *documents) {
    cJSON *definitions = pt_json_get(catalog, "definitions"), *item = NULL;
    if (!pt_json_fill(definitions, pt_json_get(documents, "definitions")) ||
        !expand_each(definitions))
        return false;
    defaults = cJSON_CreateObject();
    cJSON_ArrayForEach (item, definitions)
        if (!pt_json_add(defaults, item->string, pt_schema_defaults(item)))
            return false;
    const cJSON *everywhere = pt_json_get(pt_catalog_definition("authentication"), "properties");
    cJSON_ArrayForEach (item, pt_catalog_commands()) {
        cJSON *params = pt_json_get(item, "params"), *result = pt_json_get(item, "result");
        if (!result || !expand(params) || !expand(result) ||
            !pt_json_fill(pt_json_get(params, "properties"), everywhere))
            return false;
        allow_other_keys(result);
    }
    return true;
}

bool pt_catalog_load(pt_error *err) {
    catalog = pt_json_parse(pt_commands_json, strlen(pt_commands_json), err);
    cJSON *documents = pt_json_parse(pt_document_json, strlen(pt_document_json), err);
    bool loaded = catalog && documents;
    if (loaded && !prepare(documents))
        loaded = pt_fail(err, PT_E_INTERNAL, "the description of the protocol is inconsistent");
    cJSON_Delete(documents);
    return loaded;
}

void pt_catalog_unload(void) {
    cJSON_Delete(catalog);
    cJSON_Delete(defaults);
    catalog = defaults = NULL;
}

const cJSON *pt_catalog_commands(void) {
    return pt_json_get(catalog, "commands");
}

const cJSON *pt_catalog_command(const char *method, pt_error *err) {
    const cJSON *command = pt_json_get(pt_catalog_commands(), method);
    if (!command) {
        pt_buffer hint = {0};
        pt_schema_suggest_key(&hint, pt_catalog_commands(), method);
        pt_error_set(err, PT_E_UNKNOWN_METHOD, "unknown method \"%.100s\"%s", method,
                     pt_buffer_text(&hint));
        pt_buffer_free(&hint);
    }
    return command;
}

const cJSON *pt_catalog_definition(const char *name) {
    return pt_json_get(pt_json_get(catalog, "definitions"), name);
}

const cJSON *pt_catalog_defaults(const char *name) {
    return pt_json_get(defaults, name);
}
