/* Restoring checkpoints, on the workers: read and merge them, put their sums on the device, and
 * find or load their scene. */
#pragma once

#include "daemon/checkpoint/checkpoint.h"
#include "daemon/registry/registry.h"

typedef struct pt_restore pt_restore;

typedef struct {
    const pt_checkpoint *checkpoint; /* Its sums are no longer here, but in `progress`. */
    pt_accumulated_samples progress;
    pt_shared_scene *scene;
} pt_restored;

typedef struct {
    const cJSON *paths;   /* An array or object of the checkpoints' paths. It is copied. */
    pt_upload_set *films; /* Uploaded checkpoints, retained until the end; or NULL. */
    pt_uploads *uploads;
    pt_upload_set *files; /* The scene's uploads; NULL takes those in the header. */
    bool trusts_resident; /* Use a resident scene of the same hash, and read no file. */
    /* If this is set and returns false, an empty stand-in is used in place of the scene. */
    bool (*needs_scene)(void *context, const pt_checkpoint *checkpoint);
    /* Gets the result, and may take the film out of it; or gets an error. */
    void (*finished)(void *context, pt_restored *restored, const pt_error *err);
    void *context;
} pt_restore_params;

pt_restore *pt_restore_start(pt_registry *registry, const pt_restore_params *params, pt_error *err);
/* For progress events: "reading" or "building". */
const char *pt_restore_stage(const pt_restore *restore);
/* `finished` will not be called. */
void pt_restore_abandon(pt_restore *restore);

/* Registers the scene and the view under these names. If a limit forbids that, nothing changes. */
pt_view *pt_restored_to_view(pt_registry *registry, pt_restored *restored, const char *scene,
                             const char *view, pt_error *err);
/* Makes an accumulation that is already done, to resolve frames from. Give it a readback before
 * returning to the loop. */
pt_accumulation *pt_restored_to_accumulation(pt_registry *registry, pt_restored *restored,
                                             pt_error *err);
