/* Applies the configuration to the server, at the start and on SIGHUP. Loop thread only. */
#pragma once

#include "daemon/service/config.h"
#include "daemon/service/systemd.h"

/* Set the members before `limits`, and zero the rest. */
typedef struct {
    int argc;
    char **argv;
    pt_config *running; /* The first configuration, with the token and numbers kept up to date. */
    pt_server *server;
    const pt_systemd *systemd;

    cJSON *limits;    /* What `hello` reports. */
    pt_config latest; /* Of the last reload. The server points into its lists. */
    bool is_reading;
    bool is_queued; /* Another reload was asked for during this one. */
    /* These belong to a worker while `is_reading` is set: */
    pt_task task;
    pt_config fresh;
    pt_certificate *certificate;
    bool wants_certificate, succeeded;
    pt_error error;
} pt_reloader;

/* Gives the server and its service their settings. */
void pt_reloader_init(pt_reloader *reloader);
/* Reads the configuration, token and certificate again. If a file is wrong, that is logged and
 * nothing changes. */
void pt_reload(pt_reloader *reloader);
/* Call when the loop has run dry. */
void pt_reloader_free(pt_reloader *reloader);
