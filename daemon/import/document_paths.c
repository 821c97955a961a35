/* Walks a document and its schema side by side. */
#include "daemon/import/document_paths.h"

#include "protocol/catalog.h"

static bool allows_path(const cJSON *schema) {
    const cJSON *alternative = NULL;
    cJSON_ArrayForEach (alternative, pt_json_get(schema, "anyOf"))
        if (allows_path(alternative))
            return true;
    return pt_json_is(schema, "format", "path");
}

static bool walk(const cJSON *schema, cJSON *value, pt_document_path_fn visit, void *context) {
    if (cJSON_IsString(value))
        return !allows_path(schema) || visit(context, value);
    if (!value->child || !cJSON_IsObject(schema))
        return true;
    const cJSON *alternative = NULL;
    cJSON_ArrayForEach (alternative, pt_json_get(schema, "anyOf"))
        if (!walk(alternative, value, visit, context))
            return false;
    const cJSON *properties = pt_json_get(schema, "properties");
    const cJSON *others =
        pt_json_get(schema, cJSON_IsArray(value) ? "items" : "additionalProperties");
    cJSON *member = NULL;
    cJSON_ArrayForEach (member, value) {
        const cJSON *own = cJSON_IsObject(value) ? pt_json_get(properties, member->string) : NULL;
        if (!walk(own ? own : others, member, visit, context))
            return false;
    }
    return true;
}

bool pt_document_visit_paths(cJSON *document, pt_document_path_fn visit, void *context) {
    return walk(pt_catalog_definition("document"), document, visit, context);
}
