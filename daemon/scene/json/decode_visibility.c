/* From the checked JSON of an object, a light or an environment to the keys that they share. */
#include "daemon/scene/json/editor.h"

static void decode_flag(const cJSON *json, const char *key, bool sets, uint32_t bit,
                        pt_visibility *visibility) {
    const cJSON *value = pt_json_get(json, key);
    visibility->stated |= value ? bit : 0;
    visibility->bits |= value && (bool)cJSON_IsTrue(value) == sets ? bit : 0;
}

pt_visibility pt_decode_visibility(const cJSON *json) {
    const cJSON *rays = pt_json_get(json, "visibility");
    pt_visibility visibility = {0};
    decode_flag(rays, "camera", false, PT_RAY_CAMERA, &visibility);
    decode_flag(rays, "shadow", false, PT_RAY_SHADOW, &visibility);
    decode_flag(rays, "diffuse", false, PT_RAY_DIFFUSE, &visibility);
    decode_flag(rays, "glossy", false, PT_RAY_GLOSSY, &visibility);
    decode_flag(rays, "transmission", false, PT_RAY_TRANSMISSION, &visibility);
    decode_flag(json, "holdout", true, PT_TAG_HOLDOUT, &visibility);
    return visibility;
}

static void add_keys(pt_light_link *link, const cJSON *list, pt_digester *digester) {
    const cJSON *key = NULL;
    cJSON_ArrayForEach (key, list) {
        link->keys[link->count++] = key->valuestring;
        pt_digester_add_text(digester, key->valuestring);
    }
    PT_DIGESTER_ADD(digester, link->count);
}

bool pt_decode_light_link(const cJSON *json, pt_document_entry *entry, pt_error *err) {
    const cJSON *include = pt_json_get(json, "include"), *exclude = pt_json_get(json, "exclude");
    if (!include && !exclude)
        return true;
    size_t count = (size_t)cJSON_GetArraySize(include) + (size_t)cJSON_GetArraySize(exclude);
    pt_light_link *link = entry->link = pt_alloc(1, sizeof *link + count * sizeof *link->keys, err);
    if (!link)
        return false;
    link->has_include = include != NULL;
    pt_digester digester;
    pt_digester_begin(&digester, include ? "include" : "exclude");
    add_keys(link, include, &digester);
    link->include_count = link->count;
    add_keys(link, exclude, &digester);
    link->digest = pt_digester_finish(&digester);
    return true;
}
