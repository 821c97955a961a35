/* The table of model formats. */
#include "daemon/import/worker/formats.h"

#include "base/text.h"
#include "daemon/import/worker/assimp/library.h"

static const pt_model_format FORMATS[] = {
    {.extension = ".gltf", .read = pt_read_gltf, .has_references = true, .y_up = true},
    {.extension = ".glb", .read = pt_read_gltf, .has_references = true, .y_up = true},
    {.extension = ".obj", .read = pt_read_obj, .has_references = true},
    {.extension = ".ply", .read = pt_read_ply, .has_references = true},
    {.extension = ".stl", .read = pt_read_stl},
    {.extension = ".fbx",
     .read = pt_read_fbx,
     .has_references = true,
     .y_up = true,
     .load_library = pt_assimp_load},
    {.extension = ".dae",
     .read = pt_read_dae,
     .has_references = true,
     .y_up = true,
     .load_library = pt_assimp_load},
    {.extension = ".usd", .read = pt_read_usd, .has_references = true, .y_up = true},
    {.extension = ".usda", .read = pt_read_usd, .has_references = true, .y_up = true},
    {.extension = ".usdc", .read = pt_read_usd, .has_references = true, .y_up = true},
    {.extension = ".usdz", .read = pt_read_usd, .has_references = true, .y_up = true},
};

const pt_model_format *pt_model_format_of(const char *path) {
    for (size_t i = 0; i < PT_COUNT(FORMATS); i++)
        if (pt_has_extension(path, FORMATS[i].extension))
            return &FORMATS[i];
    return NULL;
}

bool pt_model_format_fail(pt_error *err) {
    pt_buffer list = {0};
    for (size_t i = 0; i < PT_COUNT(FORMATS); i++) {
        const char *separator = i + 1 < PT_COUNT(FORMATS) ? ", " : " or ";
        pt_buffer_printf(&list, "%s%s", i ? separator : "", FORMATS[i].extension);
    }
    pt_error_set(err, PT_E_BAD_FILE, "a model's name must end in %s", pt_buffer_text(&list));
    pt_buffer_free(&list);
    return false;
}

void pt_model_format_load_library(const char *path) {
    for (size_t i = 0; i < PT_COUNT(FORMATS); i++)
        if (FORMATS[i].load_library && pt_has_extension(path, FORMATS[i].extension))
            FORMATS[i].load_library();
}
