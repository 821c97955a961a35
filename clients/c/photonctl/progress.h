/* Shows progress events: on standard error as a bar or as lines of JSON, and to a scheduler. */
#pragma once

#include "photon.h"

typedef struct {
    bool as_bar, as_json;
    bool drawn;
} ctl_progress;

/* Whether a bar can be drawn: standard error is a terminal, and there is no --report. */
bool ctl_progress_has_terminal(void);

void ctl_progress_show(ctl_progress *progress, const photon_message *event);

/* Draws one of photon_upload's "upload" events. */
void ctl_progress_show_upload(ctl_progress *progress, const photon_message *event);

/* Wipes the bar, so that other text can follow. */
void ctl_progress_clear(ctl_progress *progress);
