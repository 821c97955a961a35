/* The body of /metrics, in Prometheus's text format. No label holds a client's text, so the number
 * of series is fixed. */
#include "daemon/net/web.h"

#include "base/clock.h"
#include "base/text.h"
#include "protocol/catalog.h"

#include <inttypes.h>
#include <sys/resource.h>

static void print_head(pt_buffer *out, const char *name, const char *help) {
    pt_buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                     strstr(name, "_total") ? "counter" : "gauge");
}

static void print_value(pt_buffer *out, const char *name, double value, const char *help) {
    print_head(out, name, help);
    pt_buffer_printf(out, "%s %.17g\n", name, value);
}

static void print_info(pt_buffer *out, const pt_device_info *device) {
    char name[4 * sizeof device->name];
    print_head(out, "photond_info", "The version and the device.");
    pt_buffer_printf(out, "photond_info{version=\"%s\",device=\"%s\",device_name=\"", PT_VERSION,
                     device->backend);
    for (const char *c = pt_printable(device->name, name, sizeof name); *c; c++)
        pt_buffer_printf(out, "%s%c", strchr("\\\"", *c) ? "\\" : "", *c);
    pt_buffer_puts(out, "\"} 1\n");
}

static void print_work(pt_buffer *out, const pt_service *service) {
    double unfinished = 0, failed = 0;
    PT_LIST_EACH (link, &service->registry.views) {
        const pt_accumulation *a = ((const pt_view *)link)->accumulation;
        failed += a->error.kind != PT_OK;
        unfinished += a->error.kind == PT_OK && !pt_accumulation_is_done(a);
    }
    print_value(out, "photond_draining", service->draining, "1 while it takes no new work.");
    print_value(out, "photond_connections", (double)service->connection_count, "Open connections.");
    print_value(out, "photond_jobs", (double)pt_list_length(&service->jobs),
                "Long requests that are running.");
    print_value(out, "photond_scenes", (double)pt_list_length(&service->registry.scenes),
                "Resident scenes.");
    print_head(out, "photond_views", "Views, by state.");
    pt_buffer_printf(
        out,
        "photond_views{state=\"rendering\"} %.0f\n"
        "photond_views{state=\"done\"} %.0f\n"
        "photond_views{state=\"failed\"} %.0f\n",
        unfinished, (double)pt_list_length(&service->registry.views) - unfinished - failed, failed);
}

/* Neighbouring error kinds may share a word on the wire. Their counts are summed, since a series
 * must appear only once. */
static void print_requests(pt_buffer *out, const uint64_t counts[PT_E_COUNT]) {
    print_head(out, "photond_requests_total", "Answered requests, by outcome.");
    uint64_t sum = 0;
    for (int kind = PT_OK; kind < PT_E_COUNT; kind++) {
        const char *word = kind == PT_OK ? "ok" : pt_error_word(kind);
        sum += counts[kind];
        if (kind + 1 < PT_E_COUNT && strcmp(word, pt_error_word(kind + 1)) == 0)
            continue;
        pt_buffer_printf(out, "photond_requests_total{outcome=\"%s\"} %" PRIu64 "\n", word, sum);
        sum = 0;
    }
}

static void print_counters(pt_buffer *out, const pt_counters *counters) {
    print_requests(out, counters->requests);
    print_value(out, "photond_frames_total", (double)counters->frames,
                "Pictures read from the device.");
    print_value(out, "photond_samples_total", (double)counters->samples, "Paths traced.");
    print_value(out, "photond_rays_total", (double)counters->rays, "Rays traced.");
    print_value(out, "photond_device_busy_seconds_total", counters->device_seconds,
                "Time spent rendering, resolving and denoising on the device.");
    print_value(out, "photond_checkpoints_saved_total", (double)counters->checkpoints_saved,
                "Checkpoints written.");
    print_value(out, "photond_checkpoints_failed_total", (double)counters->checkpoints_failed,
                "Checkpoints that could not be written.");
}

static void print_cache(pt_buffer *out, const pt_cache_statistics *cache) {
    print_value(out, "photond_cache_bytes", (double)(cache->host_bytes + cache->device_bytes),
                "Host and device memory of what the cache keeps for later.");
    print_value(out, "photond_cache_device_bytes", (double)cache->device_bytes,
                "The part of the cache that is on the device.");
    print_value(out, "photond_cache_entries", (double)cache->entries,
                "Files, textures, BVHs and tables that the cache keeps for later.");
    print_value(out, "photond_cache_budget_bytes", (double)cache->budget_bytes,
                "The most that the cache keeps.");
#define PRINT_WORK(constant, name, help)                                                           \
    print_value(out, "photond_" #name "_total", (double)cache->work[PT_WORK_##constant], help);
    PT_WORK_KINDS(PRINT_WORK)
}

static void print_device(pt_buffer *out, const pt_registry *registry) {
    const pt_device *device = registry->device;
    pt_cache_statistics cache = pt_cache_measure(registry->cache);
    print_cache(out, &cache);
    print_info(out, pt_device_describe(device));
    print_value(out, "photond_cpu_fallback", pt_device_describe(device)->fallback_warning[0] != 0,
                "1 if it renders on the CPU because it cannot use the machine's card or driver.");
    print_value(out, "photond_device_memory_used_bytes", (double)cache.device_bytes_in_use,
                "Held by scenes, films and work queues.");
    print_value(out, "photond_device_memory_bytes",
                (double)pt_device_describe(device)->memory_bytes, "All of the device's memory.");
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static void print_process(pt_buffer *out, const pt_service *service) {
    struct rusage usage = {0};
    size_t resident = 0;
    getrusage(RUSAGE_SELF, &usage);
    uv_resident_set_memory(&resident);
    print_value(out, "photond_uptime_seconds", pt_now() - service->started, "Since the start.");
    print_value(out, "process_cpu_seconds_total",
                seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), "User and system time.");
    print_value(out, "process_resident_memory_bytes", (double)resident, "Host memory in use.");
}

void pt_print_metrics(const pt_service *service, pt_buffer *out) {
    print_device(out, &service->registry);
    print_work(out, service);
    print_counters(out, &service->counters);
    print_process(out, service);
}
