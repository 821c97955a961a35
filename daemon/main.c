/* Reads the configuration, wires the parts together and runs the loop. */
#include "base/parallel.h"
#include "daemon/config.h"
#include "daemon/net/server.h"
#include "daemon/render/oidn.h"
#include "protocol/catalog.h"

#include <malloc.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { EXIT_USAGE = 2, EXIT_DEVICE_LOST = 3 };

typedef struct {
    uv_loop_t loop;
    pt_device *device;
    pt_service service;
    pt_server server;
    uv_signal_t signals[2];
} daemon_state;

static void stop(void *owner) {
    pt_server_close(&((daemon_state *)owner)->server);
}

static void on_signal(uv_signal_t *handle, int number) {
    pt_log(PT_LOG_INFO, "stopping on SIG%s", sigabbrev_np(number));
    pt_service_shut_down(handle->data, false);
}

static void tune_process(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A file size limit is then a write error like any other. */
    signal(SIGCHLD, SIG_DFL); /* If it is ignored, the importer's exit status is lost. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* Each frame takes a few blocks of some megabytes. Mapping them afresh costs more than
     * encoding. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

/* The sockets come first: a client that connects while the device starts then only has to wait. */
static bool start(daemon_state *d, const pt_config *config, pt_error *err) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(config->addresses, pt_address); i++)
        if (!pt_server_listen(&d->server, &PT_ITEMS(config->addresses, pt_address)[i], err))
            return false;
    d->service.uploads = pt_uploads_create(&d->loop, config->state, config->max_upload_bytes,
                                           config->upload_quota_bytes, err);
    if (!d->service.uploads)
        return false;
    if (!(d->device = pt_device_open(config->device, err)))
        return pt_fail_in(err, "device %s", config->device);
    pt_device_set_budget(d->device, config->max_device_bytes);
    if (!pt_service_init(&d->service, &d->loop, d->device, &config->limits, err))
        return false;
    /* These are never closed, so a signal cannot cut a clean exit short. */
    for (size_t i = 0; i < PT_COUNT(d->signals); i++) {
        uv_signal_init(&d->loop, &d->signals[i]);
        d->signals[i].data = &d->service;
        uv_signal_start(&d->signals[i], on_signal, i ? SIGTERM : SIGINT);
        uv_unref((uv_handle_t *)&d->signals[i]);
    }
    const pt_device_info *info = pt_device_describe(d->device);
    pt_log(PT_LOG_INFO, "version %s on %s (%s)%s%s", PT_VERSION, info->backend, info->name,
           info->why_not_cuda[0] ? ", since " : "", info->why_not_cuda);
    pt_server_log_addresses(&d->server);
    return true;
}

static pt_web_options web_options(const pt_config *config) {
    return (pt_web_options){.certificate = config->tls_certificate,
                            .key = config->tls_key,
                            .hosts = PT_ITEMS(config->allowed_hosts, const char *),
                            .host_count = PT_ITEM_COUNT(config->allowed_hosts, const char *),
                            .origins = PT_ITEMS(config->allowed_origins, const char *),
                            .origin_count = PT_ITEM_COUNT(config->allowed_origins, const char *)};
}

static int serve(const pt_config *config) {
    pt_log_set_level(config->log_level);
    pt_set_thread_count((unsigned)config->threads);
    if (config->oidn_library)
        pt_oidn_set_library(config->oidn_library);
    tune_process();
    static daemon_state d;
    if (sodium_init() < 0 || uv_loop_init(&d.loop) != 0) {
        pt_log(PT_LOG_ERROR, "cannot start the event loop");
        return EXIT_FAILURE;
    }
    cJSON *limits = pt_config_limits(config);
    d.service = (pt_service){.limits = limits,
                             .state = config->state,
                             .checkpoint_seconds = (double)config->checkpoint_seconds,
                             .stop = stop,
                             .owner = &d};
    d.server = (pt_server){.service = &d.service,
                           .token = config->token[0] ? config->token : NULL,
                           .max_request_bytes = config->max_request_bytes,
                           .max_connections = config->max_connections,
                           .web = web_options(config)};
    pt_server_init(&d.server, &d.loop);

    pt_error err;
    int status = start(&d, config, &err) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (status != EXIT_SUCCESS) {
        pt_log(PT_LOG_ERROR, "%s", err.message);
        stop(&d);
    }
    uv_run(&d.loop, UV_RUN_DEFAULT);
    pt_server_destroy(&d.server);
    if (d.device) {
        pt_service_destroy(&d.service);
        uv_run(&d.loop, UV_RUN_DEFAULT);
        if (pt_device_is_lost(d.device)) {
            pt_log(PT_LOG_ERROR, "the device has failed; only a new process can use it");
            status = EXIT_DEVICE_LOST;
        }
    }

    pt_uploads_destroy(d.service.uploads);
    pt_device_close(d.device);
    cJSON_Delete(limits);
    return status;
}

static bool print_if_asked(const char *flag) {
    pt_buffer page = {0};
    if (strcmp(flag, "--help") == 0 || strcmp(flag, "-h") == 0)
        pt_config_print_usage();
    else if (strcmp(flag, "--version") == 0)
        pt_buffer_puts(&page, "photond " PT_VERSION "\n");
    else if (strcmp(flag, "--reference") == 0)
        pt_catalog_print_reference(&page);
    else
        return false;
    fputs(pt_buffer_text(&page), stdout);
    pt_buffer_free(&page);
    return true;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], PT_IMPORT_ARGUMENT) == 0)
        return pt_import_child();
    pt_error err;
    pt_config config = {0};
    bool loaded = pt_catalog_load(&err), printed = false;
    for (int i = 1; i < argc && loaded && !printed; i++)
        printed = print_if_asked(argv[i]);
    int status = EXIT_SUCCESS;
    if (!printed && loaded && pt_config_read(&config, argc, argv, &err)) {
        status = serve(&config);
    } else if (!printed) {
        pt_log(PT_LOG_ERROR, "%s", err.message);
        status = EXIT_USAGE;
    }
    pt_config_free(&config);
    pt_catalog_unload();
    return status;
}
