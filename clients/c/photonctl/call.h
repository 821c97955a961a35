/* Requests to the daemon, and what becomes of their replies. */
#pragma once

#include "options.h"
#include "terminal.h"

/* Connects as the options say, with their token. */
photon_client *ctl_connect(const ctl_options *options, photon_error *error);

/* A running daemon on another device than --device is an error, so that the option is never
 * ignored. `wanted` may be NULL. */
bool ctl_check_device(photon_client *client, const char *wanted, photon_error *error);

/* photon_call, which shows progress where the method has any, and prints the reply's warnings. */
photon_message *ctl_call(photon_client *client, const ctl_options *options, const char *method,
                         cJSON *params, photon_error *error);

/* The same, and `on_frame` gets the frame events. */
photon_message *ctl_call_for_frames(photon_client *client, const ctl_options *options,
                                    const char *method, cJSON *params, photon_event_fn on_frame,
                                    void *context, photon_error *error);

/* ctl_call, with the result as a tree. */
cJSON *ctl_ask(photon_client *client, const ctl_options *options, const char *method, cJSON *params,
               photon_error *error);

/* How long a shared daemon keeps a scene or a view if photonctl is killed before it removes it. */
enum { CTL_ORPHAN_SECONDS = 30 };

/* Unloads a scene that photonctl has named. A failure is ignored, as the scene's ttl removes it. */
void ctl_unload(photon_client *client, const char *scene);

/* Sends one request to a running daemon, and prints or saves its result. */
ctl_exit ctl_run_request(const ctl_options *options, const char *method, cJSON *params);

/* The schema of a method's parameters, or NULL for a method that this version does not know. */
const cJSON *ctl_method_schema(const char *method);
