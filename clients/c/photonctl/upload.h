/* `photonctl upload`, and the uploading that `render --upload` shares with it. */
#pragma once

#include "options.h"
#include "terminal.h"

/* Uploads the model, and sets `path` and `files` in the parameters of a scene.load. */
bool ctl_upload(photon_client *client, const ctl_options *options, const char *model, cJSON *load,
                photon_error *error);

/* Uploads one file as it is. The result has its `hash`. */
cJSON *ctl_upload_file(photon_client *client, const ctl_options *options, const char *path,
                       photon_error *error);

ctl_exit ctl_run_upload(const ctl_options *options);
