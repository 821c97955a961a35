/* A view's settings. Their ranges and defaults are in protocol/commands.json. */
#pragma once

#include "daemon/scene/camera.h"

typedef struct {
    uint32_t width, height, first_sample, max_bounces, roulette_after, filter, sampler;
    uint64_t seed;
    double roulette_threshold;
    double clamp; /* 0 for none. */
    /* These do not change the value of a sample: */
    uint32_t spp, tonemap;
    double time_limit; /* 0 for none. */
    double exposure;
} pt_settings;

pt_settings pt_default_settings(void);
/* Takes the settings that `json` has, which must be valid. */
void pt_settings_merge(pt_settings *settings, const cJSON *json);
void pt_settings_to_json(const pt_settings *settings, cJSON *json);
bool pt_settings_same_samples(const pt_settings *a, const pt_settings *b);
bool pt_settings_equal(const pt_settings *a, const pt_settings *b);
pt_kernel_settings pt_settings_for_kernel(const pt_settings *settings, const pt_camera *camera);

static inline double pt_settings_aspect(const pt_settings *settings) {
    return (double)settings->width / settings->height;
}
