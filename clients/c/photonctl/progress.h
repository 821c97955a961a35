/* Shows events on standard error: as a bar on a terminal, and otherwise as lines of JSON. */
#pragma once

#include "photon.h"

typedef struct {
    bool as_bar;
    bool drawn;
} ctl_progress;

bool ctl_progress_has_terminal(void);

/* A photon_event_fn, whose context is a ctl_progress. */
void ctl_progress_show(void *context, const char *method, const photon_message *event);

/* Draws one of photon_upload's "upload" events. */
void ctl_progress_show_upload(ctl_progress *progress, const photon_message *event);

/* Wipes the bar, so that other text can follow. */
void ctl_progress_clear(ctl_progress *progress);
