#include "daemon/scene/json/file_index.h"

#include <stdlib.h>

pt_file_kind pt_file_kind_for(pt_file_role role) {
    static const pt_file_kind kinds[PT_ROLE_COUNT] = {
        [PT_ROLE_MODEL] = PT_KIND_MODEL,         [PT_ROLE_TEXTURE] = PT_KIND_PICTURE,
        [PT_ROLE_ENVIRONMENT] = PT_KIND_PICTURE, [PT_ROLE_GRID] = PT_KIND_GRID,
        [PT_ROLE_LOOK] = PT_KIND_PICTURE,        [PT_ROLE_FLOATS] = PT_KIND_FLOATS,
        [PT_ROLE_INDICES] = PT_KIND_INDICES};
    return kinds[role];
}

bool pt_file_serves(const pt_file *file, pt_file_role role, pt_error *err) {
    static const char *const nouns[] = {
        [PT_IMAGE] = "a picture", [PT_GRID] = "a grid", [PT_COLOR_TABLE] = "a colour table"};
    const pt_model *model = file->model;
    if (model->error.kind) {
        *err = model->error;
        return false;
    }
    pt_file_kind kind = pt_file_kind_for(role);
    if (kind != PT_KIND_PICTURE && kind != PT_KIND_GRID)
        return true;
    if (!model->image_count || !model->images->texels)
        return pt_fail(err, PT_E_BAD_FILE, "%s: it could not be decoded", model->path);
    if (model->images->tile_count && role != PT_ROLE_TEXTURE)
        return pt_fail(err, PT_E_BAD_FILE, "%s: only a material's textures can have UDIM tiles",
                       model->path);
    pt_image_data_kind wanted = role == PT_ROLE_GRID   ? PT_GRID
                                : role == PT_ROLE_LOOK ? PT_COLOR_TABLE
                                                       : PT_IMAGE;
    return model->images->kind == wanted ||
           pt_fail(err, PT_E_BAD_FILE, "%s: it is %s, where %s is needed", model->path,
                   nouns[model->images->kind], nouns[wanted]);
}

bool pt_file_set_add(pt_file_set *set, pt_file_reference reference, pt_error *err) {
    uint32_t number = PT_ITEM_COUNT(set->references, pt_file_reference);
    reference.path = pt_arena_printf(&set->paths, err, "%s", reference.path);
    if (!reference.path)
        return false;
    pt_buffer_append(&set->references, &reference, sizeof reference);
    if (!pt_buffer_check(&set->references, err))
        return false;
    pt_retain(reference.file);
    return pt_map_put(&set->numbers[pt_file_kind_for(reference.role)], reference.path, number, err);
}

const pt_file *pt_file_set_find(const pt_file_set *set, const char *path, pt_file_role role) {
    uint32_t number = pt_map_get(&set->numbers[pt_file_kind_for(role)], path);
    return number == PT_MAP_MISSING ? NULL
                                    : PT_ITEMS(set->references, pt_file_reference)[number].file;
}

void pt_file_set_free(pt_file_set *set) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(set->references, pt_file_reference); i++)
        pt_release(PT_ITEMS(set->references, pt_file_reference)[i].file);
    pt_buffer_free(&set->references);
    for (int kind = 0; kind < PT_FILE_KIND_COUNT; kind++)
        pt_map_free(&set->numbers[kind]);
    pt_arena_free(&set->paths);
}

static bool index_reference(pt_file_index *index, const pt_file_reference *reference,
                            pt_error *err) {
    if (!pt_file_set_find(&index->set, reference->path, reference->role) &&
        !pt_file_set_add(&index->set, *reference, err))
        return false;
    pt_error problem;
    if (!pt_file_serves(reference->file, reference->role, &problem)) {
        pt_warn(&index->warnings, "a texture is left out: %s", problem.message);
        pt_buffer_puts(&index->hashes, "missing");
        return true;
    }
    const pt_model *model = reference->file->model;
    pt_buffer_puts(&index->hashes, model->hash);
    if (pt_map_get(&index->model_numbers, model->path) != PT_MAP_MISSING)
        return true;
    const cJSON *warning = NULL;
    cJSON_ArrayForEach (warning, model->warnings)
        pt_warn(&index->warnings, "%s: %s", model->path, warning->valuestring);
    uint32_t number = PT_ITEM_COUNT(index->models, void *);
    pt_buffer_append(&index->models, (const void *)&model, sizeof(void *));
    return pt_buffer_check(&index->models, err) &&
           pt_map_put(&index->model_numbers, model->path, number, err);
}

static bool index_element(pt_file_index *index, const pt_element *element, pt_error *err) {
    const pt_buffer *references = &pt_entry_of(element)->references;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(*references, pt_file_reference); i++)
        if (!index_reference(index, &PT_ITEMS(*references, pt_file_reference)[i], err))
            return false;
    return true;
}

static bool has_other_profile(const pt_model *file, size_t image) {
    return file && image < file->image_count && file->images[image].has_other_profile;
}

/* A colour profile means nothing for a map of data, such as normals, so only the other uses of an
 * image are warned of. */
static void warn_of_profiles(pt_file_index *index, const pt_graph *graph) {
#define HOLDS_COLOR(constant, name, srgb) srgb,
    static const bool holds_color[] = {PT_MAPS(HOLDS_COLOR)};
    static const char advice[] =
        "its colour profile is not sRGB, and is ignored; state its color_space";
    const pt_table *materials = graph->tables[PT_MATERIALS];
    for (uint32_t i = 0; i < materials->count; i++) {
        const pt_scene_material *material = (const void *)materials->elements[i];
        for (int map = 0; map < PT_MAP_COUNT; map++)
            if (holds_color[map] && !material->maps[map].color_space &&
                has_other_profile(material->maps[map].file, material->maps[map].image))
                pt_warn(&index->warnings, "materials.%s.%s: %s", material->element.key,
                        pt_map_keys[map], advice);
    }
    const pt_scene_environment *environments[] = {&graph->globals->environment,
                                                  &graph->globals->backdrop};
    for (size_t i = 0; i < PT_COUNT(environments); i++)
        for (size_t face = 0; face < 6 && !environments[i]->color_space; face++)
            if (has_other_profile(environments[i]->files[face], 0))
                pt_warn(&index->warnings, "%s: %s", environments[i]->files[face]->path, advice);
}

static bool index_graph(pt_file_index *index, const pt_graph *graph, pt_error *err) {
    for (const int *kind = pt_kinds_with_files; *kind >= 0; kind++) {
        const pt_table *table = *kind == PT_TOP_LEVEL ? NULL : graph->tables[*kind];
        if (!table && !index_element(index, &graph->globals->element, err))
            return false;
        for (uint32_t i = 0; table && i < table->count; i++)
            if (!index_element(index, table->elements[i], err))
                return false;
    }
    warn_of_profiles(index, graph);
    return pt_buffer_check(&index->hashes, err) && pt_buffer_check(&index->warnings.texts, err);
}

static void destroy(pt_counted *counted) {
    pt_file_index *index = (pt_file_index *)counted;
    pt_file_set_free(&index->set);
    pt_buffer_free(&index->models);
    pt_map_free(&index->model_numbers);
    pt_buffer_free(&index->hashes);
    pt_buffer_free(&index->warnings.texts);
    free(index);
}

pt_file_index *pt_file_index_create(const pt_graph *graph, pt_error *err) {
    pt_file_index *index = pt_alloc(1, sizeof *index, err);
    if (!index)
        return NULL;
    pt_counted_init(&index->counted, destroy);
    if (index_graph(index, graph, err))
        return index;
    pt_release(index);
    return NULL;
}

const pt_model *pt_document_file(const pt_document *document, uint32_t number) {
    const pt_buffer *models = &document->files->models;
    return number < PT_ITEM_COUNT(*models, void *) ? PT_ITEMS(*models, const pt_model *)[number]
                                                   : NULL;
}

const pt_model *pt_document_find_file(const pt_document *document, const char *path) {
    return pt_document_file(document, pt_map_get(&document->files->model_numbers, path));
}

const pt_model *pt_document_attempt(const pt_document *document, uint32_t number) {
    const pt_buffer *references = &document->files->set.references;
    return number < PT_ITEM_COUNT(*references, pt_file_reference)
               ? PT_ITEMS(*references, pt_file_reference)[number].file->model
               : NULL;
}
