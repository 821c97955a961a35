/* Reads the configuration, wires the parts together and runs the loop. */
#include "base/parallel.h"
#include "daemon/import/importer.h"
#include "daemon/import/sandbox.h"
#include "daemon/service/check.h"
#include "daemon/service/reload.h"
#include "daemon/service/trim.h"
#include "gpu/oidn/oidn.h"
#include "protocol/catalog.h"

#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_DEVICE_LOST = 3, LOST_DEVICE_SECONDS = 5 };

typedef struct {
    uv_loop_t loop;
    pt_device *device;
    pt_service service;
    pt_server server;
    pt_systemd systemd;
    pt_reloader reloader;
    pt_trimmer trimmer;
    pt_daemon_identity identity;
    uv_signal_t interrupt, terminate, hang_up, drain;
    bool is_started, has_given_up;
} daemon_state;

static void exit_as_lost(int signal_number) {
    (void)signal_number;
    _exit(EXIT_DEVICE_LOST);
}

/* Once a card is lost, any call to its driver may never return, so the exit gets a deadline. */
static bool give_up_if_lost(daemon_state *d) {
    if (!d->has_given_up && d->device && pt_device_is_lost(d->device)) {
        d->has_given_up = true;
        signal(SIGALRM, exit_as_lost);
        alarm(LOST_DEVICE_SECONDS);
        pt_log(PT_LOG_ERROR, "the device has failed; only a new process can use it");
    }
    return d->has_given_up;
}

static void stop(void *owner) {
    daemon_state *d = owner;
    give_up_if_lost(d);
    pt_systemd_notify_stopping(&d->systemd);
    pt_server_close(&d->server);
}

static void on_signal(uv_signal_t *handle, int number) {
    daemon_state *d = handle->data;
    bool drain = number == SIGUSR1;
    if (d->is_started && number == SIGHUP) {
        pt_reload(&d->reloader);
    } else if (d->is_started) {
        pt_log(PT_LOG_INFO, "%s on SIG%s", drain ? "draining" : "stopping", sigabbrev_np(number));
        pt_service_shut_down(&d->service, drain);
    }
}

/* The handle is never closed, so a signal cannot cut a clean exit short. */
static void catch_signal(daemon_state *d, uv_signal_t *handle, int number) {
    uv_signal_init(&d->loop, handle);
    handle->data = d;
    uv_signal_start(handle, on_signal, number);
    uv_unref((uv_handle_t *)handle);
}

static void tune_process(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A file size limit is then a write error like any other. */
    signal(SIGCHLD, SIG_DFL); /* If it is ignored, the importer's exit status is lost. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    pt_tune_malloc();
}

static void identify(daemon_state *d, const pt_config *config) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    d->identity.addresses = pt_server_fixed_addresses(&d->server);
    gethostname(d->identity.host, sizeof d->identity.host - 1);
    if (strcmp(config->device, "cpu") != 0 && (visible || strchr(config->device, ':')))
        snprintf(d->identity.card, sizeof d->identity.card, "%s%s%s", config->device,
                 visible ? " of " : "", visible ? visible : "");
}

/* The sockets come first: a client that connects while the device starts then only has to wait. */
static bool start(daemon_state *d, const pt_config *config, pt_error *err) {
    catch_signal(d, &d->hang_up, SIGHUP);
    catch_signal(d, &d->drain, SIGUSR1);
    if (!pt_systemd_hand_over_sockets(&d->systemd, &d->server, err))
        return false;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(config->addresses, pt_address); i++)
        if (!pt_server_listen(&d->server, &PT_ITEMS(config->addresses, pt_address)[i], err))
            return false;
    identify(d, config);
    d->service.uploads =
        pt_uploads_create(&d->loop, config->state, &d->identity, config->max_upload_bytes,
                          config->upload_quota_bytes, err);
    if (!d->service.uploads)
        return false;
    if (!(d->device = pt_device_open(config->device, err)))
        return pt_fail_in(err, "device %s", config->device);
    pt_device_set_budget(d->device, config->max_device_bytes);
    if (!pt_service_init(&d->service, &d->loop, d->device, config->state, &config->limits, err))
        return false;
    /* Until here they end the process at once, also one whose device never answers. */
    catch_signal(d, &d->interrupt, SIGINT);
    catch_signal(d, &d->terminate, SIGTERM);
    const pt_device_info *info = pt_device_describe(d->device);
    pt_log(PT_LOG_INFO, "version %s on %s (%s)", PT_VERSION, info->backend, info->name);
    if (info->fallback_warning[0])
        pt_log(PT_LOG_WARNING, "%s", info->fallback_warning);
    pt_oidn_load(d->device, config->oidn_library, config->oidn_search);
    pt_sandbox_warn_of_gaps();
    pt_server_log_addresses(&d->server);
    pt_systemd_start(&d->systemd, &d->server);
    pt_trimmer_start(&d->trimmer, &d->loop, &d->service);
    d->is_started = true;
    return true;
}

static int run(daemon_state *d, const pt_config *config) {
    pt_set_thread_count((unsigned)config->threads);
    tune_process();
    if (sodium_init() < 0 || uv_loop_init(&d->loop) != 0) {
        pt_log(PT_LOG_ERROR, "cannot start the event loop");
        return EXIT_FAILURE;
    }
    pt_server_init(&d->server, &d->loop);

    pt_error err;
    int status = start(d, config, &err) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (status != EXIT_SUCCESS) {
        pt_log(PT_LOG_ERROR, "%s", err.message);
        stop(d);
    }
    uv_run(&d->loop, UV_RUN_DEFAULT);
    pt_server_destroy(&d->server);
    if (d->device && !give_up_if_lost(d)) {
        pt_service_destroy(&d->service);
        uv_run(&d->loop, UV_RUN_DEFAULT);
    }
    pt_uploads_destroy(d->service.uploads);
    cJSON_Delete(d->identity.addresses);
    if (give_up_if_lost(d)) /* Threads that end call the driver too, and so does exit(). */
        exit_as_lost(0);
    pt_oidn_release_device_memory();
    pt_device_close(d->device);
    return status;
}

static int serve(pt_config *config, int argc, char **argv) {
    static daemon_state d;
    d.service = (pt_service){.stop = stop, .owner = &d};
    d.server = (pt_server){.service = &d.service};
    d.reloader = (pt_reloader){
        .argc = argc, .argv = argv, .running = config, .server = &d.server, .systemd = &d.systemd};
    pt_reloader_init(&d.reloader);
    pt_error err;
    bool prepared = pt_systemd_open(&d.systemd, &err) &&
                    pt_config_prepare(config, d.systemd.socket_count > 0, &err);
    if (!prepared)
        pt_log(PT_LOG_ERROR, "%s", err.message);
    int status = prepared ? run(&d, config) : EXIT_USAGE;
    pt_systemd_close(&d.systemd);
    pt_reloader_free(&d.reloader);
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
    pt_log_detect_journal();
    pt_error err;
    pt_config config = {0};
    bool loaded = pt_catalog_load(&err), printed = false;
    for (int i = 1; i < argc && loaded && !printed; i++)
        printed = print_if_asked(argv[i]);
    int status = EXIT_SUCCESS;
    if (!printed && loaded && pt_config_read(&config, argc, argv, &err) &&
        (!config.only_check || pt_config_check(&config, &err))) {
        status = config.only_check ? EXIT_SUCCESS : serve(&config, argc, argv);
    } else if (!printed) {
        pt_log(PT_LOG_ERROR, "%s", err.message);
        status = EXIT_USAGE;
    }
    pt_config_free(&config);
    pt_catalog_unload();
    return status;
}
