/* Keeps web pages of other sites from using the daemon through their visitor's browser. */
#include "daemon/net/web.h"

#include <arpa/inet.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

const char *pt_header(struct lws *wsi, enum lws_token_indexes name, char value[PT_HEADER_VALUE]) {
    value[0] = '\0';
    return lws_hdr_copy(wsi, value, PT_HEADER_VALUE, name) < 0 ? "?" : value;
}

static bool is_listed(const char *const *list, size_t count, const char *text) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(list[i], text) == 0)
            return true;
    return false;
}

/* Against DNS rebinding: the owner of any other name could point it at this machine, and its pages
 * would then count as the same origin. */
static bool is_our_host(const pt_web_options *options, const char *host) {
    char name[PT_HEADER_VALUE], own[HOST_NAME_MAX + 1];
    unsigned char address[sizeof(struct in6_addr)];
    bool bracketed = host[0] == '[';
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host + bracketed, bracketed ? "]" : ":"),
             host + bracketed);
    return inet_pton(bracketed ? AF_INET6 : AF_INET, name, address) == 1 ||
           strcasecmp(name, "localhost") == 0 ||
           (gethostname(own, sizeof own) == 0 && strcasecmp(name, own) == 0) ||
           is_listed(options->hosts, options->host_count, name);
}

/* A daemon without TLS accepts an https origin too, since a proxy may have added TLS. A daemon with
 * TLS accepts only https. */
static bool is_our_origin(const pt_web_options *options, const char *origin, const char *host) {
    const char *scheme =
        options->certificate || origin[strcspn(origin, "s:")] == 's' ? "https://" : "http://";
    return *host && strncmp(origin, scheme, strlen(scheme)) == 0 &&
           strcasecmp(origin + strlen(scheme), host) == 0;
}

bool pt_guard_host_and_origin(pt_web_connection *w, pt_error *err) {
    const pt_web_options *options = &w->connection.server->web;
    char values[2][PT_HEADER_VALUE];
    const char *host = pt_header(w->wsi, WSI_TOKEN_HOST, values[0]);
    const char *origin = pt_header(w->wsi, WSI_TOKEN_ORIGIN, values[1]);
    if (*host && !is_our_host(options, host))
        return pt_fail(err, PT_E_FORBIDDEN,
                       "Host: \"%.200s\" is not this machine's name, nor in allowed_hosts", host);
    if (!*origin || is_our_origin(options, origin, host))
        return true;
    if (!is_listed(options->origins, options->origin_count, origin))
        return pt_fail(err, PT_E_FORBIDDEN,
                       "Origin: \"%.200s\" is another site, and not in allowed_origins", origin);
    if (!w->http.origin)
        w->http.origin = strdup(origin);
    return true;
}

/* An image or a link on another site makes a request with no Origin, so Sec-Fetch-Site decides. */
static bool check_site(const pt_web_connection *w, pt_error *err) {
    static const char name[] = "sec-fetch-site:";
    char site[32] = "", agent[PT_HEADER_VALUE];
    if (lws_hdr_total_length(w->wsi, WSI_TOKEN_ORIGIN) > 0)
        return true;
    if (lws_hdr_custom_length(w->wsi, name, sizeof name - 1) >= 0) {
        lws_hdr_custom_copy(w->wsi, site, sizeof site, name, sizeof name - 1);
        if (strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0)
            return pt_fail(err, PT_E_FORBIDDEN, "Sec-Fetch-Site: another site made this request");
        return true;
    }
    /* Browsers leave that header out for names such as 0.0.0.0, which reach loopback all the same.
     * So a browser without it is refused, unless a token guards the daemon. Every browser's
     * User-Agent has "Gecko" in it. */
    bool is_browser = strstr(pt_header(w->wsi, WSI_TOKEN_HTTP_USER_AGENT, agent), "Gecko") != NULL;
    if (is_browser && !w->connection.server->token)
        return pt_fail(err, PT_E_FORBIDDEN,
                       "the browser does not say which site made this request; use localhost");
    return true;
}

bool pt_guard_site_and_token(pt_web_connection *w, pt_error *err) {
    static const char scheme[] = "Bearer ";
    char value[PT_HEADER_VALUE];
    const char *given = pt_header(w->wsi, WSI_TOKEN_HTTP_AUTHORIZATION, value);
    if (!check_site(w, err))
        return false;
    if (strncasecmp(given, scheme, strlen(scheme)) != 0)
        return true;
    given += strlen(scheme);
    return pt_session_authenticate(&w->connection.session, given + strspn(given, " "), err);
}
