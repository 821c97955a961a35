/* Turns words of the command line into a request's parameters. */
#pragma once

#include "protocol/json.h"

/* `words` ends with NULL. `schema` says which values are strings and which flags stand alone;
 * where the schema is NULL or lacks a key, the type is guessed from the text. Up to `max_operands`
 * words that are not parameters go to `operands`, which start as NULL. */
cJSON *ctl_params_parse(const char *const *words, const cJSON *schema, const char **operands,
                        size_t max_operands, pt_error *err);

/* The schema of one key of an object, or NULL. */
static inline const cJSON *ctl_property(const cJSON *schema, const char *key) {
    return pt_json_get(pt_json_get(schema, "properties"), key);
}

/* pt_json_set, with an error. */
bool ctl_set(cJSON *object, const char *key, cJSON *value, pt_error *err);

/* Moves a key, if it is there. */
bool ctl_move(cJSON *from, cJSON *to, const char *key, pt_error *err);

/* Removes a key, and says whether it was true. */
bool ctl_take_flag(cJSON *params, const char *key);

/* A new object with those of `params` that hold for each request of a command, such as `job`. */
cJSON *ctl_long_params(const cJSON *params, pt_error *err);

/* The object under a key, which is made if the key is absent. */
cJSON *ctl_member_object(cJSON *object, const char *key, pt_error *err);
