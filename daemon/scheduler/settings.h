/* A view's settings. Their ranges and defaults are in protocol/commands.json. */
#pragma once

#include "daemon/scheduler/light_passes.h"

#define PT_NAME_SIZE 256

extern const char *const pt_pass_names[];

enum { PT_PASS_NAME_SIZE = sizeof PT_LIGHT_PASS_PREFIX + PT_GROUP_NAME_SIZE };

/* A pass's name on the wire. `group` is read only for PT_PASS_LIGHT. Returns `name`. */
const char *pt_pass_name(pt_pass pass, const char *group, char name[PT_PASS_NAME_SIZE]);

typedef struct {
    uint32_t width, height, first_sample, max_bounces, roulette_after, filter, sampler, background;
    uint32_t light_tracing;
    uint32_t overscan; /* Pixels beyond each edge. `region` counts from the corner of those. */
    uint64_t seed;
    double roulette_threshold;
    double clamp, regularize, noise; /* 0 for none. */
    pt_rectangle region;             /* A width of 0 means the whole picture. */
    bool timed;                      /* False shows the rest pose, and ignores `time`. */
    double time, shutter, motion_interval;
    uint32_t passes; /* A bit for each pt_pass but PT_PASS_LIGHT. */
    pt_light_groups groups;
    /* These do not change the value of a sample: */
    uint32_t spp, tonemap;
    double time_limit; /* 0 for none. */
    double exposure, alpha_threshold, priority;
    bool background_motion;
    bool has_frame;
    double frame, frame_rate; /* Only for an EXR's attributes. A rate of 0 is none. */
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

/* A bit for each pt_pass in `names`, which is one name or an array of names. Light groups have no
 * bit: see pt_light_groups_add_json. */
uint32_t pt_passes_from_json(const cJSON *names);
/* A bit for each pt_pass that can be resolved from a film made with these settings. */
uint32_t pt_settings_readable_passes(const pt_settings *settings);

/* The whole picture, with its overscan. */
pt_rectangle pt_settings_whole(const pt_settings *settings);
/* The intrinsics of a perspective camera for the region's pixels, resampled to this size. */
pt_intrinsics pt_settings_intrinsics(const pt_settings *settings, const pt_camera *camera,
                                     uint32_t width, uint32_t height);
/* Checks that the settings fit the camera. */
bool pt_settings_check_camera(const pt_settings *settings, const pt_camera *camera, pt_error *err);
/* The region, or the whole picture if none is set. */
pt_rectangle pt_settings_region(const pt_settings *settings);
pt_timing pt_settings_timing(const pt_settings *settings);
pt_film_shape pt_settings_film_shape(const pt_settings *settings, bool catches_shadows);
pt_kernel_settings pt_settings_for_kernel(const pt_settings *settings, const pt_scene *scene,
                                          const pt_shot *shot);

static inline double pt_settings_aspect(const pt_settings *settings) {
    return (double)settings->width / settings->height;
}
