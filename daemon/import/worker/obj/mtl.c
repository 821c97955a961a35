/* Parses the statements of MTL files, and queues the textures that they name. */
#include "daemon/import/worker/obj/mtl.h"

#include "base/text.h"
#include "daemon/import/worker/lines.h"

#include <math.h>
#include <string.h>
#include <strings.h>

pt_mtl_material pt_mtl_blank(cJSON *json) {
    return (pt_mtl_material){.json = json,
                             .diffuse = {-1},
                             .specular = {-1},
                             .emission = {-1},
                             .filter = {-1},
                             .shininess = -1,
                             .ior = -1,
                             .opacity = -1,
                             .transparency = -1,
                             .model = -1,
                             .roughness = -1,
                             .metallic = -1,
                             .sheen = -1,
                             .clearcoat = -1,
                             .clearcoat_roughness = -1,
                             .anisotropy = -1};
}

cJSON *pt_mtl_make_map(const float scale[2], const float offset[2]) {
    cJSON *map = cJSON_CreateObject();
    pt_json_add(map, "scale", pt_json_from_floats(scale, 2));
    pt_json_add(map, "offset",
                pt_json_from_floats((const float[]){offset[0], 1 - scale[1] - offset[1]}, 2));
    return map;
}

static void finish_material(const pt_mtl_material *material) {
    if (material->json)
        pt_mtl_convert(material);
}

typedef struct {
    pt_reader *reader;
    pt_mtl_library *library;
    const char *folder, *name;
    size_t line;
} mtl_file;

/* Takes a map statement's options from the line, which then holds only the file's name. */
static cJSON *take_map_options(char **line, float *strength) {
    float scale[3] = {1, 1, 1}, offset[3] = {0}, ignored[3];
    bool clamps = false;
    while ((*line)[strspn(*line, " \t")] == '-') {
        const char *option = pt_take_word(line);
        float *numbers = strcmp(option, "-s") == 0    ? scale
                         : strcmp(option, "-o") == 0  ? offset
                         : strcmp(option, "-bm") == 0 ? strength
                                                      : ignored;
        /* A file's name may begin with a number, so only as many are taken as the option allows. */
        size_t most = strlen(option) == 2 ? 3 : strcmp(option, "-mm") == 0 ? 2 : 1;
        if (pt_take_floats(line, numbers, most) == 0 && strcmp(pt_take_word(line), "on") == 0)
            clamps |= strcmp(option, "-clamp") == 0;
    }
    cJSON *map = pt_mtl_make_map(scale, offset);
    if (clamps) {
        cJSON_AddStringToObject(map, "wrap_u", "clamp");
        cJSON_AddStringToObject(map, "wrap_v", "clamp");
    }
    return map;
}

static char *unquoted(char *text) {
    size_t length = strlen(text);
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static bool read_map(const mtl_file *file, pt_mtl_material *m, const char *key, char *line,
                     pt_error *err) {
    float strength = 1;
    cJSON *maps = pt_json_get(m->json, "maps"), *map = take_map_options(&line, &strength);
    pt_json_set(maps, key, map);
    if (strcmp(key, "normal_texture") == 0 || strcmp(key, PT_MTL_BUMP) == 0)
        pt_json_add(map, "strength", pt_json_from_float(fminf(fmaxf(strength, -1e6f), 1e6f)));
    uint32_t image = PT_NO_INDEX;
    if (!pt_reader_find_image(file->reader, &file->library->images, file->folder,
                              unquoted(pt_take_rest(&line)), &image, err))
        return false;
    if (image == PT_NO_INDEX)
        cJSON_DeleteItemFromObjectCaseSensitive(maps, key);
    else
        cJSON_AddNumberToObject(map, "picture", image);
    return true;
}

/* The document's key for a map statement, or NULL for any other statement. Blender uses map_Ns for
 * roughness and map_refl for metalness. */
static const char *map_key(const char *keyword, bool from_blender) {
    static const struct {
        const char *keyword, *key;
        bool only_blender;
    } maps[] = {{"map_Kd", "base_color_texture"},
                {"map_Ke", "emissive_texture"},
                {"map_Ks", "specular_color_texture"},
                {"map_d", "alpha_texture"},
                {"map_Pr", "roughness_texture"},
                {"map_Pm", "metallic_texture"},
                {"map_Ps", "sheen_color_texture"},
                {"norm", "normal_texture"},
                {"map_Bump", PT_MTL_BUMP},
                {"bump", PT_MTL_BUMP},
                {"map_Ns", "roughness_texture", true},
                {"map_refl", "metallic_texture", true}};
    for (size_t i = 0; i < PT_COUNT(maps); i++)
        if (strcasecmp(keyword, maps[i].keyword) == 0 && (from_blender || !maps[i].only_blender))
            return maps[i].key;
    return NULL;
}

static bool read_statement(const mtl_file *file, pt_mtl_material *m, const char *keyword,
                           char *line, pt_error *err) {
    const struct {
        const char *keyword;
        float *values;
        size_t count;
    } numeric[] = {{"Kd", m->diffuse, 3},
                   {"Ks", m->specular, 3},
                   {"Ke", m->emission, 3},
                   {"Ns", &m->shininess, 1},
                   {"Ni", &m->ior, 1},
                   {"d", &m->opacity, 1},
                   {"Tr", &m->transparency, 1},
                   {"illum", &m->model, 1},
                   {"Pr", &m->roughness, 1},
                   {"Pm", &m->metallic, 1},
                   {"Ps", &m->sheen, 1},
                   {"Pc", &m->clearcoat, 1},
                   {"Pcr", &m->clearcoat_roughness, 1},
                   {"Tf", m->filter, 3},
                   {"aniso", &m->anisotropy, 1},
                   {"anisor", &m->anisotropy_turns, 1}};
    for (size_t i = 0; i < PT_COUNT(numeric); i++) {
        if (strcasecmp(keyword, numeric[i].keyword) != 0)
            continue;
        float values[3];
        char *rest = line;
        size_t count = pt_take_floats(&rest, values, numeric[i].count);
        /* One number is a grey. */
        if (count == numeric[i].count || (count == 1 && pt_line_is_over(rest)))
            for (size_t j = 0; j < numeric[i].count; j++)
                numeric[i].values[j] = values[j % count];
        else
            pt_reader_warn(file->reader,
                           "%s: line %zu: %s is ignored, as \"%.40s\" is not %s, with points for "
                           "decimals",
                           file->name, file->line, keyword, pt_take_rest(&line),
                           numeric[i].count == 1 ? "a number" : "three numbers");
    }
    const char *key = map_key(keyword, m->from_blender);
    return !key || read_map(file, m, key, line, err);
}

static cJSON *add_material(pt_reader *reader, pt_mtl_library *library, const char *name,
                           pt_error *err) {
    return pt_map_put(&library->materials, name, library->material_count++, err)
               ? pt_reader_add_material(reader, name)
               : NULL;
}

static bool read_library(pt_reader *reader, pt_mtl_library *library, const pt_asset *asset,
                         pt_error *err) {
    mtl_file file = {.reader = reader,
                     .library = library,
                     .folder = pt_folder_of(asset->path, &reader->arena, err),
                     .name = strrchr(asset->path, '/') + 1};
    if (!file.folder)
        return false;
    if (pt_is_utf16(asset)) {
        library->incomplete = true;
        pt_reader_warn(reader, "a material library is left out: %s: " PT_UTF16_ADVICE, file.name);
        return true;
    }
    pt_lines lines = pt_lines_of(asset, true);
    bool from_blender = pt_starts_with(lines.next, "# Blender");
    pt_mtl_material material = {0};
    for (char *line = pt_next_line(&lines); line; line = pt_next_line(&lines)) {
        const char *keyword = pt_take_word(&line);
        file.line = lines.number;
        if (strcasecmp(keyword, "newmtl") == 0) {
            finish_material(&material);
            material = pt_mtl_blank(add_material(reader, library, pt_take_rest(&line), err));
            material.from_blender = from_blender;
            if (!material.json)
                return false;
        } else if (material.json && !read_statement(&file, &material, keyword, line, err)) {
            return false;
        }
    }
    finish_material(&material);
    return true;
}

bool pt_mtl_read(pt_reader *reader, pt_mtl_library *library, char *names, pt_error *err) {
    /* By the specification, spaces separate libraries, but far more often they are part of one
     * name. So the whole line is tried first, and split only if that fails. */
    pt_asset asset;
    names = unquoted(pt_take_rest(&names));
    if (library->last_read && strcmp(names, library->last_read) == 0)
        return true;
    if (pt_reader_open(reader, reader->folder, names, &asset, err)) {
        library->last_read = pt_arena_printf(&reader->arena, err, "%s", names);
        if (!library->last_read)
            return false;
        return read_library(reader, library, &asset, err);
    }
    char *second = strcasestr(names, ".mtl ");
    if (second) {
        second += strlen(".mtl");
        *second++ = '\0';
        if (!pt_mtl_read(reader, library, names, err))
            return false;
        return pt_mtl_read(reader, library, second, err);
    }
    library->incomplete = true;
    pt_reader_note_unresolved(reader, reader->folder, names, err);
    return pt_reader_skip_optional(reader, "a material library", err);
}

bool pt_mtl_find(pt_reader *reader, pt_mtl_library *library, const char *name, uint32_t *index,
                 pt_error *err) {
    *index = pt_map_get(&library->materials, name);
    if (*index != PT_MAP_MISSING)
        return true;
    if (*name && !library->incomplete)
        pt_reader_warn(reader, "no material library defines \"%s\"", name);
    *index = library->material_count;
    return add_material(reader, library, name, err) != NULL;
}

void pt_mtl_library_free(pt_mtl_library *library) {
    pt_map_free(&library->materials);
    pt_map_free(&library->images);
}
