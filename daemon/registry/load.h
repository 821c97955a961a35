/* Loading or editing a scene on the workers: read and hash its document, and then sync it to the
 * device unless a scene with that hash is resident already. */
#pragma once

#include "daemon/registry/registry.h"
#include "daemon/scene/json/staging.h"

typedef struct pt_load pt_load;

/* From `path`; or from `document`, which is taken; or from `base` with `patch`, which is taken too.
 * With `base`, a NULL patch is an empty one. */
typedef struct {
    const char *path;
    cJSON *document;
    pt_shared_scene *base;
    cJSON *patch;
    /* Laid over those of `base`. The new scene retains the merged set. May be NULL. */
    pt_upload_set *uploads;
    /* The scene serves one request, so a resident scene with the same content keeps its uploads. */
    bool is_temporary;
    bool strict;
    bool is_checkpoint; /* `document` is a checkpoint's. */
    /* Not with `base`: see pt_staging_params. `environment` is taken. */
    pt_studio_choice studio;
    cJSON *environment;
    /* Gets the scene and its warnings, both only lent; or an error. */
    void (*finished)(void *context, pt_shared_scene *base, pt_shared_scene *scene,
                     const cJSON *warnings, const pt_error *err);
    void *context;
} pt_load_params;

pt_load *pt_load_start(pt_registry *registry, const pt_load_params *params, pt_error *err);
/* Gives the patch back, so that `finished` can start it again on another base. */
cJSON *pt_load_take_patch(pt_load *load);
/* The error that `strict` makes of warnings, if there are any. */
bool pt_check_no_warnings(const cJSON *warnings, pt_error *err);
/* "reading" or "building" */
const char *pt_load_stage(const pt_load *load);
/* `finished` will not be called, and the work stops soon. */
void pt_load_abandon(pt_load *load);
