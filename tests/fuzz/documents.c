/* A scene document, and a merge patch on each further line. */
#include "daemon/scene/json/camera.h"
#include "daemon/scene/scene.h"
#include "tests/fuzz/scenes.h"

enum { MOST_SCENES = 4 };

static cJSON *document_of(const pt_scene *scene) {
    pt_buffer text = {0};
    pt_error err;
    REQUIRE_OK(pt_document_print(scene->document, false, &text, &err), err);
    cJSON *json = pt_json_parse(text.data, text.size, &err);
    pt_buffer_free(&text);
    REQUIRE_OK(json, err);
    return json;
}

/* An edit touches only the entries that the patch names. Where no model fills entries in, that must
 * give the scene, or the refusal, that merging the patch into the whole document gives. */
static pt_scene *edit(const pt_scene *scene, const cJSON *patch) {
    pt_scene *edited = fuzz_compile(cJSON_Duplicate(patch, true), scene);
    /* A camera matrix that is no pose is refused in a patch, and is a warning in a document. */
    if (scene->graph->use_count ||
        !pt_camera_check_matrices(pt_json_get(patch, "camera"), &(pt_error){0}))
        return edited;
    cJSON *whole = document_of(scene);
    REQUIRE(pt_json_merge_patch(whole, patch));
    pt_scene *merged = fuzz_compile(whole, NULL);
    REQUIRE(edited ? merged && strcmp(merged->hash, edited->hash) == 0 : !merged);
    pt_scene_destroy(merged);
    return edited;
}

/* However a scene came about, its document loads, with the same hash and the same bits. */
static void check_fresh_load(const pt_scene *scene, uint64_t choice) {
    pt_buffer text = {0}, pixels = {0}, fresh_pixels = {0};
    pt_error err;
    REQUIRE_OK(pt_document_print(scene->document, true, &text, &err), err);
    pt_scene *fresh = fuzz_compile(pt_json_parse(text.data, text.size, &err), NULL);
    REQUIRE(fresh && strcmp(fresh->hash, scene->hash) == 0);
    fuzz_render(scene, choice, &pixels);
    fuzz_render(fresh, choice, &fresh_pixels);
    REQUIRE(fuzz_same(&pixels, &fresh_pixels));
    pt_scene_destroy(fresh);
    pt_buffer_free(&text);
    pt_buffer_free(&pixels);
    pt_buffer_free(&fresh_pixels);
}

bool fuzz_documents(const char *data, size_t size) {
    pt_scene *scenes[MOST_SCENES];
    size_t count = 0;
    bool accepted = size > 0;
    for (const char *end = data + size, *line = data; line < end && count < MOST_SCENES;
         line = data) {
        pt_error err;
        cJSON *json = pt_json_parse(line, fuzz_line(&data, end), &err);
        pt_scene *next = !cJSON_IsObject(json) ? NULL
                         : count               ? edit(scenes[count - 1], json)
                                               : fuzz_compile(cJSON_Duplicate(json, true), NULL);
        cJSON_Delete(json);
        if (next)
            scenes[count++] = next;
        accepted &= next != NULL;
    }
    if (count)
        check_fresh_load(scenes[count - 1], size);
    while (count)
        pt_scene_destroy(scenes[--count]);
    REQUIRE(!pt_cache_measure(fuzz_cache).resources);
    return accepted;
}
