/* A counted hold on a resident scene. Loop thread only. */
#pragma once

#include "daemon/scene/scene.h"
#include "daemon/scheduler/disposal.h"
#include "daemon/store/uploads.h"

typedef struct pt_shared_scene {
    pt_scene *scene;
    struct pt_shared_scene *root; /* Held, if the scene borrows from it. */
    pt_upload_set *uploads;       /* That its files are read with, or NULL. */
    cJSON *stands_for;            /* If it is a stand-in: see restore.c. */
    size_t refcount;
    pt_disposals *disposals;
    pt_disposal disposal;
    pt_task destruction;
} pt_shared_scene;

static inline pt_shared_scene *pt_scene_retain(pt_shared_scene *shared) {
    shared->refcount++;
    return shared;
}

/* Holds these in place of any before, unless they are NULL. */
void pt_scene_keep_uploads(pt_shared_scene *shared, pt_upload_set *uploads);

/* The last holder's release destroys it, on a worker. NULL is fine. */
void pt_scene_release(pt_shared_scene *shared);
/* The same, for a holder that is itself being freed. */
void pt_scene_release_with(pt_shared_scene *shared, pt_disposal *holder);
