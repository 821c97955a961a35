/* What the library's files share. */
#pragma once

#include "base/buffer.h"
#include "photon.h"

struct photon_message {
    pt_buffer json, bytes;
};

/* Returns false. */
bool pt_client_fail(photon_error *error, const pt_error *err);
/* Hands an event to the callback, if there is one. */
void pt_client_notify(photon_client *client, const char *method, const photon_message *event);
