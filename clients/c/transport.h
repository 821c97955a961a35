/* The library's socket: it moves lines and runs of bytes, and knows nothing of JSON. */
#pragma once

#include "base/buffer.h"
#include "protocol/address.h"

typedef struct {
    int socket;
    pt_buffer input; /* Bytes that were received but not yet read by the caller. */
} pt_transport;

/* Call pt_transport_close only after a successful open. */
bool pt_transport_open(pt_transport *transport, const pt_address *address, pt_error *err);
void pt_transport_close(pt_transport *transport);

bool pt_transport_send(pt_transport *transport, const void *data, size_t size, pt_error *err);

/* Whether input, or the end of the connection, arrives within `seconds`. Negative is no limit. */
bool pt_transport_wait(const pt_transport *transport, double seconds);

/* Both append to `out`. */
bool pt_transport_read_line(pt_transport *transport, pt_buffer *out, pt_error *err);
bool pt_transport_read_bytes(pt_transport *transport, size_t size, pt_buffer *out, pt_error *err);
