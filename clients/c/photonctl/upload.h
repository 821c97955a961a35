/* `photonctl upload`, and the uploading that `--upload` shares with it. */
#pragma once

#include "options.h"
#include "terminal.h"

/* Uploads the model, and sets `path` and `files` in the parameters of a scene.load. */
bool ctl_upload(photon_client *client, const ctl_options *options, const char *model, cJSON *load,
                photon_error *error);

/* Uploads the files that the request's patches or document name, and changes `params` to use the
 * uploads. Paths start at the folder of `model`, which may be NULL, and then as for a model. */
bool ctl_upload_patch(photon_client *client, const ctl_options *options, const char *model,
                      cJSON *params, photon_error *error);

/* Uploads one file as it is. The result has its `hash`. */
cJSON *ctl_upload_file(photon_client *client, const ctl_options *options, const char *path,
                       photon_error *error);

ctl_exit ctl_run_upload(const ctl_options *options);
