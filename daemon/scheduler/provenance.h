/* What a checkpoint records about the origin of an accumulation's samples. */
#pragma once

#include "daemon/scheduler/settings.h"

typedef struct {
    pt_camera_keys camera_keys; /* As the client gave them, before the scene filled in the rest. */
    char scene_name[PT_NAME_SIZE];
    char fingerprint[PT_NAME_SIZE]; /* See pt_build_fingerprint. */
    bool mixed;                     /* Some samples come from another build or kind of device. */
} pt_provenance;

/* Writes the build fingerprint: the program, the C library and the kind of device. Apart from the
 * request, these are all that the bits of a sample depend on. */
void pt_build_fingerprint(const pt_device *device, char fingerprint[PT_NAME_SIZE]);
