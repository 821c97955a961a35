/* Reading a batch's pictures from its poses and variants, and finding those that can share a film,
 * and so a launch. Loop thread only. */
#pragma once

#include "daemon/commands/batch_layout.h"
#include "daemon/commands/window.h"

/* The poses that follow a batch's line. Starts zeroed. */
typedef struct {
    const char *bytes; /* NULL if the batch has none. */
    cJSON *params;     /* {"camera": {"matrix": ...}}, which is filled with each pose in turn. */
} pt_poses;

/* Sets *count to the number of the call's pictures. The caller deletes poses->params. */
bool pt_poses_open(pt_poses *poses, const pt_call *call, uint64_t *count, pt_error *err);

/* Starts the window's entry, for its first picture and for those after it that can share that
 * picture's film. `note_camera` is called for each of the latter. */
bool pt_batch_start_entry(pt_window_entry *entry, const pt_poses *poses,
                          const pt_batch_layout *layout, pt_destination *destination,
                          void (*note_camera)(pt_window *window, uint32_t index,
                                              const pt_camera *camera, const pt_settings *settings),
                          pt_error *err);
