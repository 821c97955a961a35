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
        pt_buffer_printf(out,
                         least == most      ? "%g "
                         : most > least + 1 ? "%g to %g "
                                            : "%g or %g ",
                         least, most);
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
        if (pt_json_get(schema, "pattern"))
            pt_buffer_printf(out, " that starts with \"%s\"",
                             pt_json_string(schema, "pattern", "^") + 1);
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

/* The keywords of one schema. They are read once for all the items of an array, whose checking is
 * otherwise mostly looking these up. */
typedef struct {
    const cJSON *schema, *words, *branches, *items;
    const char *type;
    const char *prefix; /* Of a string. The only `pattern` that is known is ^ and plain text. */
    double minimum, maximum, above, below; /* Of a number. */
    double shortest, longest;              /* Of a string or an array. */
} keywords;

static keywords read_keywords(const cJSON *schema) {
    keywords k = {.schema = schema,
                  .type = "",
                  .prefix = "",
                  .minimum = -INFINITY,
                  .maximum = INFINITY,
                  .above = -INFINITY,
                  .below = INFINITY,
                  .longest = INFINITY};
#define IS(name) (word->string[1] == (name)[1] && strcmp(word->string, name) == 0)
    for (const cJSON *word = schema->child; word; word = word->next) {
        if (IS("type"))
            k.type = word->valuestring;
        else if (IS("enum"))
            k.words = word;
        else if (IS("anyOf"))
            k.branches = word;
        else if (IS("pattern"))
            k.prefix = word->valuestring + 1;
        else if (IS("items"))
            k.items = word;
        else if (IS("minimum"))
            k.minimum = word->valuedouble;
        else if (IS("maximum"))
            k.maximum = word->valuedouble;
        else if (IS("exclusiveMinimum"))
            k.above = word->valuedouble;
        else if (IS("exclusiveMaximum"))
            k.below = word->valuedouble;
        else if (IS("minLength") || IS("minItems"))
            k.shortest = word->valuedouble;
        else if (IS("maxLength") || IS("maxItems"))
            k.longest = word->valuedouble;
    }
#undef IS
    return k;
}

static bool has_type(const char *type, const cJSON *value) {
    if (cJSON_IsNumber(value))
        return strcmp(type, "number") == 0 ||
               (strcmp(type, "integer") == 0 && value->valuedouble == floor(value->valuedouble));
    return strcmp(type, cJSON_IsString(value)   ? "string"
                        : cJSON_IsBool(value)   ? "boolean"
                        : cJSON_IsArray(value)  ? "array"
                        : cJSON_IsObject(value) ? "object"
                                                : "null") == 0;
}

/* Checks the value's type, range and length, but not the members of an array or object. */
static bool fits(const keywords *k, const cJSON *value) {
    if (!has_type(k->type, value))
        return false;
    const cJSON *word = NULL;
    cJSON_ArrayForEach (word, k->words)
        if (cJSON_Compare(word, value, true))
            return true;
    if (k->words)
        return false;
    double number = value->valuedouble;
    if (cJSON_IsNumber(value))
        return number >= k->minimum && number <= k->maximum && number > k->above &&
               number < k->below;
    if (!cJSON_IsString(value) && !cJSON_IsArray(value))
        return true;
    if (cJSON_IsString(value) && !pt_starts_with(value->valuestring, k->prefix))
        return false;
    double length =
        cJSON_IsString(value) ? (double)strlen(value->valuestring) : cJSON_GetArraySize(value);
    return length >= k->shortest && length <= k->longest;
}

static bool check(const keywords *schema, const cJSON *value, const json_path *at, const char *noun,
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
        if (!rule)
            continue;
        keywords k = read_keywords(rule);
        if (!check(&k, item, &(json_path){.parent = at, .key = item->string}, "key", err))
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

static bool check(const keywords *schema, const cJSON *value, const json_path *at, const char *noun,
                  pt_error *err) {
    /* The parser makes no raw values: one stands for a value that was checked and then printed. */
    if (cJSON_IsRaw(value))
        return true;
    keywords branch;
    const keywords *rule = !schema->branches && fits(schema, value) ? schema : NULL;
    for (const cJSON *json = schema->branches ? schema->branches->child : NULL; json && !rule;
         json = json->next) {
        branch = read_keywords(json);
        rule = fits(&branch, value) ? &branch : NULL;
    }
    if (!rule)
        return refuse_value(schema->schema, value, at, err);
    if (cJSON_IsObject(value))
        return check_members(rule->schema, value, at, noun, err);
    if (!rule->items)
        return true;
    keywords items = read_keywords(rule->items);
    json_path element = {.parent = at};
    for (const cJSON *item = value->child; item; item = item->next, element.index++)
        if (!check(&items, item, &element, noun, err))
            return false;
    return true;
}

bool pt_schema_check(const cJSON *schema, const cJSON *value, const char *noun, pt_error *err) {
    keywords k = read_keywords(schema);
    return check(&k, value, NULL, noun, err);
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
