/* The daemon's options. Each is a flag and a key of the configuration file. */
#pragma once

#include "base/log.h"
#include "daemon/registry/registry.h"
#include "protocol/address.h"

enum { PT_MOST_OPTIONS = 64 };

/* Starts zeroed. */
typedef struct {
    pt_buffer addresses;                      /* pt_address */
    pt_buffer roots;                          /* const char * */
    pt_buffer allowed_hosts, allowed_origins; /* const char * */
    const char *device, *state, *token_file, *tls_certificate, *tls_key, *oidn_library;
    char token[PT_MAX_TOKEN + 1]; /* Empty for none. */
    pt_log_level log_level;
    double checkpoint_seconds;
    uint64_t request_quota_bytes, stall_seconds, stranger_seconds, max_device_bytes;
    uint64_t threads, max_request_bytes, max_connections, max_upload_bytes, upload_quota_bytes;
    pt_registry_limits limits;
    bool oidn_search, only_check;
    const char *as_given[PT_MOST_OPTIONS]; /* Each option's values as text, one a line. */
    pt_arena arena;
} pt_config;

/* Applies the defaults, then $PHOTOND_DEVICE, then the file that --config names, then the other
 * flags. Changes nothing on disk. One thread at a time, since inih has global settings. Free
 * `config` after a failure too. */
bool pt_config_read(pt_config *config, int argc, char **argv, pt_error *err);
/* Keeps the importer from the token, the TLS key and the saved work that `source` names. Earlier
 * paths stay private, and the earlier list stays valid for the imports under way. */
bool pt_config_add_private_paths(pt_config *config, const pt_config *source, pt_error *err);
/* Makes the state folder, and adds the default address if there would be no other. */
bool pt_config_prepare(pt_config *config, bool has_other_sockets, pt_error *err);
/* Copies the numbers that may change while the daemon runs, and lists in `need_restart` the keys
 * that differ and need a restart. The caller takes the token and the lists from `fresh` itself. */
void pt_config_update(pt_config *running, const pt_config *fresh, pt_buffer *need_restart);
void pt_config_free(pt_config *config);

void pt_config_print_usage(void);
/* The limits in force, by key. */
cJSON *pt_config_limits(const pt_config *config);
