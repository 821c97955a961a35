/* Finds the files that a document names, and imports each once. */
#include "daemon/scene/source.h"

const char *const pt_map_keys[] = {"base_color_texture", "metallic_roughness_texture",
                                   "emissive_texture", NULL};

/* An object of the document with a `file` key. */
typedef struct {
    cJSON *holder;
    uint32_t file;
    bool is_model, optional;
} mention;

typedef struct {
    pt_buffer mentions, files; /* mention; pt_import_file */
    pt_map numbers[2];         /* Of pictures and of models. */
} finder;

static bool note_file(finder *f, cJSON *holder, bool is_model, bool optional, pt_error *err) {
    const char *path = pt_json_string(holder, "file", NULL);
    if (!path)
        return true;
    mention m = {holder, pt_map_get(&f->numbers[is_model], path), is_model, optional};
    if (m.file == PT_MAP_MISSING) {
        m.file = PT_ITEM_COUNT(f->files, pt_import_file);
        pt_buffer_append(&f->files, &(pt_import_file){path, is_model ? "model" : "picture"},
                         sizeof(pt_import_file));
    }
    pt_buffer_append(&f->mentions, &m, sizeof m);
    return pt_map_put(&f->numbers[is_model], path, m.file, err) &&
           pt_buffer_check(&f->files, err) && pt_buffer_check(&f->mentions, err);
}

static bool find_files(pt_source *source, finder *f, pt_error *err) {
    cJSON **objects =
        pt_sorted_members(pt_json_get(source->document, "objects"), &source->arena, err);
    cJSON **materials =
        pt_sorted_members(pt_json_get(source->document, "materials"), &source->arena, err);
    if (!objects || !materials)
        return false;
    for (; *objects; objects++)
        if (!note_file(f, *objects, true, false, err))
            return false;
    for (; *materials; materials++)
        for (const char *const *key = pt_map_keys; *key; key++)
            if (!note_file(f, pt_json_get(*materials, *key), false, true, err))
                return false;
    return note_file(f, pt_json_get(source->document, "environment"), false, false, err);
}

/* The path becomes one from the asset roots, so that the document loads from anywhere. */
static bool adopt_file(pt_source *source, const mention *m, pt_error *err) {
    const pt_model *model = &source->files.models[m->file];
    if (model->error.kind) {
        *err = model->error;
        if (!m->optional || err->kind == PT_E_LIMIT || err->kind == PT_E_FORBIDDEN)
            return false;
        pt_add_warning(source->warnings, "a texture is left out: %s", err->message);
        pt_buffer_puts(&source->file_hashes, "missing");
        return true;
    }
    pt_buffer_puts(&source->file_hashes, model->hash);
    pt_map *known = m->is_model ? &source->models : &source->pictures;
    if (pt_map_get(known, model->path) == PT_MAP_MISSING) {
        const cJSON *warning = NULL;
        cJSON_ArrayForEach (warning, model->warnings)
            pt_add_warning(source->warnings, "%s: %s", model->path, warning->valuestring);
        if (!pt_map_put(known, model->path, m->file, err))
            return false;
    }
    return cJSON_SetValuestring(pt_json_get(m->holder, "file"), model->path) ||
           pt_no_room_for_document(err);
}

bool pt_source_read_files(pt_source *source, const pt_import_policy *policy, const char *folder,
                          const atomic_bool *cancelled, pt_error *err) {
    finder f = {0};
    bool done = find_files(source, &f, err) &&
                pt_import(policy, folder, PT_ITEMS(f.files, pt_import_file),
                          PT_ITEM_COUNT(f.files, pt_import_file), cancelled, &source->files, err);
    for (uint32_t i = 0; done && i < PT_ITEM_COUNT(f.mentions, mention); i++)
        done = adopt_file(source, &PT_ITEMS(f.mentions, mention)[i], err);
    pt_buffer_free(&f.mentions);
    pt_buffer_free(&f.files);
    pt_map_free(&f.numbers[0]);
    pt_map_free(&f.numbers[1]);
    return done;
}

const pt_picture *pt_source_picture(const pt_source *source, const char *path) {
    uint32_t number = pt_map_get(&source->pictures, path);
    const pt_model *model = number == PT_MAP_MISSING ? NULL : &source->files.models[number];
    return model && model->picture_count && model->pictures->texels ? model->pictures : NULL;
}
