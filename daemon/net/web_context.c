/* Starts and stops libwebsockets. The library does no listening, since it would not report a
 * failure to bind; it is given sockets that the server has accepted. */
#include "daemon/net/web.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* The library's first error message at the start, which is its only account of a failure. */
static char first_error[256];

static void note_error(int level, const char *line) {
    (void)level;
    if (!first_error[0])
        snprintf(first_error, sizeof first_error, "%.*s", (int)strcspn(line, "\n"), line);
}

/* If libwebsockets 4.1 runs out of memory while it takes on a connection, it may never close it,
 * and then never stops. So it takes one on only while there is a reserve to fall back on. */
static void *reserve;

bool pt_web_fill_reserve(void) {
    if (!reserve)
        reserve = malloc((size_t)4 * PT_MAX_HEADER_BYTES);
    return reserve != NULL;
}

static void spend_reserve(void) {
    free(reserve);
    reserve = NULL;
}

static void *reallocate(void *old, size_t size, const char *purpose) {
    (void)purpose;
    if (!size) {
        free(old);
        return NULL;
    }
    void *memory = realloc(old, size);
    if (memory || !reserve)
        return memory;
    spend_reserve();
    return realloc(old, size);
}

/* libwebsockets 4.1 looks for its libuv plug-in only in the folder that it was built for, and has
 * no option for another. This takes the place of its search, to look beside the library first, so
 * that the two can be carried to a machine together. */
int lws_plugins_init(struct lws_plugin **pplugin, const char *const *d, const char *_class,
                     const char *filter, each_plugin_cb_t each, void *each_user) {
    __typeof__(lws_plugins_init) *search = dlsym(RTLD_NEXT, "lws_plugins_init");
    Dl_info library;
    char path[PATH_MAX];
    if (!search || !dladdr(search, &library))
        return 1;
    snprintf(path, sizeof path, "%s", library.dli_fname);
    search(pplugin, (const char *const[]){dirname(path), NULL}, _class, filter, each, each_user);
    return *pplugin ? 0 : search(pplugin, d, _class, filter, each, each_user);
}

/* Takes the TLS context of a new virtual host, which comes as `user`, and passes on the rest. */
static int callback(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size) {
    if (reason != LWS_CALLBACK_OPENSSL_LOAD_EXTRA_SERVER_VERIFY_CERTS)
        return pt_web_callback(wsi, reason, user, in, size);
    pt_server *server = lws_context_user(lws_get_context(wsi));
    pt_certificate_serve(user, &server->certificate);
    return 0;
}

static struct lws_context_creation_info describe(pt_server *server, void **loops) {
    enum { SPARE_CONNECTIONS = 64, NEVER = 1 << 28 };
    static const struct lws_protocols protocols[] = {{.name = "photond",
                                                      .callback = callback,
                                                      .rx_buffer_size = PT_WEB_PORTION,
                                                      .tx_packet_size = PT_WEB_PORTION},
                                                     {0}};
    /* While reading is paused, the answer to a ping would not be seen. TCP's keepalive does the
     * job. */
    static const lws_retry_bo_t no_pings = {0};
    return (struct lws_context_creation_info){
        .options = LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS |
                   (server->web.certificate ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0),
        .foreign_loops = loops,
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = protocols,
        .user = server,
        .uid = -1,
        .gid = -1,
        .fd_limit_per_thread = (unsigned)server->max_connections + SPARE_CONNECTIONS,
        .pt_serv_buf_size = PT_WEB_PORTION,
        .max_http_header_data = PT_MAX_HEADER_BYTES,
        .timeout_secs = 30,
        .timeout_secs_ah_idle =
            NEVER, /* This timeout would also end a request that renders for minutes. */
        .retry_and_idle_policy = &no_pings,
        .alpn = "http/1.1",
        .ssl_cert_filepath = server->web.certificate,
        .ssl_private_key_filepath = server->web.key};
}

static bool create(pt_server *server, pt_error *err) {
    void *loops[] = {server->loop};
    struct lws_context_creation_info info = describe(server, loops);
    server->context = lws_create_context(&info);
    if (!server->context)
        return pt_fail(err, PT_E_IO,
                       "libwebsockets cannot start (%s); it needs libwebsockets-evlib_uv.so beside "
                       "it, from the package libwebsockets-evlib-uv",
                       first_error);
    server->web_capacity = server->max_connections;
    server->vhost = lws_create_vhost(server->context, &info);
    if (!server->vhost)
        return pt_fail(err, PT_E_IO, "libwebsockets cannot start: %s", first_error);
    return true;
}

bool pt_web_start(pt_server *server, pt_error *err) {
    if (server->context)
        return true;
    if (server->web.certificate) {
        server->certificate = pt_certificate_read(server->web.certificate, server->web.key, err);
        if (!server->certificate)
            return false;
    }
    lws_set_allocator(reallocate);
    lws_set_log_level(LLL_ERR, note_error);
    bool started = create(server, err);
    lws_set_log_level(0,
                      NULL); /* The library's later messages may quote a request, token and all. */
    return started;
}

void pt_web_stop(pt_server *server) {
    if (server->context)
        lws_context_destroy(server->context);
    spend_reserve();
}
