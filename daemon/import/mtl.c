#include "daemon/import/mtl.h"

#include "daemon/import/lines.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* A negative value was not given. */
typedef struct {
    cJSON *json;
    float diffuse[3], specular[3], emission[3];
    float shininess, ior, opacity, transparency, model, roughness, metallic;
} mtl_material;

static mtl_material blank_material(cJSON *json) {
    return (mtl_material){json, {-1}, {0}, {-1}, -1, -1, -1, -1, -1, -1, -1};
}

static float brightest(const float color[3]) {
    return fmaxf(color[0], fmaxf(color[1], color[2]));
}

static float within(float value, float low, float high) {
    return fminf(fmaxf(value, low), high);
}

static void set_color(cJSON *values, const char *key, const float *color, size_t count,
                      float most) {
    float clamped[4];
    for (size_t i = 0; i < count; i++)
        clamped[i] = within(color[i], 0, most);
    pt_json_set(values, key, pt_json_from_floats(clamped, count));
}

static void finish_material(mtl_material *m) {
    if (!m->json)
        return;
    cJSON *values = pt_json_get(m->json, "values");
    const cJSON *maps = pt_json_get(m->json, "maps");
    /* Some exporters write Kd 0 0 0 beside a texture. */
    bool painted = pt_json_get(maps, "base_color_texture");
    if (m->diffuse[0] < 0 || (painted && brightest(m->diffuse) == 0))
        m->diffuse[0] = m->diffuse[1] = m->diffuse[2] = painted ? 1.0f : 0.8f;
    if (m->emission[0] < 0)
        m->emission[0] = m->emission[1] = m->emission[2] =
            pt_json_get(maps, "emissive_texture") ? 1.0f : 0.0f;
    /* Exporters disagree on whether Tr 1 is clear or opaque, so only values in between count. */
    float alpha = m->opacity >= 0                              ? m->opacity
                  : m->transparency > 0 && m->transparency < 1 ? 1 - m->transparency
                                                               : 1;
    bool shiny = brightest(m->specular) > 0;
    bool glass = shiny && (m->model == 7 || ((m->model == 4 || m->model == 6) && alpha < 1));
    bool mirror =
        (m->model == 3 || m->model == 5) && brightest(m->specular) > brightest(m->diffuse);
    const float *color = glass ? (const float[]){1, 1, 1} : mirror ? m->specular : m->diffuse;
    bool blended = alpha < 1 && !glass;
    set_color(values, "base_color", (const float[]){color[0], color[1], color[2], alpha},
              blended ? 4 : 3, 1);
    set_color(values, "emission", m->emission, 3, 1e17f);
    /* A Phong exponent n is as wide as a GGX alpha of sqrt(2 / (n + 2)) (Walter et al. 2007). */
    float roughness = m->roughness >= 0   ? m->roughness
                      : glass || mirror   ? 0
                      : m->shininess >= 0 ? powf(2 / (m->shininess + 2), 0.25f)
                                          : 0.5f;
    pt_json_add(values, "roughness", pt_json_from_float(within(roughness, 0, 1)));
    pt_json_add(values, "metallic",
                pt_json_from_float(within(m->metallic >= 0 ? m->metallic : (float)mirror, 0, 1)));
    pt_json_add(values, "specular",
                pt_json_from_float(glass ? 1 : within(2 * brightest(m->specular), 0, 1)));
    if (m->ior > 1)
        pt_json_add(values, "ior", pt_json_from_float(within(m->ior, 1, 1000)));
    if (glass)
        cJSON_AddNumberToObject(values, "transmission", 1);
    if (blended)
        cJSON_AddStringToObject(values, "alpha_mode", "blend");
}

typedef struct {
    pt_reader *reader;
    pt_mtl_library *library;
    const char *folder;
} mtl_file;

/* Takes a map's options, and leaves the file's name. */
static cJSON *take_map_options(char **line) {
    float scale[3] = {1, 1, 1}, offset[3] = {0}, ignored[3];
    cJSON *map = cJSON_CreateObject();
    while ((*line)[strspn(*line, " \t")] == '-') {
        const char *option = pt_take_word(line);
        float *numbers = strcmp(option, "-s") == 0   ? scale
                         : strcmp(option, "-o") == 0 ? offset
                                                     : ignored;
        if (pt_take_floats(line, numbers, 3) == 0 && strcmp(pt_take_word(line), "on") == 0 &&
            strcmp(option, "-clamp") == 0) {
            pt_json_set(map, "wrap_u", cJSON_CreateString("clamp"));
            pt_json_set(map, "wrap_v", cJSON_CreateString("clamp"));
        }
    }
    /* The options count v from the bottom of the picture. */
    offset[1] = 1 - scale[1] - offset[1];
    pt_json_add(map, "scale", pt_json_from_floats(scale, 2));
    pt_json_add(map, "offset", pt_json_from_floats(offset, 2));
    return map;
}

static char *unquoted(char *text) {
    size_t length = strlen(text);
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static bool read_map(const mtl_file *file, mtl_material *m, const char *key, char *line,
                     pt_error *err) {
    cJSON *maps = pt_json_get(m->json, "maps"), *map = take_map_options(&line);
    pt_json_set(maps, key, map);
    const char *name = unquoted(pt_take_rest(&line));
    const char *path = pt_arena_printf(&file->reader->arena, err, "%s/%s", file->folder, name);
    if (!path)
        return false;
    uint32_t picture = pt_map_get(&file->library->pictures, path);
    if (picture == PT_MAP_MISSING) {
        pt_asset asset;
        if (!*name || !pt_reader_open(file->reader, file->folder, name, &asset, err)) {
            cJSON_DeleteItemFromObjectCaseSensitive(maps, key);
            return !*name || pt_reader_do_without(file->reader, "a texture", err);
        }
        picture = pt_reader_queue_picture(file->reader, name, asset.data, asset.size);
    }
    cJSON_AddNumberToObject(map, "picture", picture);
    return pt_map_put(&file->library->pictures, path, picture, err);
}

static bool read_statement(const mtl_file *file, mtl_material *m, const char *keyword, char *line,
                           pt_error *err) {
    const struct {
        const char *keyword;
        float *values;
        size_t count;
    } numeric[] = {{"Kd", m->diffuse, 3},       {"Ks", m->specular, 3},  {"Ke", m->emission, 3},
                   {"Ns", &m->shininess, 1},    {"Ni", &m->ior, 1},      {"d", &m->opacity, 1},
                   {"Tr", &m->transparency, 1}, {"illum", &m->model, 1}, {"Pr", &m->roughness, 1},
                   {"Pm", &m->metallic, 1}};
    for (size_t i = 0; i < PT_COUNT(numeric); i++) {
        if (strcasecmp(keyword, numeric[i].keyword) != 0)
            continue;
        size_t count = pt_take_floats(&line, numeric[i].values, numeric[i].count);
        if (count == 0)
            pt_reader_warn(file->reader,
                           "material \"%s\": %s \"%.40s\" is not a number and is ignored",
                           pt_json_string(m->json, "name", ""), keyword, pt_take_rest(&line));
        for (size_t j = count; count && j < numeric[i].count; j++)
            numeric[i].values[j] = numeric[i].values[0];
    }
    if (strcasecmp(keyword, "map_Kd") == 0)
        return read_map(file, m, "base_color_texture", line, err);
    return strcasecmp(keyword, "map_Ke") != 0 || read_map(file, m, "emissive_texture", line, err);
}

static cJSON *add_material(pt_reader *reader, pt_mtl_library *library, const char *name,
                           pt_error *err) {
    return pt_map_put(&library->materials, name, library->material_count++, err)
               ? pt_reader_add_material(reader, name)
               : NULL;
}

static bool read_library(pt_reader *reader, pt_mtl_library *library, const pt_asset *asset,
                         pt_error *err) {
    mtl_file file = {reader, library, pt_folder_of(asset->path, &reader->arena, err)};
    if (!file.folder)
        return false;
    mtl_material material = blank_material(NULL);
    pt_lines lines = pt_lines_of(asset, true);
    for (char *line = pt_next_line(&lines); line; line = pt_next_line(&lines)) {
        const char *keyword = pt_take_word(&line);
        if (strcasecmp(keyword, "newmtl") == 0) {
            finish_material(&material);
            material = blank_material(add_material(reader, library, pt_take_rest(&line), err));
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
    /* By the specification spaces separate names, but most often they are part of one. */
    pt_asset asset;
    names = unquoted(pt_take_rest(&names));
    if (pt_reader_open(reader, reader->folder, names, &asset, err))
        return read_library(reader, library, &asset, err);
    char *second = strcasestr(names, ".mtl ");
    if (second) {
        second += strlen(".mtl");
        *second++ = '\0';
        return pt_mtl_read(reader, library, names, err) &&
               pt_mtl_read(reader, library, second, err);
    }
    library->incomplete = true;
    return pt_reader_do_without(reader, "a material library", err);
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
    pt_map_free(&library->pictures);
}
