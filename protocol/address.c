/* Parsing and formatting addresses, the default socket, and the token file. */
#include "protocol/address.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool set_path(pt_address *address, const char *folder, const char *name, pt_error *err) {
    *address = (pt_address){.is_unix = true};
    int length = snprintf(address->path, sizeof address->path, "%s%s", folder, name);
    return (length > 0 && (size_t)length < sizeof address->path) ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "the socket path \"%.200s%s\" must have 1 to %zu bytes", folder, name,
                   sizeof address->path - 1);
}

bool pt_address_parse(const char *text, pt_address *address, pt_error *err) {
    if (pt_starts_with(text, "unix:"))
        return set_path(address, text + strlen("unix:"), "", err);
    bool is_http = pt_starts_with(text, "http:");
    const char *host = is_http || pt_starts_with(text, "tcp:") ? strchr(text, ':') + 1 : "";
    const char *colon = strrchr(host, ':');
    size_t length = colon ? (size_t)(colon - host) : 0;
    if (length >= 2 && host[0] == '[' && host[length - 1] == ']') {
        host++;
        length -= 2;
    }
    if (!length || length >= sizeof address->host || host[0] == '/')
        return pt_fail(err, PT_E_INVALID_PARAMS, "\"%s\" is not unix:PATH or %s:HOST:PORT", text,
                       is_http ? "http" : "tcp");
    size_t digits = strspn(colon + 1, "0123456789");
    if (digits < 1 || digits > 5 || colon[1 + digits] || strtol(colon + 1, NULL, 10) > 65535)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "\"%s\": the port must be a number from 0 to 65535", text);
    *address = (pt_address){.is_http = is_http};
    memcpy(address->host, host, length);
    memcpy(address->port, colon + 1, digits);
    return true;
}

const char *pt_address_format(const pt_address *address, char text[PT_ADDRESS_TEXT]) {
    if (address->is_unix)
        snprintf(text, PT_ADDRESS_TEXT, "unix:%s", address->path);
    else
        snprintf(text, PT_ADDRESS_TEXT, strchr(address->host, ':') ? "%s:[%s]:%s" : "%s:%s:%s",
                 address->is_http ? "http" : "tcp", address->host, address->port);
    return text;
}

bool pt_address_default(pt_address *address, bool create, pt_error *err) {
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    if (runtime && runtime[0] == '/')
        return set_path(address, runtime, "/photond.sock", err);
    char folder[64];
    snprintf(folder, sizeof folder, "/tmp/photond-%u", (unsigned)geteuid());
    if (create && mkdir(folder, 0700) != 0 && errno != EEXIST)
        return pt_fail(err, PT_E_IO, "cannot make %s: %m", folder);
    struct stat status;
    if (lstat(folder, &status) == 0 &&
        (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 022)))
        return pt_fail(err, PT_E_FORBIDDEN, "%s is not a folder that only this user can write to",
                       folder);
    return set_path(address, folder, "/photond.sock", err);
}

bool pt_read_token(const char *path, char token[PT_MAX_TOKEN + 1], pt_error *err) {
    char line[PT_MAX_TOKEN + 8] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return pt_fail(err, PT_E_IO, "cannot read the token file %s: %m", path);
    if (!fgets(line, sizeof line, file))
        line[0] = '\0';
    fclose(file);
    const char *start = line + pt_bom_length(line, strlen(line));
    start += strspn(start, " \t");
    size_t length = strlen(start);
    while (length && isspace((unsigned char)start[length - 1]))
        length--;
    if (!length || length > PT_MAX_TOKEN)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "the first line of %s must be a token of 1 to %d bytes", path, PT_MAX_TOKEN);
    memcpy(token, start, length);
    token[length] = '\0';
    return true;
}
