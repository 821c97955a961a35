/* Connects a socket, and reads lines and runs of bytes from it. */
#include "clients/c/transport.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Returns the socket, or -1. */
static int connect_to(const struct sockaddr *name, socklen_t size, pt_error *err) {
    int fd = socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int result = -1;
    /* On Linux, calling connect again takes up the interrupted attempt. */
    if (fd >= 0)
        result = (int)TEMP_FAILURE_RETRY(connect(fd, name, size));
    if (result == 0 || errno == EISCONN)
        return fd;
    pt_error_set(err, PT_E_IO, "%m");
    if (fd >= 0)
        close(fd);
    return -1;
}

static int connect_unix(const pt_address *address, pt_error *err) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    memcpy(name.sun_path, address->path, sizeof name.sun_path);
    return connect_to((const struct sockaddr *)&name, sizeof name, err);
}

static void tune_tcp(int fd) {
    static const struct {
        int level, name, value;
    } options[] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},
        /* A long render sends nothing, so only keepalive probes can detect a host that has gone. */
        {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, 60},
        {IPPROTO_TCP, TCP_KEEPINTVL, 10},
    };
    for (size_t i = 0; i < PT_COUNT(options); i++)
        setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
}

static int connect_tcp(const pt_address *address, pt_error *err) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found = NULL;
    int status = getaddrinfo(address->host, address->port, &hints, &found);
    if (status != 0) {
        pt_error_set(err, PT_E_IO, "%s", gai_strerror(status));
        return -1;
    }
    int fd = -1;
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
        fd = connect_to(each->ai_addr, each->ai_addrlen, err);
    freeaddrinfo(found);
    if (fd >= 0)
        tune_tcp(fd);
    return fd;
}

bool pt_transport_open(pt_transport *transport, const pt_address *address, pt_error *err) {
    char text[PT_ADDRESS_TEXT];
    *transport = (pt_transport){.socket = address->is_unix ? connect_unix(address, err)
                                                           : connect_tcp(address, err)};
    return transport->socket >= 0 ||
           pt_fail_in(err, "cannot reach photond at %s", pt_address_format(address, text));
}

void pt_transport_close(pt_transport *transport) {
    if (transport->socket >= 0)
        close(transport->socket);
    transport->socket = -1;
    pt_buffer_free(&transport->input);
}

bool pt_transport_send(pt_transport *transport, const void *data, size_t size, pt_error *err) {
    for (size_t sent = 0; sent < size;) {
        ssize_t count =
            send(transport->socket, (const char *)data + sent, size - sent, MSG_NOSIGNAL);
        if (count >= 0)
            sent += (size_t)count;
        else if (errno == EPIPE || errno == ECONNRESET)
            break; /* The daemon may have said why before it closed. The next read tells. */
        else if (errno != EINTR)
            return pt_fail(err, PT_E_IO, "cannot write to photond: %m");
    }
    return true;
}

bool pt_transport_wait(const pt_transport *transport, double seconds) {
    struct pollfd watched = {.fd = transport->socket, .events = POLLIN};
    double deadline = pt_now() + seconds;
    while (!transport->input.size) {
        double left = deadline - pt_now();
        int milliseconds = seconds < 0 ? -1 : left > 0 ? (int)PT_MIN(1e3 * left + 1, 1e9) : 0;
        int count = poll(&watched, 1, milliseconds);
        if (count > 0 || (count < 0 && errno != EINTR))
            break;
        if (!count && !milliseconds)
            return false;
    }
    return true;
}

/* Appends at least one byte. Memory grows with the bytes that arrive, not with a size that the peer
 * claims. */
static bool receive(int fd, size_t most, pt_buffer *out, pt_error *err) {
    size_t before = out->size, wanted = PT_MIN(most, (size_t)1 << 18);
    void *room = pt_buffer_extend(out, wanted);
    if (!room)
        return pt_buffer_check(out, err);
    ssize_t count = TEMP_FAILURE_RETRY(recv(fd, room, wanted, 0));
    pt_buffer_truncate(out, before + (size_t)PT_MAX(count, 0));
    if (count < 0)
        return pt_fail(err, PT_E_IO, "cannot read from photond: %m");
    return count > 0 || pt_fail(err, PT_E_IO, "photond closed the connection");
}

static bool take_input(pt_transport *transport, size_t size, pt_buffer *out, pt_error *err) {
    pt_buffer_append(out, transport->input.data, size);
    pt_buffer_consume(&transport->input, size);
    return pt_buffer_check(out, err);
}

bool pt_transport_read_line(pt_transport *transport, pt_buffer *out, pt_error *err) {
    pt_buffer *input = &transport->input;
    for (size_t searched = 0;;) {
        const char *text = pt_buffer_text(input);
        const char *end = memchr(text + searched, '\n', input->size - searched);
        if (end)
            return take_input(transport, (size_t)(end - text) + 1, out, err);
        searched = input->size;
        if (!receive(transport->socket, SIZE_MAX, input, err))
            return false;
    }
}

bool pt_transport_read_bytes(pt_transport *transport, size_t size, pt_buffer *out, pt_error *err) {
    size_t end = out->size + size;
    bool good = take_input(transport, PT_MIN(size, transport->input.size), out, err);
    while (good && out->size < end)
        good = receive(transport->socket, end - out->size, out, err);
    return good;
}
