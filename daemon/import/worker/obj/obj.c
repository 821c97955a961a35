/* Parses the statements of a Wavefront OBJ file into lists of vertices and faces. */
#include "daemon/import/worker/obj/obj.h"

#include "base/text.h"
#include "daemon/import/worker/lines.h"
#include "daemon/import/worker/recenter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    pt_reader *reader;
    pt_obj obj;
    pt_map groups, materials;
    const char *group_name, *material_name;
    pt_obj_face face; /* The state that the next face gets. */
    bool names_changed, warned_of_garbling, warned_of_vertex, warned_of_normal;
    pt_buffer residuals; /* As in recenter.h. */
    pt_buffer colors; /* RGBA floats for each vertex up to the last coloured one; NaNs for a vertex
                         without. */
} parser;

static bool read_vertex(parser *p, char *line, pt_error *err) {
    static const float none[4] = {NAN, NAN, NAN, NAN};
    double values[7] = {0, 0, 0, 1, 1, 1, 1};
    size_t count = pt_take_doubles(&line, values, PT_COUNT(values));
    if (count < 3)
        return pt_bad_file(err, "v needs three numbers, with points for decimals");
    /* A fourth number alone is a weight, which only free-form surfaces use. */
    if ((count == 5 || !pt_line_is_over(line)) && !p->warned_of_vertex) {
        pt_reader_warn(
            p->reader,
            "line %zu: v has more than a position and a colour; the rest of such lines is ignored",
            p->face.line);
        p->warned_of_vertex = true;
    }
    float rounded[7];
    for (size_t i = 0; i < PT_COUNT(values); i++)
        rounded[i] = (float)values[i];
    size_t vertex = p->obj.positions.size / 12;
    while (count >= 6 && p->colors.size / sizeof none < vertex && !p->colors.failed)
        pt_buffer_append(&p->colors, none, sizeof none);
    if (count >= 6)
        pt_buffer_append(&p->colors, &rounded[3], sizeof none);
    pt_residuals_add(&p->residuals, vertex, values, rounded);
    pt_buffer_append(&p->obj.positions, rounded, 3 * sizeof(float));
    return true;
}

static void read_normal(parser *p, char *line) {
    float values[3];
    if (pt_take_floats(&line, values, 3) != 3) {
        memset(values, 0, sizeof values); /* A zero normal means that the face's own is used. */
        if (!p->warned_of_normal)
            pt_reader_warn(p->reader,
                           "line %zu: vn needs three numbers, with points for decimals; faces with "
                           "such a normal are flat",
                           p->face.line);
        p->warned_of_normal = true;
    }
    pt_buffer_append(&p->obj.normals, values, sizeof values);
}

static void pack_colors(parser *p) {
    const float *colors = PT_ITEMS(p->colors, float);
    size_t count = p->colors.size / (4 * sizeof(float));
    float full = 1;
    for (size_t i = 0; i < 4 * count; i++)
        full = i % 4 < 3 && colors[i] >= PT_LEAST_BYTE_COLOR ? 255 : full;
    for (size_t i = 0; count && i < p->obj.positions.size / 12; i++) {
        const float *c = i < count && !isnan(colors[4 * i]) ? colors + 4 * i : NULL;
        uint32_t packed =
            c ? pt_pack_srgb_color((const float[]){c[0] / full, c[1] / full, c[2] / full, c[3]})
              : UINT32_MAX;
        pt_buffer_append(&p->obj.colors, &packed, sizeof packed);
    }
}

/* An index counts from 1, or if negative, back from the `known` items read so far. Some exporters
 * write 0 for none, which becomes PT_NO_INDEX. */
static bool take_index(char **cursor, size_t known, uint32_t *index) {
    const char *start = *cursor;
    long long value = strtoll(start, cursor, 10);
    long long resolved = value < 0 ? value + (long long)known : value - 1;
    *index = (uint32_t)resolved;
    return *cursor != start && (!value || (resolved >= 0 && resolved < PT_NO_INDEX));
}

static bool read_corner(const pt_obj *obj, char *word, pt_obj_corner *corner) {
    *corner = (pt_obj_corner){.position = 0, .uv = PT_NO_INDEX, .normal = PT_NO_INDEX};
    if (!take_index(&word, obj->positions.size / 12, &corner->position) ||
        corner->position == PT_NO_INDEX)
        return false;
    if (*word == '/' && *++word && *word != '/' &&
        !take_index(&word, obj->uvs.size / 8, &corner->uv))
        return false;
    if (*word == '/' && *++word && !take_index(&word, obj->normals.size / 12, &corner->normal))
        return false;
    return !*word || *word == '#';
}

static bool intern_name(pt_map *numbers, pt_buffer *names, const char *name, uint32_t *number,
                        pt_error *err) {
    *number = pt_map_get(numbers, name);
    if (*number != PT_MAP_MISSING)
        return true;
    *number = (uint32_t)(names->size / sizeof name);
    pt_buffer_append(names, &name, sizeof name);
    if (!pt_buffer_check(names, err))
        return false;
    return pt_map_put(numbers, name, *number, err);
}

static bool read_face(parser *p, char *line, pt_error *err) {
    pt_obj *obj = &p->obj;
    if (p->names_changed) {
        if (!intern_name(&p->groups, &obj->group_names, p->group_name, &p->face.group, err))
            return false;
        if (!intern_name(&p->materials, &obj->material_names, p->material_name, &p->face.material,
                         err))
            return false;
    }
    p->names_changed = false;
    p->face.first_corner = obj->corners.size / sizeof(pt_obj_corner);
    for (p->face.corner_count = 0; !pt_line_is_over(line); p->face.corner_count++) {
        char *word = pt_take_word(&line);
        pt_obj_corner corner;
        if (!read_corner(obj, word, &corner))
            return pt_bad_file(err, "\"%.40s\" names no vertex", word);
        pt_buffer_append(&obj->corners, &corner, sizeof corner);
    }
    if (p->face.corner_count >= 3)
        pt_buffer_append(&obj->faces, &p->face, sizeof p->face);
    else
        pt_reader_warn(p->reader, "faces with fewer than three corners are left out");
    return pt_reader_check_triangles(p->reader, obj->faces.size / sizeof p->face, err);
}

/* For a statement that is not read. Only the first line that is no statement at all is reported. */
static void warn_of_statement(parser *p, const char *keyword) {
    /* The parts of a free-form surface, and hints for Wavefront's own renderer. */
    static const char without_effect[] =
        "vp mg cstype deg bmat step curv2 parm trim hole scrv sp end con ctech stech bevel "
        "c_interp d_interp lod shadow_obj trace_obj";
    if (pt_is_listed("l p curv surf", keyword)) {
        pt_reader_warn(p->reader, "points, lines and free-form surfaces are left out");
    } else if (pt_is_listed("call csh maplib usemap", keyword)) {
        pt_reader_warn(p->reader, "the statement %s is not supported, and is left out", keyword);
    } else if (strcmp(keyword, "#MRGB") == 0) {
        pt_reader_warn(p->reader, "ZBrush's polypaint is left out; export PLY to keep it");
    } else if (*keyword && *keyword != '#' && *keyword != '\x1a' && !p->warned_of_garbling &&
               !pt_is_listed(without_effect, keyword)) {
        p->warned_of_garbling = true;
        pt_reader_warn(p->reader, "line %zu: \"%.40s\" is no statement; such lines are left out",
                       p->face.line, keyword);
    }
}

static bool read_statement(parser *p, char *line, pt_error *err) {
    line +=
        pt_bom_length(line, strnlen(line, 3)); /* Concatenated files have a BOM in the middle. */
    const char *keyword = pt_take_word(&line);
    float values[3] = {0};
    if (p->reader->resolver && strcmp(keyword, "mtllib") != 0)
        return true;
    if (strcmp(keyword, "v") == 0)
        return read_vertex(p, line, err);
    if (strcmp(keyword, "f") == 0)
        return read_face(p, line, err);
    if (strcmp(keyword, "mtllib") == 0)
        return pt_mtl_read(p->reader, &p->obj.library, line, err);
    if (strcmp(keyword, "vn") == 0) {
        read_normal(p, line);
    } else if (strcmp(keyword, "vt") == 0) {
        size_t count = pt_take_floats(&line, values, 2);
        if (!count || (count == 1 && !pt_line_is_over(line)))
            return pt_bad_file(err, "vt needs numbers, with points for decimals");
        values[1] = 1.0f - values[1];
        pt_buffer_append(&p->obj.uvs, values, 2 * sizeof(float));
    } else if (strcmp(keyword, "o") == 0 || strcmp(keyword, "g") == 0 ||
               strcmp(keyword, "usemtl") == 0) {
        *(keyword[0] == 'u' ? &p->material_name : &p->group_name) = pt_take_rest(&line);
        p->names_changed = true;
    } else if (strcmp(keyword, "s") == 0) {
        const char *group = pt_take_word(&line);
        p->face.smoothing = strcmp(group, "on") == 0 ? 1 : (uint32_t)strtoul(group, NULL, 10);
    } else {
        warn_of_statement(p, keyword);
    }
    return true;
}

bool pt_read_obj(pt_reader *reader, const pt_asset *file, pt_error *err) {
    if (memchr(file->data, 0, PT_MIN(file->size - 1, 256)))
        return pt_bad_file(err, "it is not an OBJ file, or " PT_UTF16_ADVICE);
    parser p = {.reader = reader, .group_name = "", .material_name = "", .names_changed = true};
    pt_obj *obj = &p.obj;
    pt_buffer *const buffers[] = {&obj->positions,   &obj->normals,        &obj->uvs,
                                  &obj->colors,      &obj->corners,        &obj->faces,
                                  &obj->group_names, &obj->material_names, &p.colors,
                                  &p.residuals};
    pt_lines lines = pt_lines_of(file, true);
    bool done = true;
    for (char *line = pt_next_line(&lines); line && done; line = pt_next_line(&lines)) {
        p.face.line = lines.number;
        done = read_statement(&p, line, err) || pt_fail_in(err, "line %zu", lines.number);
    }
    pack_colors(&p);
    for (size_t i = 0; i < PT_COUNT(buffers); i++)
        done = done && pt_buffer_check(buffers[i], err);
    if (done &&
        pt_has_partial_alpha(PT_ITEMS(obj->colors, uint32_t), PT_ITEM_COUNT(obj->colors, uint32_t)))
        pt_reader_warn(reader, PT_VERTEX_ALPHA_WARNING);
    if (done && !obj->positions.size)
        done = pt_bad_file(err, "it has no vertices; is it an OBJ file?");
    if (done) {
        pt_recenter(reader, PT_ITEMS(obj->positions, float), obj->positions.size / 12,
                    &p.residuals);
        done = pt_obj_make_meshes(reader, obj, err);
    }
    for (size_t i = 0; i < PT_COUNT(buffers); i++)
        pt_buffer_free(buffers[i]);
    pt_map_free(&p.groups);
    pt_map_free(&p.materials);
    pt_mtl_library_free(&obj->library);
    return done;
}
