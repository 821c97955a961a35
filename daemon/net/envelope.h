/* The keys around a request's parameters and a reply's result, in both dialects: JSON-RPC 2.0, and
 * the plain one that has no "jsonrpc" and in which every request gets a reply. */
#pragma once

#include "protocol/json.h"

/* `request` may be any JSON value, or NULL for one that could not be parsed. */
bool pt_envelope_check(const cJSON *request, pt_error *err);
/* Whatever is not clearly a request in the plain dialect is answered as JSON-RPC 2.0. */
bool pt_envelope_is_jsonrpc(const cJSON *request);
/* A notification gets no reply. */
bool pt_envelope_is_notification(const cJSON *request);

/* Appends a whole reply that reports an error. */
void pt_envelope_print_error(pt_buffer *out, const cJSON *request, const pt_error *err);
/* These two leave off the last two closing braces, so that an attachment can follow as a key. */
void pt_envelope_begin_reply(pt_buffer *out, const cJSON *request, const cJSON *result);
void pt_envelope_begin_event(pt_buffer *out, const char *method, const cJSON *params,
                             const cJSON *id, bool is_jsonrpc);
