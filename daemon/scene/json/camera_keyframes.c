#include "daemon/scene/json/camera_keyframes.h"

#include "daemon/scene/json/camera.h"
#include "daemon/scene/json/keyframes.h"

#include <stdlib.h>

typedef struct {
    pt_counted counted;
    cJSON *json; /* For checkpoints. */
    const pt_keyframes *curves;
} owned_keyframes;

static void destroy(pt_counted *counted) {
    owned_keyframes *owned = (owned_keyframes *)counted;
    cJSON_Delete(owned->json);
    pt_release(owned->curves);
    free(owned);
}

bool pt_camera_keys_retain(pt_camera_keys *keys, pt_error *err) {
    if (keys->owner || !keys->keyframes) {
        pt_retain(keys->owner);
        return true;
    }
    owned_keyframes *owned = pt_alloc(1, sizeof *owned, err);
    if (!owned)
        return false;
    pt_counted_init(&owned->counted, destroy);
    owned->json = cJSON_Duplicate(keys->keyframes, true);
    pt_keyframes_source source = {.definition = "camera", .given = owned->json};
    if (pt_json_check(owned->json, err))
        owned->curves = pt_keyframes_decode(&source, err);
    if (!owned->curves) {
        pt_release(owned);
        return false;
    }
    keys->keyframes = owned->json;
    keys->owner = &owned->counted;
    return true;
}

const pt_keyframes *pt_camera_keys_curves(const pt_camera_keys *keys) {
    return keys->owner ? ((const owned_keyframes *)keys->owner)->curves : NULL;
}

/* Curves may drive some of the intrinsics, and the others then keep their values. */
static bool complete_intrinsics(cJSON *values, const pt_intrinsics *current, pt_error *err) {
    cJSON *driven = pt_json_get(values, "intrinsics");
    if (!driven)
        return true;
    if (cJSON_IsArray(driven)) {
        cJSON *matrix = cJSON_DetachItemViaPointer(values, driven);
        driven = cJSON_AddObjectToObject(values, "intrinsics");
        pt_json_add(driven, "K", matrix);
    }
    cJSON *rest = pt_intrinsics_to_json(current);
    static const char *const in_matrix[] = {"fx", "fy", "cx", "cy"};
    for (size_t i = 0; pt_json_get(driven, "K") && i < PT_COUNT(in_matrix); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(rest, in_matrix[i]);
    bool done = pt_json_check(values, err) && pt_json_check(rest, err) &&
                (pt_json_fill(driven, rest) || pt_json_out_of_memory(err));
    cJSON_Delete(rest);
    return done;
}

bool pt_camera_keys_animate(pt_camera_keys *keys, const pt_keyframes *curves, double time,
                            const pt_camera *below, pt_error *err) {
    cJSON *values = pt_keyframes_at(curves, NULL, time, err);
    if (!values)
        return false;
    const pt_camera *current = keys->given & PT_CAMERA_INTRINSICS ? &keys->values : below;
    bool done =
        complete_intrinsics(values, &current->intrinsics, err) && pt_camera_check_keys(values, err);
    if (done)
        pt_camera_keys_merge(keys, values);
    cJSON_Delete(values);
    return done || pt_fail_in(err, "keyframes, at the time %g", time);
}

static void append(cJSON *keyframes, const char *key, cJSON *value) {
    cJSON *list = pt_json_get(keyframes, key);
    pt_json_push(list ? list : cJSON_AddArrayToObject(keyframes, key), value);
}

cJSON *pt_camera_keyframes_through(const pt_camera *cameras, const double *times, uint32_t count) {
    cJSON *json = cJSON_CreateObject();
    for (double last = -INFINITY;;) {
        uint32_t next = count;
        for (uint32_t i = 0; i < count; i++)
            if (times[i] > last && (next == count || times[i] < times[next]))
                next = i;
        if (next == count)
            return json;
        last = times[next];
        const pt_camera *camera = &cameras[next];
        append(json, "time", cJSON_CreateNumber(last));
        append(json, "position", pt_point_to_json(camera->position));
        append(json, "target", pt_point_to_json(camera->target));
        append(json, "up", pt_point_to_json(camera->up));
        append(json, "fov", cJSON_CreateNumber(camera->fov));
        append(json, "shift", pt_camera_shift_to_json(camera));
        if (camera->intrinsics.fx > 0)
            append(json, "intrinsics", pt_camera_matrix_to_json(&camera->intrinsics));
    }
}
