/* Finds a daemon for a command: the one that was named, the default one, or a private one. */
#pragma once

#include "options.h"
#include "terminal.h"

typedef struct {
    const ctl_options *options;
    const char *model;       /* As typed, or NULL. */
    const char *film;        /* The first film that the work uploads, or NULL. */
    const char *environment; /* A local file that lights the model, or NULL. */
    /* Set before the work function is called: */
    photon_client *client;
    bool is_private;
    bool is_bound; /* The work sets this once it cannot start again on another daemon. */
} ctl_session;

typedef bool (*ctl_work_fn)(ctl_session *session, void *context, photon_error *error);

/* The work may run twice: again on a private daemon, if the default one cannot see its files. */
ctl_exit ctl_session_run(ctl_session *session, ctl_work_fn work, void *context);

/* Makes a name for a scene or a view that no other client uses. */
enum { CTL_NAME_BYTES = 48 };
bool ctl_random_name(char name[CTL_NAME_BYTES], pt_error *err);
