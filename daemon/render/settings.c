#include "daemon/render/settings.h"

#include "gpu/device.h"
#include "protocol/catalog.h"

/* In the order of the kernels' enumerations. */
static const char *const filters[] = {"box", "tent", "gaussian", NULL};
static const char *const samplers[] = {"sobol", "random", NULL};
static const char *const tonemaps[] = {"none", "neutral", NULL};

#define NUMBERS(X)                                                                                 \
    X(width)                                                                                       \
    X(height)                                                                                      \
    X(spp)                                                                                         \
    X(first_sample)                                                                                \
    X(seed)                                                                                        \
    X(max_bounces)                                                                                 \
    X(roulette_after)                                                                              \
    X(roulette_threshold)                                                                          \
    X(exposure)
#define OPTIONAL_NUMBERS(X)                                                                        \
    X(clamp)                                                                                       \
    X(time_limit)
#define WORDS(X)                                                                                   \
    X(filter)                                                                                      \
    X(sampler)                                                                                     \
    X(tonemap)

pt_settings pt_default_settings(void) {
    pt_settings settings = {0};
    pt_settings_merge(&settings, pt_catalog_defaults("settings"));
    return settings;
}

void pt_settings_merge(pt_settings *s, const cJSON *json) {
#define MERGE_NUMBER(key)                                                                          \
    s->key = (__typeof__(s->key))(pt_json_get(json, #key) ? pt_json_number(json, #key, 0)          \
                                                          : (double)s->key);
#define MERGE_WORD(key) s->key = pt_json_choice(json, #key, key##s, s->key);
    NUMBERS(MERGE_NUMBER)
    OPTIONAL_NUMBERS(MERGE_NUMBER)
    WORDS(MERGE_WORD)
}

void pt_settings_to_json(const pt_settings *s, cJSON *json) {
#define ADD_NUMBER(key) cJSON_AddNumberToObject(json, #key, (double)s->key);
#define ADD_OPTIONAL(key) pt_json_add(json, #key, pt_json_positive_or_null(s->key));
#define ADD_WORD(key) cJSON_AddStringToObject(json, #key, key##s[s->key]);
    NUMBERS(ADD_NUMBER)
    OPTIONAL_NUMBERS(ADD_OPTIONAL)
    WORDS(ADD_WORD)
}

bool pt_settings_equal(const pt_settings *a, const pt_settings *b) {
#define AND_SAME(key) &&a->key == b->key
    return true NUMBERS(AND_SAME) OPTIONAL_NUMBERS(AND_SAME) WORDS(AND_SAME);
}

bool pt_settings_same_samples(const pt_settings *a, const pt_settings *b) {
    pt_settings other = *b;
    other.spp = a->spp;
    other.tonemap = a->tonemap;
    other.time_limit = a->time_limit;
    other.exposure = a->exposure;
    return pt_settings_equal(a, &other);
}

pt_kernel_settings pt_settings_for_kernel(const pt_settings *s, const pt_camera *camera) {
    pt_kernel_settings kernel = {.camera = pt_camera_for_kernel(camera, pt_settings_aspect(s)),
                                 .width = s->width,
                                 .height = s->height,
                                 .max_bounces = s->max_bounces,
                                 .roulette_after = s->roulette_after,
                                 .roulette_threshold = (float)s->roulette_threshold,
                                 .filter = s->filter,
                                 .sampler = s->sampler,
                                 .clamp = s->clamp > 0 ? (float)s->clamp : INFINITY};
    pt_spread_seed(s->seed, kernel.seed);
    return kernel;
}
