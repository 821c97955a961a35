/* Finds the files that a document names, and imports each once. */
#include "daemon/scene/source.h"

#include "gpu/kernel/material/types.h"

#include <stdlib.h>

#define MAP_KEY(constant, name, srgb) #name "_texture",
const char *const pt_map_keys[] = {PT_MAPS(MAP_KEY) NULL};

/* The first three are the kinds of picture. */
typedef enum {
    PICTURE = PT_PICTURE,
    GRID = PT_GRID,
    TABLE = PT_COLOR_TABLE,
    MODEL,
    TEXTURE
} file_role;

/* A path in the document. */
typedef struct {
    cJSON *path;
    file_role role;
    pt_source_file known; /* From the previous source; or else */
    uint32_t wanted;      /* its number among the files to import. */
} mention;

typedef struct {
    const pt_source *previous;
    pt_buffer mentions, wanted; /* mention; pt_import_file */
    pt_map numbers[3];          /* For each kind of import: pictures, models and grids. */
} finder;

static const pt_source_file *find_file(const pt_source *source, const char *path, bool is_model) {
    uint32_t number =
        source ? pt_map_get(is_model ? &source->models : &source->pictures, path) : PT_MAP_MISSING;
    return number == PT_MAP_MISSING ? NULL : &PT_ITEMS(source->files, pt_source_file)[number];
}

static bool note_path(finder *f, cJSON *path, file_role role, pt_error *err) {
    if (!cJSON_IsString(path))
        return true;
    bool is_model = role == MODEL;
    const pt_source_file *known = find_file(f->previous, path->valuestring, is_model);
    /* An NPY is a picture or a grid by what it was imported as. */
    if (known && !is_model && (known->model->pictures->kind == PT_GRID) != (role == GRID))
        known = NULL;
    static const char *const kinds[] = {"picture", "model", "grid"};
    int kind = role == GRID ? 2 : is_model;
    mention m = {path, role, known ? *known : (pt_source_file){0},
                 pt_map_get(&f->numbers[kind], path->valuestring)};
    if (!known && m.wanted == PT_MAP_MISSING) {
        m.wanted = PT_ITEM_COUNT(f->wanted, pt_import_file);
        pt_buffer_append(&f->wanted, &(pt_import_file){path->valuestring, kinds[kind]},
                         sizeof(pt_import_file));
        if (!pt_map_put(&f->numbers[kind], path->valuestring, m.wanted, err))
            return false;
    }
    pt_buffer_append(&f->mentions, &m, sizeof m);
    return pt_buffer_check(&f->wanted, err) && pt_buffer_check(&f->mentions, err);
}

static bool note_table(pt_source *source, finder *f, const char *table, file_role role,
                       pt_error *err) {
    cJSON **entry = pt_sorted_members(pt_json_get(source->document, table), &source->arena, err);
    bool done = entry != NULL;
    for (; done && *entry; entry++) {
        done = note_path(f, pt_json_get(*entry, "file"), role, err);
        for (const char *const *key = pt_map_keys; done && role == TEXTURE && *key; key++)
            done = note_path(f, pt_json_get(pt_json_get(*entry, *key), "file"), role, err);
    }
    return done;
}

static bool find_files(pt_source *source, finder *f, pt_error *err) {
    const cJSON *environment = pt_json_get(source->document, "environment");
    bool done = note_table(source, f, "objects", MODEL, err) &&
                note_table(source, f, "materials", TEXTURE, err) &&
                note_path(f, pt_json_get(environment, "file"), PICTURE, err);
    cJSON *face = NULL;
    cJSON_ArrayForEach (face, pt_json_get(environment, "faces"))
        done = done && note_path(f, face, PICTURE, err);
    return done && note_table(source, f, "media", GRID, err) &&
           note_table(source, f, "looks", TABLE, err);
}

static bool check_kind(const pt_model *model, file_role role, pt_error *err) {
    static const char *const nouns[] = {"a picture", "a grid", "a colour table"};
    pt_picture_kind wanted = role == TEXTURE ? PT_PICTURE : (pt_picture_kind)role;
    if (model->error.kind)
        *err = model->error;
    else if (role != MODEL && !(model->picture_count && model->pictures->texels))
        pt_error_set(err, PT_E_BAD_FILE, "%s: it could not be decoded", model->path);
    else if (role != MODEL && model->pictures->kind != wanted)
        pt_error_set(err, PT_E_BAD_FILE, "%s: it is %s, where %s is needed", model->path,
                     nouns[model->pictures->kind], nouns[wanted]);
    else
        return true;
    return false;
}

/* The path becomes one from the asset roots, so that the document loads from anywhere. */
static bool adopt_file(pt_source *source, const mention *m, pt_source_file file, pt_error *err) {
    const pt_model *model = file.model;
    if (!check_kind(model, m->role, err)) {
        if (m->role != TEXTURE || err->kind == PT_E_LIMIT || err->kind == PT_E_FORBIDDEN)
            return false;
        pt_add_warning(source->warnings, "a texture is left out: %s", err->message);
        pt_buffer_puts(&source->file_hashes, "missing");
        return true;
    }
    pt_buffer_puts(&source->file_hashes, model->hash);
    const pt_source_file *same = find_file(source, model->path, m->role == MODEL);
    if (same && m->role != MODEL && same->model->pictures->kind != model->pictures->kind)
        return pt_fail(err, PT_E_BAD_FILE, "%s: it is used both as a picture and as a grid",
                       model->path);
    if (!same) {
        const cJSON *warning = NULL;
        cJSON_ArrayForEach (warning, model->warnings)
            pt_add_warning(source->warnings, "%s: %s", model->path, warning->valuestring);
        pt_buffer_append(&source->files, &file, sizeof file);
        if (!pt_buffer_check(&source->files, err))
            return false;
        file.batch->refcount++;
        if (!pt_map_put(m->role == MODEL ? &source->models : &source->pictures, model->path,
                        PT_ITEM_COUNT(source->files, pt_source_file) - 1, err))
            return false;
    }
    return cJSON_SetValuestring(m->path, model->path) || pt_no_room_for_document(err);
}

static void release_batch(pt_batch *batch) {
    if (batch && --batch->refcount == 0) {
        pt_imported_free(&batch->imported);
        free(batch);
    }
}

bool pt_source_read_files(pt_source *source, const pt_source_order *order, const char *folder,
                          pt_error *err) {
    finder f = {.previous = order->previous};
    pt_batch *batch = pt_alloc(1, sizeof *batch, err);
    if (!batch)
        return false;
    batch->refcount = 1;
    bool done =
        find_files(source, &f, err) &&
        pt_import(order->policy, folder, PT_ITEMS(f.wanted, pt_import_file),
                  PT_ITEM_COUNT(f.wanted, pt_import_file), order->cancelled, &batch->imported, err);
    for (uint32_t i = 0; done && i < PT_ITEM_COUNT(f.mentions, mention); i++) {
        const mention *m = &PT_ITEMS(f.mentions, mention)[i];
        done = adopt_file(
            source, m,
            m->known.model ? m->known : (pt_source_file){&batch->imported.models[m->wanted], batch},
            err);
    }
    release_batch(batch);
    pt_buffer_free(&f.mentions);
    pt_buffer_free(&f.wanted);
    pt_map_free(&f.numbers[0]);
    pt_map_free(&f.numbers[1]);
    pt_map_free(&f.numbers[2]);
    return done;
}

void pt_source_release_files(pt_source *source) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(source->files, pt_source_file); i++)
        release_batch(PT_ITEMS(source->files, pt_source_file)[i].batch);
    pt_buffer_free(&source->files);
}

const pt_model *pt_source_picture(const pt_source *source, const char *path) {
    const pt_source_file *file = find_file(source, path, false);
    return file ? file->model : NULL;
}
