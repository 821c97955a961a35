/* A strict wrapper around cJSON: only valid JSON is parsed, and numbers are printed with all their
 * digits. */
#pragma once

#include "base/buffer.h"
#include "protocol/scanner.h"

#include <cjson/cJSON.h>

/* Parses one object or array. Refuses repeated keys and numbers too large for a double. */
cJSON *pt_json_parse(const char *text, size_t size, pt_error *err);

/* The same, but of repeated keys the last one counts, as glTF demands. */
cJSON *pt_json_parse_last_key_wins(const char *text, size_t size, pt_error *err);

/* About how much memory pt_json_parse would take. */
size_t pt_json_parsed_bytes(const char *text, size_t size);

/* These fill in `err` and return false: for a scanner's fault, and for a failed allocation. */
bool pt_json_fault(const pt_scanner *scanner, pt_error *err);
bool pt_json_out_of_memory(pt_error *err);

/* Appends the value on one line. Bytes that are not UTF-8 become U+FFFD. */
void pt_json_print(pt_buffer *out, const cJSON *value);
/* The same with sorted keys, so that equal values give equal text. */
void pt_json_print_canonical(pt_buffer *out, const cJSON *value);
void pt_json_print_string(pt_buffer *out, const char *text);
/* Rewrites DEL and the C1 controls in the JSON text from `start` on as \u escapes. JSON allows them
 * bare, but a terminal obeys them. The printers above leave them, since hashes cover their text. */
void pt_json_escape_controls(pt_buffer *text, size_t start);

/* Lookups. Keys are case-sensitive. A missing object, key or wrong type gives the fallback. */
cJSON *pt_json_get(const cJSON *object, const char *key);
double pt_json_number(const cJSON *object, const char *key, double fallback);
const char *pt_json_string(const cJSON *object, const char *key, const char *fallback);
bool pt_json_bool(const cJSON *object, const char *key, bool fallback);
bool pt_json_is(const cJSON *object, const char *key, const char *text);
/* The index of the key's string in `words`, which ends with NULL. */
unsigned pt_json_choice(const cJSON *object, const char *key, const char *const *words,
                        unsigned fallback);
/* Copies up to `most` numbers from the start of an array, and returns how many. */
size_t pt_json_doubles(const cJSON *array, double *out, size_t most);
size_t pt_json_floats(const cJSON *array, float *out, size_t most);

static inline cJSON *pt_json_positive_or_null(double value) {
    return value > 0 ? cJSON_CreateNumber(value) : cJSON_CreateNull();
}

/* A number that prints as the shortest text that reads back as the same float. */
cJSON *pt_json_from_float(float value);
cJSON *pt_json_from_floats(const float *values, size_t count);

/* These take ownership of `value`, and free it on failure. pt_json_set replaces an existing key, so
 * it takes time in proportion to the object's size; pt_json_add is for a key known to be new. */
bool pt_json_add(cJSON *object, const char *key, cJSON *value);
bool pt_json_set(cJSON *object, const char *key, cJSON *value);
bool pt_json_push(cJSON *array, cJSON *value);
/* Adds a member of another object, which must outlive this one, without copying it. */
bool pt_json_borrow(cJSON *object, const cJSON *member);

/* A failure to add to an object or an array marks that container, and its copies, as incomplete.
 * Printing an incomplete value fails, so a value can be built unchecked and is still never sent
 * with a part missing. pt_json_check fails for NULL, and for a value that is incomplete at any
 * depth. */
bool pt_json_check(const cJSON *value, pt_error *err);
enum { PT_JSON_INCOMPLETE = 1 << 16 }; /* Among the flags in cJSON's `type`. */

/* cJSON's own cJSON_Add* functions would not mark a failure, so these macros replace them. */
static inline cJSON *pt_json_added(cJSON *object, const char *key, cJSON *value) {
    return pt_json_add(object, key, value) ? value : NULL;
}
#define cJSON_AddNullToObject(to, key) pt_json_added(to, key, cJSON_CreateNull())
#define cJSON_AddTrueToObject(to, key) pt_json_added(to, key, cJSON_CreateTrue())
#define cJSON_AddFalseToObject(to, key) pt_json_added(to, key, cJSON_CreateFalse())
#define cJSON_AddBoolToObject(to, key, ...) pt_json_added(to, key, cJSON_CreateBool(__VA_ARGS__))
#define cJSON_AddNumberToObject(to, key, ...)                                                      \
    pt_json_added(to, key, cJSON_CreateNumber(__VA_ARGS__))
#define cJSON_AddStringToObject(to, key, ...)                                                      \
    pt_json_added(to, key, cJSON_CreateString(__VA_ARGS__))
#define cJSON_AddRawToObject(to, key, ...) pt_json_added(to, key, cJSON_CreateRaw(__VA_ARGS__))
#define cJSON_AddObjectToObject(to, key) pt_json_added(to, key, cJSON_CreateObject())
#define cJSON_AddArrayToObject(to, key) pt_json_added(to, key, cJSON_CreateArray())

/* Copies each key of `defaults` that `object` lacks. */
bool pt_json_fill(cJSON *object, const cJSON *defaults);

/* RFC 7396, for a target and a patch that are objects. Debian's cJSON comes without its own. Fails
 * only if memory runs out, and then leaves the target partly patched. */
bool pt_json_merge_patch(cJSON *target, const cJSON *patch);
