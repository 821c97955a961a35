/* A scene document, and a merge patch on each further line. */
#include "daemon/scene/edit.h"
#include "tests/fuzz/scenes.h"

enum { MOST_SCENES = 4 };

static void check_patching_twice(const pt_scene *scene, const cJSON *patch) {
    cJSON *document = cJSON_Duplicate(scene->source.document, true);
    pt_buffer texts[2] = {0};
    for (size_t i = 0; i < PT_COUNT(texts); i++) {
        REQUIRE(pt_json_merge_patch(document, patch));
        pt_json_print_canonical(&texts[i], document);
    }
    REQUIRE(fuzz_same(&texts[0], &texts[1]));
    pt_buffer_free(&texts[0]);
    pt_buffer_free(&texts[1]);
    cJSON_Delete(document);
}

static pt_scene *edit(const pt_scene *scene, const cJSON *patch) {
    static const atomic_bool never;
    pt_error err;
    check_patching_twice(scene, patch);
    pt_scene *moved = pt_scene_with_moves(scene, patch, &never);
    return moved ? moved : fuzz_compile(pt_patched_document(scene, patch, &err), scene);
}

/* However a scene came about, its document loads, with the same hash and the same bits. */
static void check_fresh_load(const pt_scene *scene, uint64_t choice) {
    pt_buffer text = {0}, pixels = {0}, fresh_pixels = {0};
    pt_error err;
    REQUIRE_OK(pt_scene_print(scene, true, &text, &err), err);
    pt_scene *fresh = fuzz_compile(pt_json_parse(text.data, text.size, &err), NULL);
    REQUIRE(fresh && strcmp(fresh->source.hash, scene->source.hash) == 0);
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
    REQUIRE(!fuzz_depot.pieces);
    return accepted;
}
