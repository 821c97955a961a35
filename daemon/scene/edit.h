/* A scene and a JSON Merge Patch. None of this changes the scene. Not on the loop thread. */
#pragma once

#include "daemon/scene/scene.h"

/* The edited document, to load as a source whose `previous` is the scene's. */
cJSON *pt_patched_document(const pt_scene *scene, const cJSON *patch, pt_error *err);

/* The quick way for a patch that only moves some objects: its cost is theirs, and that of copying
 * arrays. The result borrows from the scene's root, which must outlive it. NULL means that the
 * patch needs the whole way, which is also the one to say what is wrong with it. */
pt_scene *pt_scene_with_moves(const pt_scene *scene, const cJSON *patch,
                              const atomic_bool *cancelled);
