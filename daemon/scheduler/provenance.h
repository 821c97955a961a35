/* Where an accumulation's samples come from, for its checkpoints. */
#pragma once

#include "daemon/scheduler/settings.h"

typedef struct {
    pt_camera_keys camera_keys;
    char scene_name[PT_NAME_SIZE];
    char maker[PT_NAME_SIZE];
    bool mixed; /* Some of them are another maker's. */
} pt_provenance;

/* Names this build on this kind of device: all that the bits depend on, but for the request. */
void pt_name_maker(const pt_device *device, char maker[PT_NAME_SIZE]);
