/* What the library's files share. */
#pragma once

#include "photon.h"
#include "protocol/json.h"

struct photon_message {
    pt_buffer json, bytes;
};

/* Copies `err` to `error`, which may be NULL. Returns false. */
bool pt_client_fail(photon_error *error, const pt_error *err);
/* A message with this JSON, for the caller to free. */
photon_message *pt_message_create(const cJSON *json, photon_error *error);
/* photon_call on trees. `size` raw bytes follow the request. The caller frees the result. */
cJSON *pt_client_ask(photon_client *client, const char *method, const cJSON *params,
                     const void *bytes, size_t size, photon_error *error);
/* Hands an event of the library's own to the callback, if there is one. Takes `params`. */
void pt_client_notify(photon_client *client, const char *method, cJSON *params);
