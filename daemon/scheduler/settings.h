/* A view's settings. Their ranges and defaults are in protocol/commands.json. */
#pragma once

#include "daemon/scene/scene.h"

#define PT_NAME_SIZE 256

extern const char *const pt_pass_names[];

typedef struct {
    uint32_t width, height, first_sample, max_bounces, roulette_after, filter, sampler, background;
    uint32_t light_tracing;
    uint64_t seed;
    double roulette_threshold;
    double clamp, regularize, noise; /* 0 for none. */
    pt_rectangle region;             /* A width of 0 means the whole picture. */
    bool timed;                      /* False shows the rest pose, and ignores `time`. */
    double time, shutter, motion_interval;
    uint32_t passes; /* A bit for each pt_pass. */
    /* These do not change the value of a sample: */
    uint32_t spp, tonemap;
    double time_limit; /* 0 for none. */
    double exposure, alpha_threshold, priority;
    bool background_motion;
    char look[PT_NAME_SIZE];
    /* The film has PT_GUIDE_LAYERS whatever the passes. This changes no picture, and is not one of
     * the settings that clients give or that are stored. */
    bool guide_layers;
    /* The film has no layers and takes no samples. This too is neither given nor stored. */
    bool has_no_samples;
} pt_settings;

pt_settings pt_settings_default(void);
/* Overwrites the settings that `json` has. Each must have passed the schema. */
void pt_settings_merge(pt_settings *settings, const cJSON *json);
/* Checks what the schema cannot: that the settings fit each other. */
bool pt_settings_check(const pt_settings *settings, pt_error *err);
void pt_settings_to_json(const pt_settings *settings, cJSON *json);
/* Whether a film made with `a` can go on with `b`, so that a view need not restart. */
bool pt_settings_same_samples(const pt_settings *a, const pt_settings *b);
bool pt_settings_equal(const pt_settings *a, const pt_settings *b);

/* A bit for each pt_pass in `names`, which is one name or an array of names. */
uint32_t pt_passes_from_json(const cJSON *names);
/* A bit for each pt_pass that can be resolved from a film made with these settings. */
uint32_t pt_settings_readable_passes(const pt_settings *settings);

/* Adds those of `passes` that could not be read otherwise. */
static inline void pt_settings_keep_passes(pt_settings *settings, uint32_t passes) {
    settings->passes |= passes & ~pt_settings_readable_passes(settings);
}

/* The region, or the whole picture if none is set. */
pt_rectangle pt_settings_region(const pt_settings *settings);
pt_timing pt_settings_timing(const pt_settings *settings);
pt_film_shape pt_settings_film_shape(const pt_settings *settings, bool catches_shadows);
pt_kernel_settings pt_settings_for_kernel(const pt_settings *settings, const pt_scene *scene,
                                          const pt_shot *shot);

static inline double pt_settings_aspect(const pt_settings *settings) {
    return (double)settings->width / settings->height;
}
