/* A counted hold on a resident scene. Loop thread only. */
#pragma once

#include "daemon/render/workers.h"
#include "daemon/scene/scene.h"

typedef struct {
    pt_scene *scene;
    size_t holders;
    pt_workers *destroyer;
    pt_task destruction;
} pt_shared_scene;

static inline pt_shared_scene *pt_scene_hold(pt_shared_scene *shared) {
    shared->holders++;
    return shared;
}

/* The last holder's release destroys it, on a worker. NULL is fine. */
void pt_scene_release(pt_shared_scene *shared);
