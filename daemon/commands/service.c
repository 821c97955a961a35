#include "daemon/commands/service.h"

#include "base/clock.h"
#include "daemon/commands/dispatch.h"
#include "daemon/commands/jobs.h"

/* The tick is quicker while there are jobs, whose timeouts and progress events depend on it. */
enum { BUSY_TICK_MS = 20, IDLE_TICK_MS = 100, MAX_CODEC_THREADS = 16 };

static void tick(uv_timer_t *timer);

static void schedule_tick(pt_service *service, uint64_t milliseconds) {
    if (!service->stopped)
        uv_timer_start(&service->timer, tick, milliseconds, 0);
}

static void views_resumed(void *checkpoints) {
    pt_dispatch_deferred(PT_OWNER(checkpoints, pt_service, checkpoints));
}

bool pt_service_init(pt_service *service, uv_loop_t *loop, pt_device *device, const char *state,
                     const pt_registry_limits *limits, pt_error *err) {
    service->started = pt_now();
    pt_list_init(&service->jobs);
    uv_timer_init(loop, &service->timer);
    service->checkpoints = (pt_checkpoint_manager){.registry = &service->registry,
                                                   .uploads = service->uploads,
                                                   .state = state,
                                                   .resumed = views_resumed};
    if (!pt_registry_init(&service->registry, loop, device, limits, &service->counters, err))
        return false;
    service->codec_pool = pt_workers_create(loop, MAX_CODEC_THREADS, err);
    pt_workers *oidn_thread = service->codec_pool ? pt_workers_create(loop, 1, err) : NULL;
    if (!oidn_thread)
        return false;
    service->encoder = (pt_encoder){.loop = loop,
                                    .pool = service->codec_pool,
                                    .oidn_thread = oidn_thread,
                                    .scheduler = service->registry.scheduler,
                                    .max_backlog_bytes = &limits->reply_quota_bytes};
    if (!pt_checkpoint_manager_start(&service->checkpoints, loop, err))
        return false;
    schedule_tick(service, IDLE_TICK_MS);
    return true;
}

void pt_service_run(pt_service *service, pt_call *call, const char *method) {
    pt_dispatch(service, call, method);
    if (!pt_list_empty(&service->jobs) && uv_timer_get_due_in(&service->timer) > BUSY_TICK_MS)
        schedule_tick(service, BUSY_TICK_MS);
}

static void cancel_jobs(pt_service *service, pt_error_kind kind, const char *message) {
    pt_error reason;
    pt_error_set(&reason, kind, "%s", message);
    pt_jobs_cancel_all(&service->jobs, &reason);
}

void pt_service_shut_down(pt_service *service, bool drain) {
    service->draining = true;
    if (!drain)
        cancel_jobs(service, PT_E_DRAINING, "the daemon is shutting down");
    schedule_tick(service, 0);
}

/* A draining service stops once it has answered every job and saved every view. */
static void stop_if_drained(pt_service *service) {
    if (!pt_list_empty(&service->jobs) || !pt_checkpoint_manager_close(&service->checkpoints))
        return;
    service->stopped = true;
    uv_timer_stop(&service->timer);
    pt_registry_clear(&service->registry);
    service->stop(service->owner);
}

static void tick(uv_timer_t *timer) {
    pt_service *service = PT_OWNER(timer, pt_service, timer);
    if (pt_device_is_lost(service->registry.device)) {
        service->draining = true;
        cancel_jobs(service, PT_E_DEVICE,
                    "the device has failed, and the daemon must be restarted");
    }
    pt_jobs_tick(&service->jobs);
    pt_scheduler_interrupt_overruns(service->registry.scheduler);
    if (!pt_checkpoint_manager_suspends_ttl(&service->checkpoints))
        pt_registry_expire(&service->registry);
    pt_checkpoint_manager_tick(&service->checkpoints, service->checkpoint_seconds);
    if (service->draining)
        stop_if_drained(service);
    bool is_busy = service->draining || !pt_list_empty(&service->jobs);
    schedule_tick(service, is_busy ? BUSY_TICK_MS : IDLE_TICK_MS);
}

void pt_service_destroy(pt_service *service) {
    pt_registry_destroy(&service->registry);
    pt_workers_destroy(service->codec_pool);
    pt_workers_destroy(service->encoder.oidn_thread);
    pt_checkpoint_manager_destroy(&service->checkpoints);
    uv_close((uv_handle_t *)&service->timer, NULL);
}
