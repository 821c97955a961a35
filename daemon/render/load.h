/* Loading a scene on the workers: read and hash it, and compile it unless it is already resident.
 */
#pragma once

#include "daemon/render/studio.h"

typedef struct pt_load pt_load;

/* Gets the scene and its warnings, both only lent; or an error. */
typedef void (*pt_load_finished)(void *context, pt_shared_scene *scene, const cJSON *warnings,
                                 const pt_error *err);

/* From `path`, or if that is NULL from `document`, which it takes. It holds `uploads`, which may be
 * NULL, and so does the scene. */
pt_load *pt_load_start(pt_studio *studio, const char *path, cJSON *document, pt_upload_set *uploads,
                       bool strict, pt_load_finished finished, void *context, pt_error *err);
/* "reading" or "building" */
const char *pt_load_stage(const pt_load *load);
/* `finished` will not be called, and the work stops soon. */
void pt_load_abandon(pt_load *load);
