/* Reads KHR_animation_pointer. A pointer to a node's transform or weights is an ordinary channel,
 * which animation.c reads. Any other becomes `keyframes`, in the keys and units of a document. */
#include "daemon/import/worker/gltf/pointer.h"

#include "base/text.h"
#include "daemon/import/worker/gltf/properties.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keyframes travel as JSON, and many channels may share one sampler, so a small file could ask for
 * a vast reply. The second limit is the daemon's, for one material, light, camera or node. */
enum { MAX_NUMBERS = 1 << 22, MAX_CURVES = 4096 };
static const double MAX_SECONDS = 1e12;

const char *pt_gltf_pointer_of(const cJSON *channel) {
    const cJSON *target = pt_json_get(channel, "target");
    return pt_json_is(target, "path", "pointer")
               ? pt_json_string(pt_gltf_extension(target, "KHR_animation_pointer"), "pointer", NULL)
               : NULL;
}

static bool accept_index(const char **cursor, const char *prefix, uint32_t *index) {
    if (!pt_starts_with(*cursor, prefix))
        return false;
    const char *digits = *cursor + strlen(prefix);
    size_t length = strspn(digits, "0123456789");
    if (!length || length > 9)
        return false;
    *index = (uint32_t)strtoul(digits, NULL, 10);
    *cursor = digits + length;
    return true;
}

bool pt_gltf_parse_node_pointer(const char *pointer, pt_channel *channel) {
    if (!accept_index(&pointer, "/nodes/", &channel->node))
        return false;
    channel->property = PT_WEIGHTS;
    if (accept_index(&pointer, "/weights/", &channel->morph_target))
        return !*pointer;
    for (channel->property = 0; *pointer == '/' && pt_gltf_paths[channel->property];
         channel->property++)
        if (strcmp(pointer + 1, pt_gltf_paths[channel->property]) == 0)
            return true;
    return false;
}

/* A reader without the extension would play the animation's other channels, so a pointer that
 * cannot be played costs only its own channel. */
bool pt_gltf_skip_pointer(pt_gltf *gltf, const char *pointer, pt_error *err) {
    pt_error_prepend(err, "%.200s", pointer);
    return pt_reader_skip_optional(gltf->reader, "a channel of KHR_animation_pointer", err);
}

/* Whether a pointer leads into an application's data or metadata, to a map that approximates what a
 * path tracer gets from the geometry, or to the aspect ratio, which the picture's replaces. */
static bool has_no_effect(const char *pointer) {
    const char *extension = strstr(pointer, "/extensions/");
    if (extension) {
        extension += strlen("/extensions/");
        if (pt_gltf_is_metadata(extension, strcspn(extension, "/")))
            return true;
    }
    return strstr(pointer, "/extras/") || strstr(pointer, "/occlusionTexture/") ||
           strstr(pointer, "/thicknessTexture/") || strstr(pointer, "/perspective/aspectRatio");
}

/* ---- What pointers lead to ---- */

/* An item of the model's lists. Each node with the same light or camera has an item for it. */
typedef struct holder {
    cJSON *item;
    const struct holder *next;
} holder;

typedef struct pt_gltf_holders {
    const holder **first[PT_HOLDER_COUNT]; /* By the file's index. */
    size_t numbers;                        /* In all keyframes so far. */
} pt_gltf_holders;

static const pt_gltf_list *list_in_file(const pt_gltf *gltf, pt_holder_kind kind) {
    const pt_gltf_list *lists[] = {&gltf->materials, &gltf->lights, &gltf->cameras, &gltf->nodes};
    return lists[kind];
}

/* The file's index of the light or camera that an item was made from. */
static uint32_t index_on_node(const pt_gltf *gltf, pt_holder_kind kind, const cJSON *item) {
    const cJSON *node = gltf->nodes.items[(uint32_t)pt_json_number(item, "node", 0)];
    return (
        uint32_t)(kind == PT_HOLDER_CAMERA
                      ? pt_json_number(node, "camera", 0)
                      : pt_json_number(pt_gltf_extension(node, "KHR_lights_punctual"), "light", 0));
}

static bool index_holders(pt_gltf *gltf, pt_error *err) {
    pt_reader *reader = gltf->reader;
    cJSON *lists[] = {reader->materials, reader->lights, reader->cameras, reader->nodes};
    gltf->holders = pt_arena_alloc(&reader->arena, 1, sizeof *gltf->holders, err);
    for (pt_holder_kind kind = 0; gltf->holders && kind < PT_HOLDER_COUNT; kind++) {
        uint32_t count = list_in_file(gltf, kind)->count, place = 0;
        const holder **first = gltf->holders->first[kind] =
            (const holder **)pt_arena_alloc(&reader->arena, count, sizeof(void *), err);
        holder *all = pt_arena_alloc(&reader->arena, (size_t)cJSON_GetArraySize(lists[kind]),
                                     sizeof *all, err);
        if (!first || !all)
            return false;
        for (cJSON *item = lists[kind]->child; item; item = item->next, place++) {
            bool is_on_node = kind == PT_HOLDER_LIGHT || kind == PT_HOLDER_CAMERA;
            uint32_t index = is_on_node ? index_on_node(gltf, kind, item) : place;
            if (index >= count ||
                (kind == PT_HOLDER_NODE && gltf->hierarchy[index].use != PT_NODE_SHOWN))
                continue;
            all[place] = (holder){.item = item, .next = first[index]};
            first[index] = &all[place];
        }
    }
    return gltf->holders != NULL;
}

/* One pointer's channel while it is read. */
typedef struct {
    pt_gltf *gltf;
    uint32_t animation;
    const pt_gltf_list *samplers;
    /* From the animation's pointers to emissive factors and strengths, to their samplers. */
    const pt_map *emissive;
    pt_arena arena;
    pt_holder_kind kind;
    uint32_t index;
    const char *path;
    pt_channel curve;
} pointer_channel;

static bool parse_holder(pointer_channel *p, const char *pointer) {
    static const char *const prefixes[] = {"/materials/", "/extensions/KHR_lights_punctual/lights/",
                                           "/cameras/", "/nodes/"};
    p->path = pointer;
    for (p->kind = 0; p->kind < PT_HOLDER_COUNT; p->kind++)
        if (accept_index(&p->path, prefixes[p->kind], &p->index))
            return true;
    return false;
}

/* Whether the holder, as it was read at rest, uses the property at all. */
static bool is_used(const pointer_channel *p, const pt_gltf_property *property, const cJSON *item) {
    const cJSON *values = pt_json_get(item, "values");
    if (p->kind == PT_HOLDER_CAMERA)
        return pt_starts_with(p->path, pt_json_get(item, "fov") ? "/perspective" : "/orthographic");
    if (p->kind == PT_HOLDER_LIGHT)
        return strcmp(property->key, "range") == 0 ? !pt_json_is(values, "type", "sun")
                                                   : pt_json_get(values, property->key) != NULL;
    if (p->kind == PT_HOLDER_NODE)
        return true;
    if (property->texture && !pt_json_get(pt_json_get(item, "maps"), property->texture))
        return false;
    if (strcmp(property->key, "emission") == 0)
        return !pt_json_get(values, "unlit");
    bool is_glossy = pt_gltf_extension(p->gltf->materials.items[p->index],
                                       "KHR_materials_pbrSpecularGlossiness");
    if (strstr(p->path, "pbrSpecularGlossiness/"))
        return is_glossy;
    return !is_glossy || !(strstr(p->path, "pbrMetallicRoughness/") ||
                           strstr(p->path, "_specular/") || strstr(p->path, "_ior/"));
}

/* ---- Emission, which is the product of two properties ---- */

enum { IN_TANGENT, VALUE, OUT_TANGENT };

/* A part of a keyframe, as a cubic spline has them. */
static double part_of(const pt_channel *c, uint32_t key, int part, uint32_t component) {
    if (c->interpolation == PT_CUBIC)
        return c->values[((size_t)3 * key + (size_t)part) * c->width + component];
    const float *value = c->values + (size_t)key * c->width + component;
    if (part == VALUE)
        return *value;
    if (key == (part == IN_TANGENT ? 0 : c->key_count - 1))
        return 0;
    uint32_t from = part == IN_TANGENT ? key - 1 : key;
    value = c->values + (size_t)from * c->width + component;
    double span = (double)c->times[from + 1] - c->times[from];
    return span > 0 ? ((double)value[c->width] - *value) / span : 0;
}

/* Multiplies two curves at the times of `p->curve`, which is one of them. The other has those times
 * too, or only one keyframe. The product of two linear curves is exactly a cubic spline. */
static bool multiply(pointer_channel *p, const pt_channel *color, const pt_channel *strength,
                     pt_error *err) {
    pt_channel product = p->curve;
    if (color->key_count > 1 && strength->key_count > 1 && product.interpolation != PT_STEP)
        product.interpolation = PT_CUBIC;
    bool cubic = product.interpolation == PT_CUBIC;
    float *out = pt_arena_alloc(&p->arena, product.key_count, sizeof(float[9]), err);
    product.values = out;
    product.width = 3;
    for (uint32_t key = 0; out && key < product.key_count; key++) {
        uint32_t a = PT_MIN(key, color->key_count - 1), b = PT_MIN(key, strength->key_count - 1);
        for (int part = cubic ? IN_TANGENT : VALUE; part <= (cubic ? OUT_TANGENT : VALUE); part++) {
            for (uint32_t i = 0; i < 3; i++) {
                double value = part_of(color, a, part, i) * part_of(strength, b, VALUE, 0);
                if (part != VALUE)
                    value += part_of(color, a, VALUE, i) * part_of(strength, b, part, 0);
                *out++ = (float)PT_CLAMP(value, -1e30, 1e30);
            }
        }
    }
    p->curve = product;
    return product.values != NULL;
}

/* The sampler with which this animation drives a path of the same material, or PT_MAP_MISSING. */
static uint32_t emissive_sampler(const pointer_channel *p, const char *path) {
    char pointer[128];
    snprintf(pointer, sizeof pointer, "/materials/%u%s", p->index, path);
    return pt_map_get(p->emissive, pointer);
}

/* Turns the curve of an emissive factor or strength into that of the emission. */
static bool make_emission(pointer_channel *p, pt_error *err) {
    const cJSON *material = p->gltf->materials.items[p->index];
    float color[3] = {0},
          strength = (float)PT_CLAMP(
              pt_json_number(pt_gltf_extension(material, "KHR_materials_emissive_strength"),
                             "emissiveStrength", 1),
              0, 1e18);
    pt_json_floats(pt_json_get(material, "emissiveFactor"), color, 3);
    for (int i = 0; i < 3; i++)
        color[i] = PT_CLAMP(color[i], 0, 1e18f);
    pt_channel own = p->curve, other = {.key_count = 1, .width = 3, .values = color};
    if (own.width == 1)
        return multiply(p, &other, &own, err);
    other = (pt_channel){.key_count = 1, .width = 1, .values = &strength};
    uint32_t sampler = emissive_sampler(p, PT_EMISSIVE_STRENGTH);
    if (sampler == PT_MAP_MISSING)
        return multiply(p, &own, &other, err);
    pt_channel driven = {0};
    if (!pt_gltf_read_sampler(p->gltf, p->samplers->items[sampler], 1, &p->arena, &driven, err))
        return pt_fail_in(err, "its emissiveStrength");
    bool in_step = driven.key_count == own.key_count &&
                   (driven.interpolation == PT_STEP) == (own.interpolation == PT_STEP) &&
                   memcmp((const void *)driven.times, (const void *)own.times,
                          own.key_count * sizeof *own.times) == 0;
    if (!in_step)
        pt_reader_warn(p->gltf->reader,
                       "the animation of materials[%u]'s emissiveStrength is left out, as that of "
                       "its emissiveFactor has other times or steps",
                       p->index);
    return multiply(p, &own, in_step ? &driven : &other, err);
}

/* ---- Keyframes ---- */

static cJSON *value_to_json(const pt_gltf_property *property, const float *value, uint32_t width,
                            bool is_tangent) {
    if (property->holder == PT_HOLDER_NODE)
        return cJSON_CreateBool(*value != 0);
    double numbers[4];
    for (uint32_t i = 0; i < width; i++) {
        numbers[i] = value[i] * property->factor;
        if (is_tangent)
            continue;
        /* An ior of 0 stands for infinity. */
        numbers[i] = value[i] == 0 && strcmp(property->key, "ior") == 0
                         ? property->most
                         : PT_CLAMP(numbers[i] + property->offset, property->least, property->most);
    }
    return width == 1 ? cJSON_CreateNumber(numbers[0])
                      : cJSON_CreateDoubleArray(numbers, (int)width);
}

static bool add_keyframes(const pointer_channel *p, const pt_gltf_property *property, cJSON *item,
                          pt_error *err) {
    static const char *const interpolations[] = {"linear", "step", "cubic"};
    const pt_channel *curve = &p->curve;
    bool cubic = curve->interpolation == PT_CUBIC;
    size_t count = (size_t)curve->key_count * (cubic ? 3 : 1),
           numbers = count * curve->width + curve->key_count;
    cJSON *list = pt_json_get(item, "keyframes");
    if (numbers > MAX_NUMBERS - p->gltf->holders->numbers)
        return pt_bad_file(err, "a model's pointers may have %d numbers in all", MAX_NUMBERS);
    if (cJSON_GetArraySize(list) == MAX_CURVES)
        return pt_bad_file(err, "at most %d channels may point to one thing", MAX_CURVES);
    p->gltf->holders->numbers += numbers;
    cJSON *json = cJSON_CreateObject();
    pt_json_push(list ? list : cJSON_AddArrayToObject(item, "keyframes"), json);
    cJSON_AddNumberToObject(json, "animation", p->animation);
    pt_json_add(json, "time", pt_json_from_floats(curve->times, curve->key_count));
    cJSON_AddStringToObject(json, "interpolation", interpolations[curve->interpolation]);
    cJSON *values = cJSON_AddArrayToObject(
        property->texture ? cJSON_AddObjectToObject(json, property->texture) : json, property->key);
    /* An opaque material's base colour has no alpha. */
    bool has_alpha = pt_json_get(pt_json_get(item, "values"), "alpha_mode");
    uint32_t width = has_alpha ? curve->width : PT_MIN(curve->width, 3);
    for (size_t i = 0; i < count; i++)
        pt_json_push(values, value_to_json(property, curve->values + i * curve->width, width,
                                           cubic && i % 3 != VALUE));
    return true;
}

static bool read_curve(pointer_channel *p, const cJSON *channel, const pt_gltf_property *property,
                       pt_error *err) {
    const cJSON *sampler = pt_gltf_item(p->samplers, pt_json_get(channel, "sampler"), err);
    pt_channel *curve = &p->curve;
    if (!sampler ||
        !pt_gltf_read_sampler(p->gltf, sampler, property->components, &p->arena, curve, err))
        return false;
    if (curve->times[0] < -MAX_SECONDS / 2 || curve->times[curve->key_count - 1] > MAX_SECONDS / 2)
        return pt_bad_file(err, "its times are beyond %g seconds", MAX_SECONDS / 2);
    if (p->kind == PT_HOLDER_NODE && curve->interpolation == PT_CUBIC)
        return pt_bad_file(err, "visibility cannot be a cubic spline");
    return strcmp(property->key, "emission") != 0 || make_emission(p, err);
}

static bool read_channel(pointer_channel *p, const cJSON *channel, const char *pointer,
                         pt_error *err) {
    pt_gltf_property properties[PT_MAX_PROPERTY_KEYS];
    uint32_t count =
        parse_holder(p, pointer) ? pt_gltf_find_property(p->kind, p->path, properties) : 0;
    if (!count)
        return has_no_effect(pointer) || pt_bad_file(err, "this property cannot be animated");
    const pt_gltf_list *list = list_in_file(p->gltf, p->kind);
    if (p->index >= list->count)
        return pt_bad_file(err, "there is no %s[%u]", list->name, p->index);
    /* Without the extension, the material has not been read as one that lets light through. */
    if (strstr(p->path, "ransmissionFactor") &&
        !pt_gltf_extension(list->items[p->index], "KHR_materials_transmission") &&
        !pt_gltf_extension(list->items[p->index], "KHR_materials_diffuse_transmission"))
        return pt_bad_file(err, "the material lacks this extension");
    /* The factor's channel takes the strength along. */
    if (strcmp(p->path, PT_EMISSIVE_STRENGTH) == 0 &&
        emissive_sampler(p, PT_EMISSIVE_FACTOR) != PT_MAP_MISSING)
        return true;
    if (!p->gltf->holders && !index_holders(p->gltf, err))
        return false;
    if (!read_curve(p, channel, properties, err))
        return false;
    for (const holder *h = p->gltf->holders->first[p->kind][p->index]; h; h = h->next)
        for (uint32_t i = 0; i < count; i++)
            if (is_used(p, &properties[i], h->item) &&
                !add_keyframes(p, &properties[i], h->item, err))
                return false;
    return true;
}

static bool find_emissive(const cJSON *channels, const pt_gltf_list *samplers, pt_map *emissive,
                          pt_error *err) {
    const cJSON *channel = NULL;
    cJSON_ArrayForEach (channel, channels) {
        const char *pointer = pt_gltf_pointer_of(channel);
        uint32_t sampler = 0;
        if (pointer && strstr(pointer, "/emissive") &&
            pt_gltf_index(samplers, pt_json_get(channel, "sampler"), &sampler, &(pt_error){0}) &&
            !pt_map_put(emissive, pointer, sampler, err))
            return false;
    }
    return true;
}

bool pt_gltf_read_property_pointers(pt_gltf *gltf, uint32_t animation, const pt_gltf_list *samplers,
                                    pt_error *err) {
    const cJSON *channels = pt_json_get(gltf->animations.items[animation], "channels");
    pt_map emissive = {0};
    bool done = find_emissive(channels, samplers, &emissive, err);
    gltf->reads_new_data = true;
    for (const cJSON *json = channels ? channels->child : NULL; done && json; json = json->next) {
        const char *pointer = pt_gltf_pointer_of(json);
        if (!pointer || pt_gltf_parse_node_pointer(pointer, &(pt_channel){0}))
            continue;
        pointer_channel p = {
            .gltf = gltf, .animation = animation, .samplers = samplers, .emissive = &emissive};
        done = read_channel(&p, json, pointer, err) || pt_gltf_skip_pointer(gltf, pointer, err);
        pt_arena_free(&p.arena);
    }
    gltf->reads_new_data = false;
    pt_map_free(&emissive);
    return done;
}
