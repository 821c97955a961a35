/* The catalog as an OpenRPC document, for rpc.discover. */
#include "protocol/catalog.h"

#include <string.h>

static cJSON *named_object(const char *name, const char *key, const cJSON *value) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "name", name);
    pt_json_add(object, key, cJSON_Duplicate(value, true));
    return object;
}

static cJSON *openrpc_method(const cJSON *command) {
    cJSON *method = named_object(command->string, "summary", pt_json_get(command, "summary"));
    const char *description = pt_json_string(command, "description", NULL);
    if (description)
        cJSON_AddStringToObject(method, "description", description);
    cJSON_AddStringToObject(method, "paramStructure", "by-name");
    cJSON *params = cJSON_AddArrayToObject(method, "params");
    const cJSON *params_schema = pt_json_get(command, "params");
    const cJSON *item = NULL, *required = NULL;
    cJSON_ArrayForEach (item, pt_json_get(params_schema, "properties")) {
        cJSON *param = named_object(item->string, "schema", item);
        cJSON_ArrayForEach (required, pt_json_get(params_schema, "required"))
            if (strcmp(required->valuestring, item->string) == 0)
                cJSON_AddTrueToObject(param, "required");
        pt_json_push(params, param);
    }
    pt_json_add(method, "result", named_object("result", "schema", pt_json_get(command, "result")));
    return method;
}

cJSON *pt_catalog_openrpc(const cJSON *only) {
    cJSON *document = cJSON_CreateObject();
    cJSON_AddStringToObject(document, "openrpc", "1.2.6");
    cJSON *info = cJSON_AddObjectToObject(document, "info");
    cJSON_AddStringToObject(info, "title", "photond");
    cJSON_AddStringToObject(info, "version", PT_VERSION);
    cJSON *methods = cJSON_AddArrayToObject(document, "methods");
    const cJSON *command = NULL;
    cJSON_ArrayForEach (command, pt_catalog_commands())
        if (!only || command == only)
            pt_json_push(methods, openrpc_method(command));
    pt_json_add(cJSON_AddObjectToObject(cJSON_AddObjectToObject(document, "components"), "schemas"),
                "document", cJSON_Duplicate(pt_catalog_definition("document"), true));
    return document;
}
