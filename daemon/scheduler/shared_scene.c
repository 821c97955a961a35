/* Releasing a scene, whose memory is freed away from the loop thread. */
#include "daemon/scheduler/shared_scene.h"

#include <stdlib.h>

static void destroy_scene(pt_task *task) {
    pt_scene_destroy(PT_OWNER(task, pt_shared_scene, destruction)->scene);
}

static void free_shared_scene(pt_task *task) {
    pt_shared_scene *shared = PT_OWNER(task, pt_shared_scene, destruction);
    pt_disposal_end(shared->disposals, &shared->disposal);
    cJSON_Delete(shared->stand_in_header);
    free(shared);
}

void pt_scene_retain_uploads(pt_shared_scene *shared, pt_upload_set *uploads) {
    if (!pt_upload_set_retain(uploads))
        return;
    pt_upload_set_release(shared->uploads);
    shared->uploads = uploads;
}

void pt_scene_release_with(pt_shared_scene *shared, pt_disposal *owner) {
    if (!shared || --shared->refcount)
        return;
    pt_upload_set_release(shared->uploads);
    pt_disposal_begin(shared->disposals, &shared->disposal, owner);
    pt_workers_submit(shared->disposals->workers, &shared->destruction, destroy_scene,
                      free_shared_scene);
}

void pt_scene_release(pt_shared_scene *shared) {
    pt_scene_release_with(shared, NULL);
}
