/* Daemons that share a state folder each take an index N, and with it STATE/views/N and
 * STATE/uploads/v1/N. STATE/views/N/owner.json records which daemon last had the index, so that the
 * daemon gets it again, and a lock on that file keeps the others out meanwhile. */
#pragma once

#include "protocol/json.h"

/* What tells a daemon from the others. Any part may change between two runs. */
typedef struct {
    cJSON *addresses; /* An array of those it listens on, without ports that the system chose. */
    char card[256];   /* The card that it was told to use; empty if none was named. */
    char host[256];
} pt_daemon_identity;

typedef struct {
    unsigned number;
    int lock; /* Closing this descriptor gives the index up. */
} pt_daemon_index;

/* Takes the free index that suits `identity` best, or a new one. Waits for the disk. */
bool pt_daemon_index_take(pt_daemon_index *index, const char *state,
                          const pt_daemon_identity *identity, pt_error *err);
