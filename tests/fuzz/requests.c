/* Fuzzes the session and the handlers. The input is a client's messages, one on each line. */
#include "tests/fuzz/service.h"

/* Prints the scenes and views. Returns false if one has a ttl, and so may go with no request. */
static bool describe_state(pt_buffer *text) {
    bool lasts = true;
    PT_LIST_EACH (link, &fuzz_service.registry.scenes) {
        const pt_named_scene *scene = (const pt_named_scene *)link;
        pt_buffer_printf(text, "%s %s\n", scene->entry.name, scene->shared->scene->hash);
        lasts &= scene->entry.ttl == 0;
    }
    PT_LIST_EACH (link, &fuzz_service.registry.views) {
        const pt_view *view = (const pt_view *)link;
        cJSON *json = pt_camera_keys_to_json(&view->setup.camera_keys);
        pt_settings_to_json(&view->setup.settings, json);
        cJSON_AddStringToObject(json, view->entry.name, view->setup.scene->entry.name);
        cJSON_AddNumberToObject(json, "epoch", (double)view->accumulation->epoch);
        cJSON_AddNumberToObject(json, "revision", (double)view->accumulation->revision);
        pt_json_print(text, json);
        cJSON_Delete(json);
        lasts &= view->entry.ttl == 0;
    }
    return lasts;
}

bool fuzz_requests(const char *data, size_t size) {
    bool accepted = size > 0;
    for (const char *end = data + size, *line = data; line < end; line = data) {
        pt_buffer before = {0}, after = {0};
        bool lasts = describe_state(&before);
        pt_error_kind outcome = fuzz_call(line, fuzz_line(&data, end), NULL);
        bool refused = outcome && outcome != PT_E_CANCELLED && outcome != PT_E_TIMEOUT;
        describe_state(&after);
        /* A refused request changes nothing. */
        REQUIRE(!refused || !lasts || fuzz_same(&before, &after));
        accepted &= !refused;
        pt_buffer_free(&before);
        pt_buffer_free(&after);
    }
    fuzz_service_reset();
    return accepted;
}
