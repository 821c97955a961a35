/* Reloading: a worker reads the files, and the loop thread then applies all of them or none. */
#include "daemon/service/reload.h"

static void apply_allow_lists(pt_web_options *web, const pt_config *config) {
    web->hosts = PT_ITEMS(config->allowed_hosts, const char *);
    web->host_count = PT_ITEM_COUNT(config->allowed_hosts, const char *);
    web->origins = PT_ITEMS(config->allowed_origins, const char *);
    web->origin_count = PT_ITEM_COUNT(config->allowed_origins, const char *);
}

/* The registry's limits and the sessions' token need no copy, since they point into `running`. */
static void apply_running_config(pt_reloader *r) {
    const pt_config *config = r->running;
    pt_server *server = r->server;
    server->token = config->token[0] ? config->token : NULL;
    server->max_request_bytes = config->max_request_bytes;
    server->request_quota_bytes = config->request_quota_bytes;
    server->max_connections = config->max_connections;
    server->service->checkpoint_seconds = config->checkpoint_seconds;
    server->stranger_seconds = (double)config->stranger_seconds;
    server->stall.seconds = (double)config->stall_seconds;
    cJSON_Delete(r->limits);
    server->service->limits = r->limits = pt_config_limits(config);
}

void pt_reloader_init(pt_reloader *r) {
    r->server->web.certificate = r->running->tls_certificate;
    r->server->web.key = r->running->tls_key;
    apply_allow_lists(&r->server->web, r->running);
    apply_running_config(r);
    pt_log_set_level(r->running->log_level);
}

static void read_files(pt_task *task) {
    pt_reloader *r = PT_OWNER(task, pt_reloader, task);
    const pt_config *fresh = &r->fresh;
    r->succeeded = pt_config_read(&r->fresh, r->argc, r->argv, &r->error);
    if (r->succeeded && r->wants_certificate && fresh->tls_certificate) {
        r->certificate = pt_certificate_read(fresh->tls_certificate, fresh->tls_key, &r->error);
        r->succeeded = r->certificate != NULL;
    }
}

static void warn_of_restart(bool is_needed, const char *what) {
    if (is_needed)
        pt_log(PT_LOG_WARNING, "this needs a restart: %s", what);
}

/* Leaves the replaced configuration and certificate in r->fresh and r->certificate, to be freed. */
static void apply_fresh_config(pt_reloader *r) {
    pt_config *running = r->running, fresh = r->fresh;
    pt_server *server = r->server;
    pt_log_set_level(fresh.log_level);
    /* The token stays, since a slip in the file must not open a port to everyone. */
    warn_of_restart(running->token[0] && !fresh.token[0], "dropping token_file");
    warn_of_restart(!running->tls_key != !fresh.tls_key, "turning TLS on or off");
    if (server->context && fresh.max_connections > server->web_capacity) {
        warn_of_restart(true, "raising max_connections with an HTTP listener");
        fresh.max_connections = server->web_capacity;
    }
    pt_buffer need_restart = {0};
    pt_config_update(running, &fresh, &need_restart);
    warn_of_restart(need_restart.size, pt_buffer_text(&need_restart));
    pt_buffer_free(&need_restart);

    if (fresh.token[0])
        memcpy(running->token, fresh.token, sizeof running->token);
    if (r->certificate) {
        pt_certificate *old = server->certificate;
        server->certificate = r->certificate;
        r->certificate = old;
    }
    apply_allow_lists(&server->web, &fresh);
    apply_running_config(r);
    r->fresh = r->latest;
    r->latest = fresh;
    pt_log(PT_LOG_INFO, "reloaded the configuration");
}

static void files_read(pt_task *task) {
    pt_reloader *r = PT_OWNER(task, pt_reloader, task);
    if (r->succeeded && pt_config_add_private_paths(r->running, &r->fresh, &r->error))
        apply_fresh_config(r);
    else
        pt_log(PT_LOG_ERROR, "cannot reload, so the old settings stay: %s", r->error.message);
    pt_config_free(&r->fresh);
    pt_certificate_free(r->certificate);
    r->is_reading = false;
    if (r->is_queued)
        pt_reload(r);
    else if (!r->server->service->stopped)
        pt_systemd_notify_ready(r->systemd);
}

void pt_reload(pt_reloader *r) {
    const pt_service *service = r->server->service;
    r->is_queued = r->is_reading;
    if (r->is_reading || service->stopped)
        return;
    r->is_reading = true;
    r->fresh = (pt_config){0};
    r->certificate = NULL;
    r->wants_certificate = r->server->certificate != NULL;
    pt_systemd_notify_reloading(r->systemd);
    pt_workers_submit(service->codec_pool, &r->task, read_files, files_read);
}

void pt_reloader_free(pt_reloader *r) {
    pt_config_free(&r->latest);
    cJSON_Delete(r->limits);
}
