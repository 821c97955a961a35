/* What the daemon and its clients must agree on to connect: an address, and a token. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct {
    bool is_unix, is_http;
    char path[108]; /* The size of sockaddr_un's sun_path. */
    char host[256];
    char port[6];
} pt_address;

#define PT_ADDRESS_TEXT 280

/* "unix:PATH", "tcp:HOST:PORT" or "http:HOST:PORT". An IPv6 host is in brackets. */
bool pt_address_parse(const char *text, pt_address *address, pt_error *err);
const char *pt_address_format(const pt_address *address, char text[PT_ADDRESS_TEXT]);

/* photond.sock in the user's runtime folder: $XDG_RUNTIME_DIR, or else /tmp/photond-UID. The
 * latter is made if `create` is set, and is refused if another user could put a socket in it. */
bool pt_address_default(pt_address *address, bool create, pt_error *err);

#define PT_MAX_TOKEN 1024

/* Reads a token: the file's first line, without the white space around it. */
bool pt_read_token(const char *path, char token[PT_MAX_TOKEN + 1], pt_error *err);
