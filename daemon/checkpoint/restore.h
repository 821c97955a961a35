/* Bringing films back on the workers: read and join them, find their scene, and put their sums on
 * the device. */
#pragma once

#include "daemon/checkpoint/checkpoint.h"
#include "daemon/registry/registry.h"

typedef struct pt_restore pt_restore;

typedef struct {
    const pt_checkpoint *checkpoint; /* Without its sums, which are in: */
    pt_progress progress;
    pt_shared_scene *scene;
} pt_restored;

typedef struct {
    const cJSON *paths;   /* Its members are those of the films. It is copied. */
    pt_upload_set *films; /* Held meanwhile; may be NULL. */
    pt_uploads *uploads;
    pt_upload_set *files; /* For the scene; or NULL for those that it had. */
    bool trusts_resident; /* A scene with its hash will do, with no look at the files. */
    /* If this is set and says no, the scene is an empty one that stands in for it. */
    bool (*needs_scene)(void *context, const pt_checkpoint *checkpoint);
    /* Gets what was restored, of which it may take the film; or an error. */
    void (*finished)(void *context, pt_restored *restored, const pt_error *err);
    void *context;
} pt_restore_order;

pt_restore *pt_restore_start(pt_registry *registry, const pt_restore_order *order, pt_error *err);
/* "reading" or "building" */
const char *pt_restore_stage(const pt_restore *restore);
/* `finished` will not be called. */
void pt_restore_abandon(pt_restore *restore);

/* Makes the scene and the view. If there is no room for them, nothing changes. */
pt_view *pt_restored_to_view(pt_registry *registry, pt_restored *restored, const char *scene,
                             const char *view, pt_error *err);
/* One that is done, to take pictures of. Give it a capture before returning to the loop. */
pt_accumulation *pt_restored_to_accumulation(pt_registry *registry, pt_restored *restored,
                                             pt_error *err);
