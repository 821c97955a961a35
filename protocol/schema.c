/* Checking a value against a schema, and saying in words what a schema allows. */
#include "protocol/schema.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

/* The path from the root to a value, for messages. Its links live on the call stack. */
typedef struct json_path {
    const struct json_path *parent;
    const char *key; /* NULL for an array's element, which has `index`. */
    size_t index;
} json_path;

static void print_path(pt_buffer *out, const json_path *at) {
    if (at->parent)
        print_path(out, at->parent);
    if (at->key)
        pt_buffer_printf(out, "%s%.100s", at->parent ? "." : "", at->key);
    else
        pt_buffer_printf(out, "[%zu]", at->index);
}

static void describe_range(pt_buffer *out, const cJSON *schema) {
    const cJSON *low = pt_json_get(schema, "minimum"),
                *above = pt_json_get(schema, "exclusiveMinimum");
    const cJSON *high = pt_json_get(schema, "maximum"),
                *below = pt_json_get(schema, "exclusiveMaximum");
    const char *format = pt_json_is(schema, "type", "integer") ? "%s %.16g" : "%s %g";
    if (low || above)
        pt_buffer_printf(out, format, low ? " from" : " above", (low ? low : above)->valuedouble);
    if (high || below)
        pt_buffer_printf(out, format,
                         below ? " and below"
                         : low ? " to"
                               : " up to",
                         (high ? high : below)->valuedouble);
}

static void describe_array(pt_buffer *out, const cJSON *schema) {
    double least = pt_json_number(schema, "minItems", 0),
           most = pt_json_number(schema, "maxItems", 0);
    const cJSON *items = pt_json_get(schema, "items");
    pt_buffer_puts(out, "an array of ");
    if (most > 0)
        pt_buffer_printf(out, least == most ? "%g " : "%g or %g ", least, most);
    pt_buffer_printf(out, "%ss", pt_json_string(items, "type", "value"));
    describe_range(out, items);
}

void pt_schema_describe(pt_buffer *out, const cJSON *schema) {
    const cJSON *words = pt_json_get(schema, "enum"), *branches = pt_json_get(schema, "anyOf");
    const cJSON *choices = words ? words : branches, *choice = NULL;
    const char *type = pt_json_string(schema, "type", "");
    cJSON_ArrayForEach (choice, choices) {
        pt_buffer_puts(out, choice == choices->child ? ""
                            : choice->next           ? ", "
                            : words                  ? " or "
                                                     : ", or ");
        if (words)
            pt_json_print(out, choice);
        else
            pt_schema_describe(out, choice);
    }
    if (choices)
        return;
    if (strcmp(type, "array") == 0) {
        describe_array(out, schema);
    } else if (strcmp(type, "boolean") == 0 || strcmp(type, "null") == 0) {
        pt_buffer_puts(out, type[0] == 'b' ? "true or false" : "null");
    } else {
        pt_buffer_printf(out, "%s %s", type[0] == 'i' || type[0] == 'o' ? "an" : "a", type);
        describe_range(out, schema);
        if (pt_json_get(schema, "maxLength"))
            pt_buffer_printf(out, " of %g to %g bytes", pt_json_number(schema, "minLength", 0),
                             pt_json_number(schema, "maxLength", 0));
    }
}

void pt_schema_suggest_key(pt_buffer *out, const cJSON *object, const char *wanted) {
    pt_nearest nearest = {.wanted = wanted};
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, object)
        pt_nearest_offer(&nearest, item->string);
    if (nearest.best)
        pt_buffer_printf(out, "; the nearest is \"%.100s\"", nearest.best);
}

/* Fails with the path and the message, and frees the message. */
static bool refuse(const json_path *at, pt_buffer *message, pt_error *err) {
    pt_buffer where = {0};
    if (at) {
        print_path(&where, at);
        pt_buffer_puts(&where, ": ");
    }
    pt_error_set(err, PT_E_INVALID_PARAMS, "%s%s", pt_buffer_text(&where), pt_buffer_text(message));
    pt_buffer_free(&where);
    pt_buffer_free(message);
    return false;
}

static bool refuse_value(const cJSON *schema, const cJSON *value, const json_path *at,
                         pt_error *err) {
    enum { SHOWN = 60 };
    pt_buffer message = {0};
    pt_json_print(&message, value);
    if (message.size > SHOWN) {
        pt_buffer_truncate(&message, SHOWN);
        pt_buffer_puts(&message, "...");
    }
    pt_buffer_puts(&message, " is not allowed; it must be ");
    pt_schema_describe(&message, schema);
    return refuse(at, &message, err);
}

static bool has_type(const cJSON *schema, const cJSON *value) {
    if (cJSON_IsNumber(value))
        return pt_json_is(schema, "type", "number") ||
               (pt_json_is(schema, "type", "integer") &&
                value->valuedouble == floor(value->valuedouble));
    return pt_json_is(schema, "type",
                      cJSON_IsString(value)   ? "string"
                      : cJSON_IsBool(value)   ? "boolean"
                      : cJSON_IsArray(value)  ? "array"
                      : cJSON_IsObject(value) ? "object"
                                              : "null");
}

static bool is_within(double value, const cJSON *schema, const char *least, const char *most) {
    return value >= pt_json_number(schema, least, -INFINITY) &&
           value <= pt_json_number(schema, most, INFINITY);
}

/* Checks the value's type, range and length, but not the members of an array or object. */
static bool fits(const cJSON *schema, const cJSON *value) {
    if (!has_type(schema, value))
        return false;
    const cJSON *words = pt_json_get(schema, "enum"), *word = NULL;
    cJSON_ArrayForEach (word, words)
        if (cJSON_Compare(word, value, true))
            return true;
    if (words)
        return false;
    if (cJSON_IsNumber(value))
        return is_within(value->valuedouble, schema, "minimum", "maximum") &&
               value->valuedouble > pt_json_number(schema, "exclusiveMinimum", -INFINITY) &&
               value->valuedouble < pt_json_number(schema, "exclusiveMaximum", INFINITY);
    if (cJSON_IsString(value))
        return is_within((double)strlen(value->valuestring), schema, "minLength", "maxLength");
    return !cJSON_IsArray(value) ||
           is_within(cJSON_GetArraySize(value), schema, "minItems", "maxItems");
}

static bool check(const cJSON *schema, const cJSON *value, const json_path *at, const char *noun,
                  pt_error *err);

static bool check_members(const cJSON *schema, const cJSON *object, const json_path *at,
                          const char *noun, pt_error *err) {
    const cJSON *known = pt_json_get(schema, "properties"),
                *others = pt_json_get(schema, "additionalProperties");
    const cJSON *required = pt_json_get(schema, "required"), *item = NULL;
    pt_buffer message = {0};
    cJSON_ArrayForEach (item, object) {
        const cJSON *rule = pt_json_get(known, item->string);
        if (!rule && cJSON_IsFalse(others)) {
            pt_buffer_printf(&message, "unknown %s \"%.100s\"", noun, item->string);
            pt_schema_suggest_key(&message, known, item->string);
            return refuse(at, &message, err);
        }
        rule = rule ? rule : others;
        if (rule && !check(rule, item, &(json_path){.parent = at, .key = item->string}, "key", err))
            return false;
    }
    cJSON_ArrayForEach (item, required) {
        if (!pt_json_get(object, item->valuestring)) {
            pt_buffer_printf(&message, "the %s \"%s\" is missing", noun, item->valuestring);
            return refuse(at, &message, err);
        }
    }
    return true;
}

static bool check(const cJSON *schema, const cJSON *value, const json_path *at, const char *noun,
                  pt_error *err) {
    /* The parser makes no raw values: one stands for a value that was checked and then printed. */
    if (cJSON_IsRaw(value))
        return true;
    const cJSON *branches = pt_json_get(schema, "anyOf");
    const cJSON *rule = branches ? branches->child : schema;
    while (rule && !fits(rule, value))
        rule = branches ? rule->next : NULL;
    if (!rule)
        return refuse_value(schema, value, at, err);
    if (cJSON_IsObject(value))
        return check_members(rule, value, at, noun, err);
    const cJSON *items = pt_json_get(rule, "items");
    json_path element = {.parent = at};
    for (const cJSON *item = items ? value->child : NULL; item; item = item->next, element.index++)
        if (!check(items, item, &element, noun, err))
            return false;
    return true;
}

bool pt_schema_check(const cJSON *schema, const cJSON *value, const char *noun, pt_error *err) {
    return check(schema, value, NULL, noun, err);
}

cJSON *pt_schema_defaults(const cJSON *schema) {
    cJSON *defaults = cJSON_CreateObject();
    const cJSON *properties = pt_json_get(schema, "properties"), *property = NULL;
    cJSON_ArrayForEach (property, properties) {
        const cJSON *value = pt_json_get(property, "default");
        if (value && !pt_json_add(defaults, property->string, cJSON_Duplicate(value, true))) {
            cJSON_Delete(defaults);
            return NULL;
        }
    }
    return defaults;
}
