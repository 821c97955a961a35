/* A model file as a scene of the session's daemon, for as long as its frames take. */
#pragma once

#include "session.h"

#include <limits.h>

/* Starts zeroed, and needs ctl_model_free. */
typedef struct {
    cJSON *load;    /* The parameters of scene.load. */
    double keep;    /* Seconds that a running daemon keeps the scene after its last use. */
    char hash[129]; /* The scene's hash; empty until it is loaded. */
    char environment[PATH_MAX]; /* The real path of --environment, if that is a local file. */
} ctl_model;

/* Makes the parameters of the load from the path and from the render's `params`, which lose the
 * keys that are only for a load. */
bool ctl_model_plan(ctl_model *model, const char *path, cJSON *params, double keep, pt_error *err);

/* Loads the model, and names its scene in the parameters of a `render`. */
bool ctl_model_load(ctl_model *model, ctl_session *session, cJSON *render, photon_error *error);

/* Loads the model again if a render's `error` may mean that the scene has gone. Otherwise fails and
 * leaves the error as it
 * is. */
bool ctl_model_recover(ctl_model *model, ctl_session *session, photon_error *error);

/* Unloads the scene, unless `keep` asks for it to stay. */
void ctl_model_leave(const ctl_model *model, const ctl_session *session);

void ctl_model_free(ctl_model *model);
