/* Staging makes a first picture worth looking at. After a load, it lights a model that is dark,
 * passes over a file's camera that misses the model, and sets up the studio if that is asked for.
 *
 * All that it decides is a patch to the document. So scene.get shows it, an edit can undo it, and a
 * checkpoint, which stores the document, resumes without being staged again. */
#pragma once

#include "daemon/scene/scene.h"

typedef enum {
    PT_STUDIO_OFF,
    PT_STUDIO_AUTO, /* Only for a scene that is dark, unless its camera is inside it. */
    PT_STUDIO_ON,
} pt_studio_choice;

typedef struct {
    bool is_model; /* The author of a document has chosen its light and camera. */
    pt_studio_choice studio;
    const cJSON *environment; /* Replaces the scene's; or NULL. */
} pt_staging_params;

/* Whether staging may change the scene. If not, its scene need not be built first. */
bool pt_staging_applies(const pt_staging_params *params, const pt_graph *graph);

/* Returns the patch, which may be empty, and adds to `notes` what it does unasked. Not on the loop
 * thread. */
cJSON *pt_staging_patch(const pt_staging_params *params, const pt_scene *scene, pt_warnings *notes,
                        pt_error *err);
