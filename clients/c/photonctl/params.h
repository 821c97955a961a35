/* Turns words of the command line into a request's parameters. */
#pragma once

#include "protocol/json.h"

/* `words` ends with NULL. `schema` says which values are strings and which flags stand alone;
 * where it is silent or NULL, a value is what it looks like. One word that is no parameter goes to
 * *operand, which starts as NULL, if `operand` is given. */
cJSON *ctl_params_parse(const char *const *words, const cJSON *schema, const char **operand,
                        pt_error *err);

/* The schema of one key of an object, or NULL. */
static inline const cJSON *ctl_property(const cJSON *schema, const char *key) {
    return pt_json_get(pt_json_get(schema, "properties"), key);
}

/* pt_json_set, with an error. */
bool ctl_set(cJSON *object, const char *key, cJSON *value, pt_error *err);

/* The object under a key, which is made if the key is absent. */
cJSON *ctl_member_object(cJSON *object, const char *key, pt_error *err);
