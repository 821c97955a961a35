/* Requests to the daemon, and what becomes of their replies. */
#pragma once

#include "options.h"
#include "terminal.h"

/* Connects as the options say, with their token. */
photon_client *ctl_connect(const ctl_options *options, photon_error *error);

/* photon_call, with progress shown where the method has any. May add `progress` to `params`. */
photon_message *ctl_call(photon_client *client, const ctl_options *options, const char *method,
                         cJSON *params, photon_error *error);

/* Saves the reply's frame where -o says. */
ctl_exit ctl_save_frame(const ctl_options *options, const photon_message *reply);

/* Sends one request to a running daemon, and prints or saves its result. */
ctl_exit ctl_run_request(const ctl_options *options, const char *method, cJSON *params);

/* The schema of a method's parameters, or NULL for a method that this version does not know. */
const cJSON *ctl_method_schema(const char *method);
