/* Parses the statements of MTL files, and queues the textures that they name. */
#include "daemon/import/worker/obj/mtl.h"

#include "base/text.h"
#include "daemon/import/worker/child_memory.h"
#include "daemon/import/worker/lines.h"

#include <ctype.h>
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

/* The options of a map statement. */
typedef struct {
    float scale[3], offset[3], strength;
    bool clamps;
    const char *ignored; /* An option that would change the picture and is not honoured, or NULL. */
} map_options;

static const char KNOWN_OPTIONS[] =
    "-s -o -t -bm -mm -clamp -imfchan -blendu -blendv -boost -cc -texres -type -colorspace";

static void take_option(char **line, map_options *options) {
    const char *option = pt_take_word(line), *word = "";
    bool is_range = strcmp(option, "-mm") == 0;
    float other[3] = {0, is_range, 0};
    float *numbers = strcmp(option, "-s") == 0    ? options->scale
                     : strcmp(option, "-o") == 0  ? options->offset
                     : strcmp(option, "-bm") == 0 ? &options->strength
                                                  : other;
    /* A file's name may begin with a number, so only as many are taken as the option allows. */
    if (pt_take_floats(line, numbers, strlen(option) == 2 ? 3 : is_range ? 2 : 1) == 0)
        word = pt_take_word(line);
    if (strcmp(option, "-clamp") == 0)
        options->clamps |= strcmp(word, "on") == 0;
    bool changes_values =
        pt_is_listed("-mm -t", option) && (other[0] != 0 || other[1] != (float)is_range);
    /* Luminance and matte are what a grey map and an alpha map give anyway. */
    bool picks_channel = strcmp(option, "-imfchan") == 0 && !pt_is_listed("l m", word);
    if (changes_values || picks_channel || !pt_is_listed(KNOWN_OPTIONS, option))
        options->ignored = option;
}

static void take_options(char **line, map_options *options) {
    while ((*line)[strspn(*line, " \t")] == '-')
        take_option(line, options);
}

/* The specification puts options before the file's name, but some exporters write them after it.
 * Takes such options, and returns whether it has cut them from `name`. */
static bool take_trailing_options(pt_reader *reader, char *name, map_options *options) {
    for (char *space = strpbrk(name, " \t"); space; space = strpbrk(space + 1, " \t")) {
        char word[16] = "";
        memcpy(word, space + 1, PT_MIN(strcspn(space + 1, " \t"), sizeof word - 1));
        if (!pt_is_listed(KNOWN_OPTIONS, word))
            continue;
        char *rest = (char *)pt_arena_printf(&reader->arena, &(pt_error){0}, "%s", space);
        pt_need_memory(rest != NULL);
        map_options changed = *options;
        take_options(&rest, &changed);
        /* "wall -s 2.png" is a file's name, as its extension shows. */
        const char *dot = strrchr(space, '.');
        if (*rest || (dot && isalpha((unsigned char)dot[1])))
            return false;
        *options = changed;
        *space = '\0';
        return true;
    }
    return false;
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
    pt_reader *reader = file->reader;
    map_options options = {.scale = {1, 1, 1}, .strength = 1};
    take_options(&line, &options);
    char *name = pt_take_rest(&line);
    bool has_trailing_options = take_trailing_options(reader, name, &options);
    if (has_trailing_options) /* photond 0.1.0 looked for a file with the options in its name. */
        pt_reader_hash_legacy(reader, &(pt_asset){0});
    if (options.ignored)
        pt_reader_warn(reader, "%s: line %zu: the option %.40s is ignored", file->name, file->line,
                       options.ignored);
    cJSON *maps = pt_json_get(m->json, "maps"),
          *map = pt_mtl_make_map(options.scale, options.offset);
    pt_json_set(maps, key, map);
    if (options.clamps) {
        cJSON_AddStringToObject(map, "wrap_u", "clamp");
        cJSON_AddStringToObject(map, "wrap_v", "clamp");
    }
    if (strcmp(key, "normal_texture") == 0 || strcmp(key, PT_MTL_BUMP) == 0)
        pt_json_add(map, "strength",
                    pt_json_from_float(fminf(fmaxf(options.strength, -1e6f), 1e6f)));
    uint32_t image = PT_NO_INDEX;
    if (!(has_trailing_options ? pt_reader_find_new_image
                               : pt_reader_find_image)(reader, &file->library->images, file->folder,
                                                       unquoted(pt_take_rest(&name)), &image, err))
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
        return true;
    }
    const char *key = map_key(keyword, m->from_blender);
    if (key)
        return read_map(file, m, key, line, err);
    /* Ambient terms and reflection settings stand in for light that a path tracer computes. */
    bool has_no_effect = pt_is_listed("Ka map_Ka map_ao map_aat sharpness", keyword);
    /* Exporters list their own extensions, such as "Km 0", on every material, switched off. */
    float values[3] = {0};
    pt_take_floats(&line, values, 3);
    bool is_off = !values[0] && !values[1] && !values[2] && pt_line_is_over(line);
    if (!has_no_effect && !is_off && *keyword != '#')
        pt_reader_warn(file->reader, "%s: the statement %.40s is not supported, and is left out",
                       file->name, keyword);
    return true;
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
