/* Validation against a subset of JSON Schema: type, enum, anyOf, minimum and maximum (also
 * exclusive), minLength, maxLength, items, minItems, maxItems, properties, required and
 * additionalProperties. Its errors are sentences for people. */
#pragma once

#include "protocol/json.h"

/* `noun` is what the outermost keys are called in a message: "parameter" or "key". */
bool pt_schema_check(const cJSON *schema, const cJSON *value, const char *noun, pt_error *err);

/* Appends what the schema allows, such as "an integer from 1 to 100". */
void pt_schema_describe(pt_buffer *out, const cJSON *schema);

/* An object with the default of each property that has one. */
cJSON *pt_schema_defaults(const cJSON *schema);

/* Appends a clause with the key of `object` that is nearest to `wanted`, if there is any. */
void pt_schema_suggest_key(pt_buffer *out, const cJSON *object, const char *wanted);
