/* A back end that keeps nothing, to learn how much memory a scene would take. */
#include "gpu/backend.h"

#include "base/memory.h"

#include <stdlib.h>

static void close_counter(pt_backend *backend) {
    free(backend);
}

/* Any address will do, since the host never follows a device's pointers. */
static void *allocate(pt_backend *backend, size_t bytes, const void *contents, pt_error *err) {
    (void)bytes;
    (void)contents;
    (void)err;
    return backend;
}

static void release(pt_backend *backend, void *memory) {
    (void)backend;
    (void)memory;
}

static bool create_texture(pt_backend *backend, const pt_texture_data *data,
                           pt_backend_texture *texture, pt_error *err) {
    (void)data;
    (void)err;
    texture->handle = (uintptr_t)backend;
    return true;
}

static void destroy_texture(pt_backend *backend, const pt_backend_texture *texture) {
    (void)backend;
    (void)texture;
}

pt_backend *pt_counting_open(pt_error *err) {
    static const pt_backend_calls calls = {.close = close_counter,
                                           .allocate = allocate,
                                           .release = release,
                                           .create_texture = create_texture,
                                           .destroy_texture = destroy_texture};
    pt_backend *backend = pt_alloc(1, sizeof *backend, err);
    if (backend)
        *backend = (pt_backend){.calls = &calls,
                                .info = {.backend = "counting", .memory_bytes = INT64_MAX}};
    return backend;
}
