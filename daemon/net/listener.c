/* The server's listening sockets: binding or inheriting them, and refusing any that would let other
 * users or machines in without a token. */
#include "daemon/net/server.h"

#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

typedef struct {
    pt_list link;
    pt_socket socket;
    pt_server *server;
    pt_address address;
    bool has_random_port; /* The address asked for port 0. */
} listener;

static void on_connection(uv_stream_t *stream, int status) {
    const listener *l = PT_OWNER(stream, listener, socket);
    if (status < 0)
        pt_log(PT_LOG_WARNING, "cannot accept a connection: %s", uv_strerror(status));
    else if (l->address.is_http)
        pt_web_accept(l->server, stream);
    else
        pt_lines_accept(l->server, stream);
}

static listener *add_listener(pt_server *server, const pt_address *address, pt_error *err) {
    listener *l = pt_alloc(1, sizeof *l, err);
    if (!l)
        return NULL;
    *l = (listener){.server = server,
                    .address = *address,
                    .has_random_port = address->port[0] && strtol(address->port, NULL, 10) == 0};
    if (address->is_unix)
        uv_pipe_init(server->loop, &l->socket.pipe, 0);
    else
        uv_tcp_init(server->loop, &l->socket.tcp);
    pt_list_append(&server->listeners, &l->link);
    return l;
}

static bool start_listening(listener *l, int bind_status, pt_error *err) {
    int status = bind_status ? bind_status : uv_listen(&l->socket.stream, SOMAXCONN, on_connection);
    if (status != 0)
        return pt_fail(err, PT_E_IO, "%s", uv_strerror(status));
    return true;
}

/* A socket that a dead daemon left is removed. Anything else at the path is left alone. */
static bool clear_path(const char *path, pt_error *err) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return pt_fail(err, PT_E_IO, "the path exists and is not a socket");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, path, strlen(path));
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool dead = connect(probe, (const struct sockaddr *)&address, sizeof address) != 0 &&
                errno == ECONNREFUSED;
    close(probe);
    if (!dead)
        return pt_fail(err, PT_E_IO, "another daemon is already listening there");
    if (unlink(path) != 0)
        return pt_fail(err, PT_E_IO, "cannot remove the old socket: %m");
    return true;
}

/* Two daemons that start together must not remove each other's sockets. The wait is bounded, as
 * anyone can lock a shared folder. */
static void lock_folder(int folder) {
    for (int tries = 0; tries < 200; tries++) {
        if (flock(folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return;
        usleep(5000);
    }
}

static bool bind_unix(pt_server *server, const pt_address *address, pt_error *err) {
    if (!clear_path(address->path, err))
        return false;
    listener *l = add_listener(server, address, err);
    if (!l)
        return false;
    mode_t mask = umask(0117); /* So the socket has the mode 0660 from the start. */
    int status = uv_pipe_bind(&l->socket.pipe, address->path);
    umask(mask);
    return start_listening(l, status, err);
}

static bool listen_unix(pt_server *server, const pt_address *address, pt_error *err) {
    pt_address copy = *address;
    const char *folder_path = dirname(copy.path);
    int folder = open(folder_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 && errno != EACCES)
        return pt_fail(err, PT_E_IO, "cannot use the folder %s: %m", folder_path);
    if (folder >= 0)
        lock_folder(folder);
    bool listening = bind_unix(server, address, err);
    if (folder >= 0)
        close(folder);
    return listening;
}

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
               IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

static bool check_guarded(bool has_token, const struct sockaddr *address, pt_error *err) {
    if (!has_token && !is_loopback(address))
        return pt_fail(err, PT_E_FORBIDDEN,
                       "other machines could reach it, so it needs a token: give --token-file");
    return true;
}

/* For the log, where port 0 must become the port that the system chose. */
static void note_bound_address(listener *l) {
    struct sockaddr_storage bound;
    int size = sizeof bound;
    if (uv_tcp_getsockname(&l->socket.tcp, (struct sockaddr *)&bound, &size) == 0)
        getnameinfo((struct sockaddr *)&bound, (socklen_t)size, l->address.host,
                    sizeof l->address.host, l->address.port, sizeof l->address.port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
}

static bool start_tcp(listener *l, int bind_status, pt_error *err) {
    if (!start_listening(l, bind_status, err))
        return false;
    note_bound_address(l);
    return !l->address.is_http || pt_web_start(l->server, err);
}

static bool bind_tcp(pt_server *server, const pt_address *address, const struct sockaddr *resolved,
                     pt_error *err) {
    if (!check_guarded(server->token != NULL, resolved, err))
        return false;
    listener *l = add_listener(server, address, err);
    if (!l)
        return false;
    return start_tcp(l, uv_tcp_bind(&l->socket.tcp, resolved, 0), err);
}

static bool resolve(const pt_address *address, struct sockaddr_storage *resolved, pt_error *err) {
    struct addrinfo *found = NULL;
    int status = getaddrinfo(
        address->host, address->port,
        &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &found);
    if (status != 0)
        return pt_fail(err, PT_E_IO, "%s", gai_strerror(status));
    /* A name with several addresses gets its first IPv4 one, which every client can reach. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    *resolved = (struct sockaddr_storage){0};
    memcpy(resolved, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

static bool listen_tcp(pt_server *server, const pt_address *address, pt_error *err) {
    struct sockaddr_storage resolved;
    return resolve(address, &resolved, err) &&
           bind_tcp(server, address, (const struct sockaddr *)&resolved, err);
}

/* The socket is bound but never listens, so no client can reach it. */
static bool check_tcp(const pt_address *address, bool has_token, pt_error *err) {
    struct sockaddr_storage resolved;
    const struct sockaddr *any = (const struct sockaddr *)&resolved;
    if (!resolve(address, &resolved, err) || !check_guarded(has_token, any, err))
        return false;
    int probe = socket(any->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return pt_fail(err, PT_E_IO, "%m");
    bool can_bind = bind(probe, any, sizeof resolved) == 0 || errno == EADDRINUSE ||
                    pt_fail(err, PT_E_IO, "%m");
    close(probe);
    return can_bind;
}

static bool check_unix(const pt_address *address, pt_error *err) {
    struct stat status;
    if (lstat(address->path, &status) == 0 && !S_ISSOCK(status.st_mode))
        return pt_fail(err, PT_E_IO, "the path exists and is not a socket");
    pt_address copy = *address;
    char inside[sizeof copy.path + 2]; /* Ending in "/.", it must name a folder. */
    const char *folder = dirname(copy.path);
    snprintf(inside, sizeof inside, "%s/.", folder);
    return access(inside, W_OK | X_OK) == 0 ||
           pt_fail(err, PT_E_IO, "cannot use the folder %s: %m", folder);
}

bool pt_server_check_address(const pt_address *address, bool has_token, pt_error *err) {
    if (address->is_unix ? check_unix(address, err) : check_tcp(address, has_token, err))
        return true;
    char text[PT_ADDRESS_TEXT];
    return pt_fail_in(err, "cannot listen on %s", pt_address_format(address, text));
}

bool pt_server_listen(pt_server *server, const pt_address *address, pt_error *err) {
    if (address->is_unix ? listen_unix(server, address, err) : listen_tcp(server, address, err))
        return true;
    char text[PT_ADDRESS_TEXT];
    return pt_fail_in(err, "cannot listen on %s", pt_address_format(address, text));
}

static bool inherit_unix(pt_server *server, int descriptor, const struct sockaddr_un *bound,
                         pt_error *err) {
    pt_address address = {.is_unix = true};
    bool is_abstract = !bound->sun_path[0];
    memcpy(address.path, bound->sun_path, sizeof address.path - 1);
    if (is_abstract)
        return pt_fail(err, PT_E_FORBIDDEN,
                       "an abstract socket has no mode to keep other users out; give it a path");
    listener *l = add_listener(server, &address, err);
    if (!l)
        return false;
    return start_listening(l, uv_pipe_open(&l->socket.pipe, descriptor), err);
}

bool pt_server_inherit(pt_server *server, int descriptor, bool is_http, pt_error *err) {
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_storage room;
    } bound = {.room = {0}};
    if (sd_is_socket(descriptor, AF_UNSPEC, SOCK_STREAM, true) <= 0 ||
        getsockname(descriptor, &bound.any, &(socklen_t){sizeof bound}) != 0)
        return pt_fail(err, PT_E_IO,
                       "it must be a listening stream socket: ListenStream, with Accept=no");
    if (bound.any.sa_family == AF_UNIX && !is_http)
        return inherit_unix(server, descriptor, &bound.local, err);
    if (bound.any.sa_family != AF_INET && bound.any.sa_family != AF_INET6)
        return pt_fail(err, PT_E_IO, "it must be a %sTCP socket", is_http ? "" : "Unix or ");
    if (!check_guarded(server->token != NULL, &bound.any, err))
        return false;
    listener *l = add_listener(server, &(pt_address){.is_http = is_http}, err);
    if (!l)
        return false;
    return start_tcp(l, uv_tcp_open(&l->socket.tcp, descriptor), err);
}

void pt_server_log_addresses(const pt_server *server) {
    char text[PT_ADDRESS_TEXT];
    PT_LIST_EACH (link, &server->listeners) {
        const pt_address *address = &((const listener *)link)->address;
        pt_address_format(address, text);
        if (address->is_http)
            pt_log(PT_LOG_INFO, "the viewer is at http%s://%s/", server->web.certificate ? "s" : "",
                   text + strlen("http:"));
        pt_log(PT_LOG_INFO, "listening on %s", text);
    }
}

cJSON *pt_server_fixed_addresses(const pt_server *server) {
    cJSON *list = cJSON_CreateArray();
    PT_LIST_EACH (link, &server->listeners) {
        const listener *l = (const listener *)link;
        char text[sizeof "unix:" + PATH_MAX] = "unix:";
        if (!l->address.is_unix || !realpath(l->address.path, text + strlen(text)))
            pt_address_format(&l->address, text);
        if (!l->has_random_port)
            pt_json_push(list, cJSON_CreateString(text));
    }
    return list;
}

static void free_listener(uv_handle_t *handle) {
    free(PT_OWNER(handle, listener, socket));
}

void pt_listeners_retry_accept(pt_server *server) {
    PT_LIST_EACH (link, &server->listeners)
        on_connection(&((listener *)link)->socket.stream, 0);
}

void pt_listeners_close(pt_server *server) {
    while (!pt_list_empty(&server->listeners))
        uv_close(&((listener *)pt_list_shift(&server->listeners))->socket.handle, free_listener);
}
