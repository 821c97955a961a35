/* status: the daemon's device, memory, scenes, views and jobs. */
#include "daemon/commands/handlers.h"

#include "base/clock.h"
#include "daemon/commands/jobs.h"
#include "daemon/import/sandbox.h"
#include "protocol/catalog.h"

static cJSON *describe_scene(const pt_registry *registry, const pt_named_scene *named) {
    const pt_scene *scene = named->shared->scene;
    double views = 0;
    PT_LIST_EACH (link, &registry->views)
        views += ((const pt_view *)link)->setup.scene == named;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "scene", named->entry.name);
    cJSON_AddStringToObject(json, "hash", scene->hash);
    cJSON_AddNumberToObject(json, "triangles", (double)scene->device->triangles);
    cJSON_AddNumberToObject(json, "memory_bytes", (double)scene->memory_bytes);
    cJSON_AddNumberToObject(json, "views", views);
    return json;
}

static cJSON *describe_view(const pt_view *view) {
    const pt_accumulation *a = view->accumulation;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "view", view->entry.name);
    cJSON_AddStringToObject(json, "scene", view->setup.scene->entry.name);
    cJSON_AddNumberToObject(json, "width", a->settings.width);
    cJSON_AddNumberToObject(json, "height", a->settings.height);
    pt_result_add_versions(json, a->epoch, a->revision);
    pt_result_add_progress(json, a);
    cJSON_AddBoolToObject(json, "done", pt_accumulation_is_done(a));
    if (a->error.kind)
        cJSON_AddStringToObject(json, "error", a->error.message);
    return json;
}

static void add_cache(cJSON *result, const pt_cache_statistics *cache) {
    cJSON *json = cJSON_AddObjectToObject(result, "cache");
    cJSON_AddNumberToObject(json, "bytes", (double)(cache->host_bytes + cache->device_bytes));
    cJSON_AddNumberToObject(json, "device_bytes", (double)cache->device_bytes);
    cJSON_AddNumberToObject(json, "entries", (double)cache->entries);
    cJSON_AddNumberToObject(json, "budget_bytes", (double)cache->budget_bytes);
    cJSON *work = cJSON_AddObjectToObject(result, "work");
#define ADD_WORK(constant, name, help)                                                             \
    cJSON_AddNumberToObject(work, #name, (double)cache->work[PT_WORK_##constant]);
    PT_WORK_KINDS(ADD_WORK)
}

static void add_device(cJSON *result, const pt_device *device, const pt_cache_statistics *cache) {
    const pt_device_info *info = pt_device_describe(device);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "device", info->backend);
    cJSON_AddStringToObject(json, "name", info->name);
    cJSON_AddNumberToObject(json, "memory_bytes", (double)info->memory_bytes);
    pt_json_push(cJSON_AddArrayToObject(result, "devices"), json);

    size_t resident = 0;
    uv_resident_set_memory(&resident);
    cJSON *memory = cJSON_AddObjectToObject(result, "memory");
    cJSON_AddNumberToObject(memory, "device_used_bytes", (double)cache->device_bytes_in_use);
    cJSON_AddNumberToObject(memory, "device_total_bytes", (double)info->memory_bytes);
    cJSON_AddNumberToObject(memory, "host_resident_bytes", (double)resident);
}

static void add_confinement(cJSON *result) {
    pt_sandbox_support support = pt_sandbox_probe();
    cJSON *json = cJSON_AddObjectToObject(result, "confinement");
    cJSON_AddBoolToObject(json, "landlock", support.landlock);
    cJSON_AddBoolToObject(json, "seccomp", support.seccomp);
}

bool pt_command_status(pt_service *service, pt_call *call, pt_error *err) {
    (void)err;
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "version", PT_VERSION);
    cJSON_AddNumberToObject(result, "uptime", pt_now() - service->started);
    cJSON_AddBoolToObject(result, "draining", service->draining);
    cJSON_AddNumberToObject(result, "connections", (double)service->connection_count);
    pt_cache_statistics cache = pt_cache_measure(service->registry.cache);
    add_device(result, service->registry.device, &cache);
    add_cache(result, &cache);
    add_confinement(result);
    cJSON *scenes = cJSON_AddArrayToObject(result, "scenes");
    PT_LIST_EACH (link, &service->registry.scenes)
        pt_json_push(scenes, describe_scene(&service->registry, (const pt_named_scene *)link));
    cJSON *views = cJSON_AddArrayToObject(result, "views");
    PT_LIST_EACH (link, &service->registry.views)
        pt_json_push(views, describe_view((const pt_view *)link));
    cJSON *jobs = cJSON_AddArrayToObject(result, "jobs");
    PT_LIST_EACH (link, &service->jobs)
        pt_json_push(jobs, pt_job_describe(PT_OWNER(link, pt_call, link)));
    return pt_call_reply(call, result);
}
