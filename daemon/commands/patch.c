#include "daemon/commands/patch.h"

#include "base/map.h"
#include "daemon/commands/params.h"

pt_load *pt_patch_start(const pt_call *call, const cJSON *params, pt_load_params load,
                        pt_error *err) {
    const cJSON *patch = pt_json_get(params, "patch");
    load.patch = cJSON_Duplicate(patch, true);
    if (patch && !load.patch) {
        (void)pt_no_room_for_document(err);
        return NULL;
    }
    if (!pt_files_param(call->uploads, params, &load.uploads, err)) {
        cJSON_Delete(load.patch);
        return NULL;
    }
    load.is_temporary = true;
    pt_load *started = pt_load_start(call->registry, &load, err);
    pt_upload_set_release(load.uploads);
    return started;
}

/* How a warning of the base scene is treated if the patched scene has it too. */
enum { LEFT_OUT, REPORTED };

static bool report(pt_map *marks, const cJSON *warnings, pt_error *err) {
    const cJSON *warning = NULL;
    cJSON_ArrayForEach (warning, warnings)
        if (!pt_map_put(marks, warning->valuestring, REPORTED, err))
            return false;
    return true;
}

static bool leave_out(pt_map *marks, const pt_warnings *warnings, pt_error *err) {
    for (const char *text = NULL; (text = pt_warnings_next(warnings, text));)
        if (!pt_map_put(marks, text, LEFT_OUT, err))
            return false;
    return true;
}

cJSON *pt_patch_warnings(const pt_shared_scene *base, const cJSON *warnings, const cJSON *inherited,
                         pt_error *err) {
    pt_map marks = {0};
    bool is_marked = leave_out(&marks, &base->scene->document->warnings, err) &&
                     leave_out(&marks, &base->scene->warnings, err) &&
                     report(&marks, inherited, err);
    cJSON *brought = cJSON_CreateArray();
    const cJSON *warning = NULL;
    cJSON_ArrayForEach (warning, warnings)
        if (pt_map_get(&marks, warning->valuestring) != LEFT_OUT)
            pt_json_push(brought, cJSON_CreateString(warning->valuestring));
    pt_map_free(&marks);
    if (is_marked && pt_json_check(brought, err))
        return brought;
    cJSON_Delete(brought);
    return NULL;
}
