/* Lays a model's dependencies out as the reply carries them: fixed records, and their strings. */
#include "daemon/import/worker/dependency_log.h"

#include "daemon/import/worker/child_memory.h"

#include <string.h>
#include <time.h>

pt_disk_state pt_disk_observe(pt_file_stamp stamp) {
    /* Linux stamps files from a clock that ticks every 10 ms at worst. A file system that keeps no
     * nanoseconds may count in steps of 2 s, as FAT does. */
    double resolution = stamp.ctime_nanoseconds ? 0.05 : 2;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age = (double)now.tv_sec - (double)(int64_t)stamp.ctime_seconds +
                 ((double)now.tv_nsec - (double)stamp.ctime_nanoseconds) * 1e-9;
    return (pt_disk_state){.stamp = stamp, .is_recent = !stamp.error && age < resolution};
}

static uint64_t add_string(pt_dependency_log *log, const char *text) {
    uint64_t offset = log->strings.size;
    pt_buffer_append(&log->strings, text, strlen(text) + 1);
    return offset;
}

static void add(pt_dependency_log *log, pt_dependency_kind kind, const char *path,
                const char *target, pt_file_stamp stamp) {
    if (pt_map_get(&log->seen[kind], path) != PT_MAP_MISSING)
        return;
    pt_need_memory(pt_map_put(&log->seen[kind], path, 0, &(pt_error){0}));
    pt_dependency item = {.kind = kind, .stamp = stamp};
    item.path = add_string(log, path);
    item.target = add_string(log, target);
    pt_buffer_append(&log->items, &item, sizeof item);
}

void pt_dependency_log_disk(pt_dependency_log *log, const char *path, const char *real_path,
                            pt_disk_state state) {
    add(log, state.is_recent ? PT_DEPENDS_RECENT_DISK : PT_DEPENDS_DISK, path, real_path,
        state.stamp);
}

void pt_dependency_log_failure(pt_dependency_log *log, const char *path, int error) {
    add(log, PT_DEPENDS_DISK, path, "", (pt_file_stamp){.error = (uint64_t)error});
}

void pt_dependency_log_upload(pt_dependency_log *log, pt_dependency_kind kind, const char *path,
                              const char *stored_file) {
    add(log, kind, path, stored_file, (pt_file_stamp){0});
}

cJSON *pt_dependency_log_finish(pt_dependency_log *log, pt_reply_store *store) {
    add_string(log, ""); /* The daemon requires a final zero byte, even of an empty log. */
    pt_need_memory(!log->items.failed && !log->strings.failed);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "count", PT_ITEM_COUNT(log->items, pt_dependency));
    cJSON_AddNumberToObject(json, "items",
                            pt_reply_store_add(store, log->items.data, log->items.size));
    cJSON_AddNumberToObject(json, "string_bytes", (double)log->strings.size);
    cJSON_AddNumberToObject(json, "strings",
                            pt_reply_store_add(store, log->strings.data, log->strings.size));
    pt_buffer_free(&log->items);
    pt_buffer_free(&log->strings);
    for (int kind = 0; kind < PT_DEPENDENCY_KIND_COUNT; kind++)
        pt_map_free(&log->seen[kind]);
    return json;
}
