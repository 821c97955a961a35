#include "daemon/scene/json/keyframes.h"

#include "daemon/scene/json/matrix.h"
#include "protocol/catalog.h"

#include <stdlib.h>
#include <string.h>

/* A model may bring several curves for each key, and finding the one that plays visits them all. */
enum { MAX_CURVES = 4096, MATRIX_WIDTH = sizeof(pt_transform) / sizeof(double) };

typedef struct {
    pt_arena *arena;
    pt_buffer curves; /* pt_curve */
    pt_curve shared;  /* What the curves of one JSON object have in common. */
} decoder;

/* The schema, or the first of its branches, that has this type. */
static const cJSON *branch_of_type(const cJSON *schema, const char *type) {
    const cJSON *branches = pt_json_get(schema, "anyOf"), *branch = NULL;
    cJSON_ArrayForEach (branch, branches)
        if (pt_json_is(branch, "type", type))
            return branch;
    return pt_json_is(schema, "type", type) ? schema : NULL;
}

/* The schema of the numbers in a key's values; NULL unless they are all real numbers. */
static const cJSON *schema_of_numbers(const cJSON *schema) {
    const cJSON *number = branch_of_type(schema, "number"), *list = branch_of_type(schema, "array");
    if (branch_of_type(schema, "string"))
        return NULL;
    return number || !list ? number : schema_of_numbers(pt_json_get(list, "items"));
}

static bool choose_kind(const cJSON *schema, pt_curve *curve, pt_error *err) {
    const cJSON *numbers = schema_of_numbers(schema);
    curve->minimum =
        pt_json_number(numbers, "minimum",
                       nextafter(pt_json_number(numbers, "exclusiveMinimum", -INFINITY), INFINITY));
    curve->maximum =
        pt_json_number(numbers, "maximum",
                       nextafter(pt_json_number(numbers, "exclusiveMaximum", INFINITY), -INFINITY));
    bool is_rotation = strcmp(curve->key, "rotation") == 0 && branch_of_type(schema, "array");
    curve->kind = strcmp(curve->key, "visible") == 0      ? PT_CURVE_FLAG
                  : strcmp(curve->key, "matrix") == 0     ? PT_CURVE_MATRIX
                  : strcmp(curve->key, "extrinsics") == 0 ? PT_CURVE_EXTRINSICS
                  : is_rotation                           ? PT_CURVE_QUATERNION
                                                          : PT_CURVE_NUMBERS;
    return numbers || curve->kind == PT_CURVE_FLAG ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "it cannot have keyframes; `visible` can, and the keys that are real numbers, "
                   "but not ids or the lists of a shape");
}

static bool is_tangent(const pt_curve *curve, uint32_t index) {
    return curve->interpolation == PT_CUBIC && index % 3 != 1;
}

/* The value whose shape all must have: the first list, since a single number may stand among lists,
 * as a scale may. Without any list it is the last value. */
static const cJSON *find_pattern(const cJSON *list, const pt_curve *curve, uint32_t *index) {
    const cJSON *pattern = NULL;
    uint32_t i = 0;
    for (const cJSON *json = list->child; json && !cJSON_IsArray(pattern); json = json->next, i++) {
        if (!is_tangent(curve, i)) {
            pattern = json;
            *index = i;
        }
    }
    return pattern;
}

static void measure_value(const cJSON *first, pt_curve *curve) {
    curve->rank = !cJSON_IsArray(first) ? 0 : cJSON_IsArray(first->child) ? 2 : 1;
    curve->columns = curve->rank == 2 ? (uint32_t)cJSON_GetArraySize(first->child) : 1;
    curve->width = curve->rank ? (uint32_t)cJSON_GetArraySize(first) * curve->columns : 1;
    if (curve->kind == PT_CURVE_QUATERNION) {
        curve->rank = 1;
        curve->width = 4;
    } else if (curve->kind == PT_CURVE_MATRIX || curve->kind == PT_CURVE_EXTRINSICS) {
        curve->width = MATRIX_WIDTH;
    }
}

static bool decode_numbers(const cJSON *json, const pt_curve *curve, double *value, pt_error *err) {
    size_t count = 0;
    if (cJSON_IsNumber(json))
        for (; count < curve->width; count++)
            value[count] = json->valuedouble;
    size_t length = cJSON_IsArray(json) ? (size_t)cJSON_GetArraySize(json) : 0;
    if (length * curve->columns == curve->width && curve->rank == 1)
        count = pt_json_doubles(json, value, length);
    if (length * curve->columns == curve->width && curve->rank == 2)
        for (const cJSON *row = json->child; row; row = row->next)
            count += pt_json_doubles(row, value + count, curve->columns);
    return count == curve->width ||
           pt_fail(err, PT_E_INVALID_PARAMS, "it must be %u number%s, as the others are",
                   curve->width, curve->width == 1 ? "" : "s");
}

static bool decode_rotation(const cJSON *json, double *value, pt_error *err) {
    pt_trs trs = {.matrix = PT_IDENTITY, .scale = {1, 1, 1}};
    if (pt_json_doubles(json, trs.rotation, 4) < 4) {
        pt_transform turn = pt_transform_from_trs(&trs);
        pt_transform_rotation(&turn, trs.rotation);
    }
    double length = pt_quaternion_length(trs.rotation);
    for (int i = 0; i < 4; i++)
        value[i] = trs.rotation[i] / length;
    return length > 0 || pt_fail(err, PT_E_INVALID_PARAMS, "a quaternion may not be all zeros");
}

static bool decode_value(const cJSON *json, const cJSON *schema, const pt_curve *curve,
                         double *value, pt_error *err) {
    if (!pt_schema_check(schema, json, "key", err))
        return false;
    if (curve->kind == PT_CURVE_FLAG) {
        *value = cJSON_IsTrue(json);
        return true;
    }
    if (curve->kind == PT_CURVE_NUMBERS)
        return decode_numbers(json, curve, value, err);
    if (curve->kind == PT_CURVE_QUATERNION)
        return decode_rotation(json, value, err);
    pt_transform transform;
    if (!pt_json_transform(json, &transform, err))
        return false;
    memcpy(value, &transform, sizeof transform);
    return true;
}

static bool fail_at(const pt_curve *curve, const uint32_t *index, pt_error *err) {
    const char *group = curve->group ? curve->group : "", *dot = curve->group ? "." : "";
    return index ? pt_fail_in(err, "keyframes.%s%s%s[%u]", group, dot, curve->key, *index)
                 : pt_fail_in(err, "keyframes.%s%s%s", group, dot, curve->key);
}

static bool check_list(const cJSON *list, const pt_curve *curve, uint32_t length, pt_error *err) {
    if (curve->interpolation == PT_CUBIC && curve->kind != PT_CURVE_NUMBERS)
        return pt_fail(err, PT_E_INVALID_PARAMS, "it cannot be cubic");
    if (!cJSON_IsArray(list))
        return pt_fail(err, PT_E_INVALID_PARAMS, "it must be a list, with a value for each time");
    return (uint32_t)cJSON_GetArraySize(list) == length ||
           pt_fail(err, PT_E_INVALID_PARAMS, "there are %d values, for %u times",
                   cJSON_GetArraySize(list), curve->count);
}

/* `schema` is a member of a definition's properties, and so has the key as its name. */
static bool add_curve(decoder *d, const char *group, const cJSON *schema, const cJSON *list,
                      pt_error *err) {
    pt_curve curve = d->shared;
    curve.group = group;
    curve.key = schema->string;
    /* Of a key that also takes an array's path, only the single number can have keyframes. */
    if (branch_of_type(schema, "string") && branch_of_type(schema, "number"))
        schema = branch_of_type(schema, "number");
    uint32_t length = curve.interpolation == PT_CUBIC ? 3 * curve.count : curve.count;
    if (!choose_kind(schema, &curve, err) || !check_list(list, &curve, length, err))
        return fail_at(&curve, NULL, err);
    uint32_t index = 0;
    const cJSON *pattern = find_pattern(list, &curve, &index);
    if (!pt_schema_check(schema, pattern, "key", err))
        return fail_at(&curve, &index, err);
    measure_value(pattern, &curve);
    double *values = pt_arena_alloc(d->arena, length, curve.width * sizeof *values, err);
    if (!values)
        return false;
    index = 0;
    for (const cJSON *json = list->child; json; json = json->next, index++) {
        double *value = values + (size_t)index * curve.width;
        if (!(is_tangent(&curve, index) ? decode_numbers(json, &curve, value, err)
                                        : decode_value(json, schema, &curve, value, err)))
            return fail_at(&curve, &index, err);
    }
    curve.values = values;
    pt_buffer_append(&d->curves, &curve, sizeof curve);
    if (PT_ITEM_COUNT(d->curves, pt_curve) > MAX_CURVES)
        return pt_fail(err, PT_E_LIMIT, "keyframes: there may be at most %d lists", MAX_CURVES);
    return pt_buffer_check(&d->curves, err);
}

static bool is_header(const decoder *d, const char *key) {
    return strcmp(key, "time") == 0 || strcmp(key, "interpolation") == 0 ||
           (strcmp(key, "animation") == 0 && d->shared.animation != PT_NO_INDEX);
}

static bool refuse_unknown(const char *group, const cJSON *properties, const char *key,
                           pt_error *err) {
    pt_buffer nearest = {0};
    pt_schema_suggest_key(&nearest, properties, key);
    pt_error_set(err, PT_E_INVALID_PARAMS, "keyframes%s%s: unknown key \"%.100s\"%s",
                 group ? "." : "", group ? group : "", key, pt_buffer_text(&nearest));
    pt_buffer_free(&nearest);
    return false;
}

static bool add_curves(decoder *d, const char *group, const cJSON *definition, const cJSON *json,
                       pt_error *err) {
    const cJSON *properties = pt_json_get(definition, "properties");
    for (const cJSON *member = json->child; member; member = member->next) {
        if (!group && is_header(d, member->string))
            continue;
        const cJSON *schema = pt_json_get(properties, member->string);
        if (!schema)
            return refuse_unknown(group, properties, member->string, err);
        const cJSON *inner = group ? NULL : branch_of_type(schema, "object");
        if (!(inner && cJSON_IsObject(member) ? add_curves(d, schema->string, inner, member, err)
                                              : add_curve(d, group, schema, member, err)))
            return false;
    }
    return true;
}

static bool decode_times(decoder *d, const cJSON *list, pt_error *err) {
    static const double MAX_SECONDS = 1e12;
    pt_curve *shared = &d->shared;
    if (!cJSON_IsArray(list) || !list->child)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "keyframes.time: it must be a list of one or more times, in seconds");
    shared->count = (uint32_t)cJSON_GetArraySize(list);
    double *times = pt_arena_alloc(d->arena, shared->count, sizeof *times, err);
    shared->times = times;
    uint32_t i = 0;
    for (const cJSON *time = list->child; times && time; time = time->next, i++) {
        times[i] = time->valuedouble;
        if (!cJSON_IsNumber(time) || !(fabs(times[i]) <= MAX_SECONDS))
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "keyframes.time[%u]: it must be a number from %g to %g", i, -MAX_SECONDS,
                           MAX_SECONDS);
        bool may_repeat = shared->animation != PT_NO_INDEX;
        if (i && (may_repeat ? times[i] < times[i - 1] : times[i] <= times[i - 1]))
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "keyframes.time[%u]: %g follows %g, and the times must increase", i,
                           times[i], times[i - 1]);
    }
    return times != NULL;
}

static bool decode_object(decoder *d, const char *definition, const cJSON *json, uint32_t animation,
                          pt_error *err) {
    static const char *const words[] = {
        [PT_LINEAR] = "linear", [PT_STEP] = "step", [PT_CUBIC] = "cubic", NULL};
    pt_interpolation interpolation =
        pt_json_get(json, "interpolation")
            ? pt_json_choice(json, "interpolation", words, PT_INTERPOLATION_COUNT)
            : PT_LINEAR;
    if (interpolation >= (animation == PT_NO_INDEX ? PT_CUBIC : PT_INTERPOLATION_COUNT))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "keyframes.interpolation: it must be \"linear\" or \"step\"");
    d->shared = (pt_curve){.interpolation = interpolation, .animation = animation};
    return decode_times(d, pt_json_get(json, "time"), err) &&
           add_curves(d, NULL, pt_catalog_definition(definition), json, err);
}

static bool decode_all(decoder *d, const pt_keyframes_source *source, pt_error *err) {
    if (source->given && !decode_object(d, source->definition, source->given, PT_NO_INDEX, err))
        return false;
    const cJSON *json = NULL;
    cJSON_ArrayForEach (json, source->of_model) {
        double animation = pt_json_number(json, "animation", -1);
        if (!(animation >= 0 && animation < source->animation_count))
            return pt_fail(err, PT_E_INVALID_PARAMS, "keyframes: the file has no such animation");
        if (!decode_object(d, source->definition, json, (uint32_t)animation, err))
            return false;
    }
    return true;
}

static void destroy(pt_counted *counted) {
    pt_keyframes *keyframes = (pt_keyframes *)counted;
    free(keyframes->curves);
    pt_arena_free(&keyframes->arena);
    free(keyframes);
}

const pt_keyframes *pt_keyframes_decode(const pt_keyframes_source *source, pt_error *err) {
    pt_keyframes *keyframes = pt_alloc(1, sizeof *keyframes, err);
    if (!keyframes)
        return NULL;
    pt_counted_init(&keyframes->counted, destroy);
    decoder d = {.arena = &keyframes->arena};
    bool done = decode_all(&d, source, err);
    keyframes->curves = PT_ITEMS(d.curves, pt_curve);
    keyframes->curve_count = PT_ITEM_COUNT(d.curves, pt_curve);
    if (done)
        return keyframes;
    pt_release(keyframes);
    return NULL;
}

static cJSON *value_to_json(const pt_curve *curve, const double *value) {
    if (curve->kind == PT_CURVE_FLAG)
        return cJSON_CreateBool(*value != 0);
    if (curve->kind == PT_CURVE_MATRIX || curve->kind == PT_CURVE_EXTRINSICS) {
        pt_transform transform;
        memcpy(&transform, value, sizeof transform);
        return pt_transform_to_json(&transform, 4);
    }
    if (curve->rank < 2)
        return curve->rank ? cJSON_CreateDoubleArray(value, (int)curve->width)
                           : cJSON_CreateNumber(*value);
    cJSON *rows = cJSON_CreateArray();
    for (size_t i = 0; i < curve->width; i += curve->columns)
        pt_json_push(rows, cJSON_CreateDoubleArray(value + i, (int)curve->columns));
    return rows;
}

cJSON *pt_keyframes_at(const pt_keyframes *keyframes, pt_playback playback, double time,
                       pt_error *err) {
    cJSON *patch = cJSON_CreateObject();
    bool done = true;
    for (const pt_curve *curve = pt_keyframes_next(keyframes, playback, NULL); done && curve;
         curve = pt_keyframes_next(keyframes, playback, curve)) {
        cJSON *parent = curve->group ? pt_json_get(patch, curve->group) : patch;
        if (!parent && curve->group)
            parent = cJSON_AddObjectToObject(patch, curve->group);
        double *value = pt_alloc(curve->width, sizeof *value, err);
        done = value != NULL;
        if (value) {
            pt_curve_evaluate(curve, playback, time, value);
            pt_json_add(parent, curve->key, value_to_json(curve, value));
        }
        free(value);
    }
    if (done && pt_json_check(patch, err))
        return patch;
    cJSON_Delete(patch);
    return NULL;
}
