/* A model file as a scene of the session's daemon, for as long as its frames take. */
#pragma once

#include "session.h"

/* Starts zeroed, and needs ctl_model_free. */
typedef struct {
    cJSON *load;    /* The parameters of scene.load. */
    double keep;    /* Seconds that a running daemon holds it after its last use. */
    char hash[129]; /* Empty until it is loaded. */
} ctl_model;

/* Takes from `params` what concerns the load. */
bool ctl_model_plan(ctl_model *model, const char *path, cJSON *params, double keep, pt_error *err);

/* Loads it, prints its warnings, and points the parameters of a `render` at it. */
bool ctl_model_load(ctl_model *model, ctl_session *session, cJSON *render, photon_error *error);

/* Loads it again if `error`, from a render, may mean that it has gone. Otherwise keeps the error.
 */
bool ctl_model_recover(ctl_model *model, ctl_session *session, photon_error *error);

/* Unloads it, unless it is to be kept. */
void ctl_model_leave(const ctl_model *model, const ctl_session *session);

void ctl_model_free(ctl_model *model);
