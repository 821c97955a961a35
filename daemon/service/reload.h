/* Puts the configuration into force, at the start and again when asked. Loop thread only. */
#pragma once

#include "daemon/service/config.h"
#include "daemon/service/systemd.h"

/* Set the first five fields, and zero the rest. */
typedef struct {
    int argc;
    char **argv;
    pt_config *running; /* As at the start, but for the token and the numbers that were reloaded. */
    pt_server *server;
    const pt_manager *manager;

    cJSON *limits;
    pt_config latest; /* Holds the texts of the last reload. */
    bool is_reading, is_wanted_again;
    /* A worker's, while it is reading: */
    pt_task task;
    pt_config fresh;
    pt_certificate *certificate;
    bool wants_certificate, is_good;
    pt_error error;
} pt_reloader;

/* Gives the server and its service their settings. */
void pt_reloader_init(pt_reloader *reloader);
/* Reads the flags' files again. If one is wrong, that is logged and nothing changes. */
void pt_reload(pt_reloader *reloader);
/* Call when the loop has run dry. */
void pt_reloader_free(pt_reloader *reloader);
