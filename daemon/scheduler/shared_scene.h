/* A resident scene with a refcount. Loop thread only. */
#pragma once

#include "daemon/scene/scene.h"
#include "daemon/scheduler/disposal.h"
#include "daemon/store/uploads.h"

typedef struct pt_shared_scene {
    pt_scene *scene;
    pt_upload_set *uploads; /* Retained: the uploads among the scene's files, or NULL. */
    cJSON *stand_in_header; /* In a stand-in, the film's header: see checkpoint/restore.c. */
    size_t refcount;
    pt_disposals *disposals;
    pt_disposal disposal;
    pt_task destruction;
} pt_shared_scene;

static inline pt_shared_scene *pt_scene_retain(pt_shared_scene *shared) {
    shared->refcount++;
    return shared;
}

/* Retains `uploads` in place of the scene's earlier set. NULL leaves that set as it is. */
void pt_scene_retain_uploads(pt_shared_scene *shared, pt_upload_set *uploads);

/* When the refcount reaches 0, destroys the scene on a worker. Does nothing with NULL. */
void pt_scene_release(pt_shared_scene *shared);
/* The same, for an owner that is itself being freed: whoever waits for the owner's disposal then
 * waits for the scene too. */
void pt_scene_release_with(pt_shared_scene *shared, pt_disposal *owner);
