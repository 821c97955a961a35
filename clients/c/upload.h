/* Sends files in chunks, less what the daemon has already. */
#pragma once

#include "photon.h"

enum { PT_UPLOAD_HASH_TEXT = sizeof "blake2b:" + 64 };

typedef struct {
    photon_client *client;
    size_t chunk_bytes;
} pt_uploader;

/* Asks the daemon how large a chunk may be. Here and below, `error` must not be NULL. */
bool pt_uploader_init(pt_uploader *uploader, photon_client *client, photon_error *error);
/* Gives the file's hash. `name` stands for the file in "upload" events and in errors. */
bool pt_uploader_send(const pt_uploader *uploader, const char *path, const char *name,
                      char hash[PT_UPLOAD_HASH_TEXT], photon_error *error);
