/* File descriptors that a client sends beside its bytes, on a Unix socket. */
#include "daemon/net/connection.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

/* libuv gives a descriptor up only into a stream, which is closed again at once. */
static bool take_next(pt_connection *c, int *descriptor) {
    uv_pipe_t *holder = malloc(sizeof *holder);
    if (!holder)
        return false;
    uv_pipe_init(c->server->loop, holder, 0);
    uv_os_fd_t held = -1;
    bool is_taken = uv_accept(&c->socket.stream, (uv_stream_t *)holder) == 0 &&
                    uv_fileno((uv_handle_t *)holder, &held) == 0;
    *descriptor = is_taken ? fcntl(held, F_DUPFD_CLOEXEC, 0) : -1;
    uv_close((uv_handle_t *)holder, free_handle);
    return is_taken;
}

void pt_connection_take_descriptors(pt_connection *c) {
    while (c->session.is_local && !c->broken && uv_pipe_pending_count(&c->socket.pipe) > 0) {
        if (c->session.descriptor >= 0)
            close(c->session.descriptor);
        c->session.descriptor = -1;
        c->broken = !take_next(c, &c->session.descriptor);
    }
}
