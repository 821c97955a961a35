/* What the library's files share. */
#pragma once

#include "base/buffer.h"
#include "photon.h"

struct photon_message {
    pt_buffer json, bytes;
};

/* Returns false. */
bool pt_client_fail(photon_error *error, const pt_error *err);
/* photon_call, for parameters that are known to be good JSON on one line. */
photon_message *pt_client_call_trusting(photon_client *client, const char *method,
                                        const char *params, photon_error *error);
/* Hands an event to the callback, if there is one. */
void pt_client_notify(photon_client *client, const char *method, const photon_message *event);
