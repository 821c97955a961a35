#include "daemon/service/check.h"

#include "base/text.h"
#include "daemon/net/server.h"
#include "gpu/nvidia.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool check_certificate(const pt_config *config, pt_error *err) {
    if (!config->tls_certificate)
        return true;
    pt_certificate *certificate =
        pt_certificate_read(config->tls_certificate, config->tls_key, err);
    pt_certificate_free(certificate);
    return certificate != NULL;
}

/* Fails with errno set. */
static bool is_writable_folder(const char *path) {
    char inside[PATH_MAX + 2];
    snprintf(inside, sizeof inside, "%s/.", path);
    return access(inside, W_OK | X_OK) == 0;
}

/* A start makes the state folder, but not its parent. */
static bool check_state(const char *state, pt_error *err) {
    if (!state || is_writable_folder(state))
        return true;
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", state);
    return (errno == ENOENT && is_writable_folder(dirname(copy))) ||
           pt_fail(err, PT_E_IO, "state: cannot use or make the folder %s: %m", state);
}

/* Whether the address is a socket directly in a state folder that a start would make first. */
static bool is_in_new_state(const pt_address *address, const char *state) {
    if (!address->is_unix || !state || access(state, F_OK) == 0)
        return false;
    pt_address copy = *address;
    const char *folder = dirname(copy.path);
    return pt_starts_with(state, folder) &&
           !state[strlen(folder) + strspn(state + strlen(folder), "/")];
}

static bool are_one_socket(const pt_address *a, const pt_address *b) {
    if (a->is_unix || b->is_unix)
        return strcmp(a->path, b->path) == 0;
    return strtol(a->port, NULL, 10) != 0 && strcmp(a->port, b->port) == 0 &&
           strcmp(a->host, b->host) == 0;
}

static bool check_addresses(const pt_config *config, pt_error *err) {
    const pt_address *addresses = PT_ITEMS(config->addresses, const pt_address);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(config->addresses, pt_address); i++) {
        char text[PT_ADDRESS_TEXT];
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (are_one_socket(&addresses[earlier], &addresses[i]))
                return pt_fail(err, PT_E_INVALID_PARAMS, "cannot listen on %s: it is named twice",
                               pt_address_format(&addresses[i], text));
        if (!is_in_new_state(&addresses[i], config->state) &&
            !pt_server_check_address(&addresses[i], config->token[0] != '\0', err))
            return false;
    }
    return true;
}

static bool check_device(const char *device, pt_error *err) {
    const char *colon = strchr(device, ':');
    return !pt_starts_with(device, "cuda") ||
           pt_nvidia_check(colon ? (int)strtol(colon + 1, NULL, 10) : 0, err) ||
           pt_fail_in(err, "device %s", device);
}

bool pt_config_check(const pt_config *config, pt_error *err) {
    return check_certificate(config, err) && check_state(config->state, err) &&
           check_addresses(config, err) && check_device(config->device, err);
}
