/* Parses the header and the elements of a PLY file: text, or binary in either byte order. */
#include "daemon/import/worker/ply/ply.h"

#include "base/parallel.h"
#include "daemon/import/worker/lines.h"
#include "daemon/import/worker/recenter.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum { INT8, UINT8, INT16, UINT16, INT32, UINT32, FLOAT32, FLOAT64, NO_TYPE } ply_type;

static const struct {
    const char *name, *other_name;
    size_t size;
    float full_color; /* The value that stands for a colour channel of 1. */
} types[NO_TYPE] = {
    {.name = "char", .other_name = "int8", .size = 1, .full_color = 127},
    {.name = "uchar", .other_name = "uint8", .size = 1, .full_color = 255},
    {.name = "short", .other_name = "int16", .size = 2, .full_color = 32767},
    {.name = "ushort", .other_name = "uint16", .size = 2, .full_color = 65535},
    {.name = "int", .other_name = "int32", .size = 4, .full_color = 255},
    {.name = "uint", .other_name = "uint32", .size = 4, .full_color = 255},
    {.name = "float", .other_name = "float32", .size = 4, .full_color = 1},
    {.name = "double", .other_name = "float64", .size = 8, .full_color = 1},
};

/* What a property is for. */
enum role {
    X,
    Y,
    Z,
    NX,
    NY,
    NZ,
    U,
    V,
    RED,
    GREEN,
    BLUE,
    ALPHA,
    TEXTURE,
    RADIUS,
    SPLAT_COLOR,
    CORNERS,
    CORNER_UVS,
    IGNORED
};

static const char *const role_names[IGNORED][3] = {
    [X] = {"x"},
    [Y] = {"y"},
    [Z] = {"z"},
    [NX] = {"nx"},
    [NY] = {"ny"},
    [NZ] = {"nz"},
    [U] = {"u", "s", "texture_u"},
    [V] = {"v", "t", "texture_v"},
    [RED] = {"red", "r", "diffuse_red"},
    [GREEN] = {"green", "g", "diffuse_green"},
    [BLUE] = {"blue", "b", "diffuse_blue"},
    [ALPHA] = {"alpha", "a"},
    [TEXTURE] = {"texnumber"},
    [RADIUS] = {"radius"},
    [SPLAT_COLOR] = {"f_dc_0"},
    [CORNERS] = {"vertex_indices", "vertex_index"},
    [CORNER_UVS] = {"texcoord"},
};

enum { MOST_ELEMENTS = 32, MOST_PROPERTIES = 256, MOST_TEXTURES = 4096 };

static const char BLANK[] = " \t\f\v\r\n\x1a";

typedef struct {
    ply_type type, count_type; /* count_type is NO_TYPE unless the property is a list. */
    enum role role;
} property;

typedef struct {
    const char *name;
    uint64_t count;
    uint32_t roles; /* A bit for each role that one of its properties has. */
    size_t property_count;
    property properties[MOST_PROPERTIES];
} element;

typedef struct {
    pt_reader *reader;
    enum { TEXT, LITTLE_ENDIAN_BYTES, BIG_ENDIAN_BYTES, NO_FORMAT } format;
    element elements[MOST_ELEMENTS];
    size_t element_count;
    char *next, *end;
    bool ran_out;        /* The data ended early, or was not a number. */
    uint64_t items_left; /* Of all elements, after the one that is being read. */
    /* What it means when a line of text goes on after an item. The first such line decides. */
    enum { UNDECIDED, ITEMS_SHARE_LINES, REST_IS_SKIPPED } long_lines;
    pt_buffer residuals; /* As in recenter.h. */
    float full_float;    /* The float that stands for a full channel: 1 or 255. */
    /* Whether faces have their own colours, UVs or textures. Triangles then go among the polygons
     * too, which keeps the faces in step with those attributes. */
    bool has_face_attributes;
    bool has_surfaces; /* Faces or triangle strips. Without them, the vertices are points. */
    pt_ply mesh;
} ply;

static ply_type find_type(const char *name) {
    ply_type type = INT8;
    while (type < NO_TYPE && strcmp(name, types[type].name) != 0 &&
           strcmp(name, types[type].other_name) != 0)
        type++;
    return type;
}

static enum role find_role(const char *name, bool is_list) {
    for (enum role role = X; role < IGNORED; role++)
        for (size_t i = 0; i < PT_COUNT(role_names[0]) && role_names[role][i]; i++)
            if (strcasecmp(name, role_names[role][i]) == 0 && is_list == (role >= CORNERS))
                return role;
    return IGNORED;
}

static bool read_property(element *e, char *line, pt_error *err) {
    const char *word = pt_take_word(&line);
    bool is_list = strcmp(word, "list") == 0;
    property p = {.count_type = is_list ? find_type(pt_take_word(&line)) : NO_TYPE};
    p.type = find_type(is_list ? pt_take_word(&line) : word);
    p.role = find_role(pt_take_word(&line), is_list);
    if (p.type == NO_TYPE || (is_list && p.count_type == NO_TYPE))
        return pt_bad_file(err, "a property has an unknown type");
    if (!e || e->property_count == MOST_PROPERTIES)
        return pt_bad_file(err, "a property must follow an element, which may have %d",
                           MOST_PROPERTIES);
    e->properties[e->property_count++] = p;
    e->roles |= 1u << p.role;
    return true;
}

static bool read_header_line(ply *p, const char *keyword, char *line, pt_error *err) {
    static const char *const formats[] = {"ascii", "binary_little_endian", "binary_big_endian"};
    if (strcmp(keyword, "property") == 0)
        return read_property(p->element_count ? &p->elements[p->element_count - 1] : NULL, line,
                             err);
    if (strcmp(keyword, "format") == 0) {
        const char *name = pt_take_word(&line);
        for (p->format = TEXT; p->format < NO_FORMAT && strcmp(name, formats[p->format]) != 0;)
            p->format++;
    } else if (strcmp(keyword, "comment") == 0 &&
               strcasecmp(pt_take_word(&line), "TextureFile") == 0) {
        if (PT_ITEM_COUNT(p->mesh.textures, char *) == MOST_TEXTURES)
            return pt_bad_file(err, "it has more than %d textures", MOST_TEXTURES);
        const char *name = pt_take_rest(&line);
        pt_buffer_append(&p->mesh.textures, (const void *)&name, sizeof name);
    } else if (strcmp(keyword, "element") == 0) {
        if (p->element_count == MOST_ELEMENTS)
            return pt_bad_file(err, "it has more than %d elements", MOST_ELEMENTS);
        element *e = &p->elements[p->element_count++];
        e->name = pt_take_word(&line);
        char *count = pt_take_word(&line), *end = NULL;
        e->count = strtoull(count, &end, 10);
        if (end == count || *end || *count == '-')
            return pt_bad_file(err, "an element needs a name and a count");
    }
    return true;
}

static bool read_header(ply *p, const pt_asset *file, pt_error *err) {
    pt_lines lines = pt_lines_of(file, false);
    char *line = pt_next_line(&lines);
    if (!line || strcmp(pt_take_word(&line), "ply") != 0)
        return pt_bad_file(err, "it is not a PLY file");
    p->format = NO_FORMAT;
    while ((line = pt_next_line(&lines))) {
        const char *keyword = pt_take_word(&line);
        if (strcmp(keyword, "end_header") == 0) {
            p->end = lines.end;
            p->next = PT_MIN(lines.next, lines.end);
            return p->format != NO_FORMAT || pt_bad_file(err, "its header names no known format");
        }
        if (!read_header_line(p, keyword, line, err))
            return pt_fail_in(err, "line %zu", lines.number);
    }
    return pt_bad_file(err, "its header has no end_header");
}

/* The value at a place in a binary file. The file must hold all of the value. */
static inline double binary_value(const ply *p, const char *at, ply_type type) {
    size_t size = types[type].size;
    union {
        uint64_t bits;
        int8_t i8;
        uint8_t u8;
        int16_t i16;
        uint16_t u16;
        int32_t i32;
        uint32_t u32;
        float f32;
        double f64;
    } v = {0};
    if (p->end - at >= (ptrdiff_t)sizeof v)
        memcpy(&v, at, sizeof v);
    else
        memcpy(&v, at, size);
    if (p->format == BIG_ENDIAN_BYTES)
        v.bits = __builtin_bswap64(v.bits) >> (64 - 8 * size);
    switch (type) {
    case INT8:
        return v.i8;
    case UINT8:
        return v.u8;
    case INT16:
        return v.i16;
    case UINT16:
        return v.u16;
    case INT32:
        return v.i32;
    case UINT32:
        return v.u32;
    case FLOAT32:
        return v.f32;
    default:
        return v.f64;
    }
}

static inline double next_value(ply *p, ply_type type) {
    const char *start = p->next;
    if (p->format == TEXT) {
        double value = strtod(start, &p->next);
        p->ran_out |= p->next == start;
        return p->next != start && pt_take_nan_ending(&p->next) ? NAN : value;
    }
    if ((size_t)(p->end - start) < types[type].size) {
        p->ran_out = true;
        return 0;
    }
    p->next += types[type].size;
    return binary_value(p, start, type);
}

static uint32_t as_index(double value) {
    return value >= 0 && value < PT_NO_INDEX ? (uint32_t)value : PT_NO_INDEX;
}

static uint32_t next_index(ply *p, ply_type type) {
    return as_index(next_value(p, type));
}

/* Reads one list property. Returns the number of corners if the list is a face's vertex indices and
 * has at least three; else 0. */
static uint32_t read_list(ply *p, const property *list, bool is_face) {
    uint32_t count = next_index(p, list->count_type), *out = NULL;
    p->ran_out |= count > (size_t)(p->end - p->next);
    if (!p->ran_out && is_face && list->role == CORNERS && count >= 3) {
        bool plain = count == 3 && !p->has_face_attributes;
        if (!plain)
            pt_buffer_append(&p->mesh.polygons, &count, sizeof count);
        out = pt_buffer_extend(plain ? &p->mesh.indices : &p->mesh.polygons, count * sizeof *out);
    }
    for (uint32_t i = 0; i < count && !p->ran_out; i++) {
        if (is_face && list->role == CORNER_UVS) {
            float value = (float)next_value(p, list->type);
            pt_buffer_append(&p->mesh.corner_uvs, &(float){i % 2 ? 1 - value : value},
                             sizeof value);
            continue;
        }
        uint32_t index = next_index(p, list->type);
        if (out)
            out[i] = index;
    }
    return out ? count : 0;
}

static bool has_roles(const element *e, enum role first, enum role last) {
    uint32_t wanted = (2u << last) - (1u << first);
    return (e->roles & wanted) == wanted;
}

/* Counts the lines that are not blank, after the one that `text` is in. */
static uint64_t count_later_lines(const char *text) {
    uint64_t count = 0;
    for (;; count++) {
        text += strcspn(text, "\r\n");
        text += strspn(text, BLANK);
        if (!*text)
            return count;
    }
}

/* An item normally has a line to itself, and then anything more on the line is a property that the
 * header does not list. But a file with fewer lines than items must have several on a line. */
static void end_text_item(ply *p, const element *e) {
    p->next += strspn(p->next, " \t");
    if (!*p->next || *p->next == '\r' || *p->next == '\n' || p->ran_out)
        return;
    if (p->long_lines == UNDECIDED) {
        p->long_lines =
            count_later_lines(p->next) < p->items_left ? ITEMS_SHARE_LINES : REST_IS_SKIPPED;
        if (p->long_lines == REST_IS_SKIPPED)
            pt_reader_warn(p->reader,
                           "a line of \"%.40s\" has more than the header lists; the rest of such "
                           "lines is ignored",
                           e->name);
    }
    if (p->long_lines == REST_IS_SKIPPED)
        p->next += strcspn(p->next, "\r\n");
}

static inline void note_value(const ply *p, const property *q, double value, float *values,
                              double position[3]) {
    values[q->role] = (float)value;
    if (q->role <= Z)
        position[q->role] = value;
    else if (q->role >= RED && q->role <= ALPHA)
        values[q->role] /= q->type >= FLOAT32 ? p->full_float : types[q->type].full_color;
}

/* Reads one item of an element into `values`, indexed by role, and its position in full precision.
 * Returns a face's number of corners. */
static inline uint32_t read_item(ply *p, const element *e, bool is_face, float *values,
                                 double position[3]) {
    uint32_t corners = 0;
    for (const property *q = e->properties; q < e->properties + e->property_count; q++) {
        if (q->count_type != NO_TYPE) {
            corners += read_list(p, q, is_face);
            continue;
        }
        note_value(p, q, next_value(p, q->type), values, position);
    }
    p->items_left--;
    if (p->format == TEXT)
        end_text_item(p, e);
    return corners;
}

/* The float that stands for a full colour channel. Some exporters write floats up to 255, so this
 * scans ahead through the element for a value that shows that. */
static float find_full_float(ply *p, const element *e) {
    bool floats = false, bytes = false;
    for (const property *q = e->properties; q < e->properties + e->property_count; q++)
        floats |= q->role == RED && q->type >= FLOAT32;
    char *start = p->next;
    uint64_t items_left = p->items_left;
    p->full_float = 1;
    for (size_t i = 0; floats && !bytes && !p->ran_out && i < e->count; i++) {
        float values[IGNORED + 1] = {0};
        read_item(p, e, false, values, (double[3]){0});
        bytes = fmaxf(values[RED], fmaxf(values[GREEN], values[BLUE])) >= PT_LEAST_BYTE_COLOR;
    }
    p->next = start;
    p->items_left = items_left;
    p->ran_out = false;
    return bytes ? 255 : 1;
}

/* Completes the face that was just read. Its UVs begin `uv_start` bytes into corner_uvs, and are
 * cut or padded to two floats for each corner. */
static void add_face_attributes(ply *p, const element *e, uint32_t corners, size_t uv_start,
                                const float *values) {
    pt_buffer *uvs = &p->mesh.corner_uvs;
    size_t size =
        uv_start + (has_roles(e, CORNER_UVS, CORNER_UVS) ? corners * 2 * sizeof(float) : 0);
    pt_buffer_truncate(uvs, size);
    while (uvs->size < size && !uvs->failed)
        pt_buffer_append(uvs, &(float){0}, sizeof(float));
    if (corners && has_roles(e, RED, BLUE))
        pt_buffer_append(&p->mesh.face_colors, &(uint32_t){pt_pack_srgb_color(&values[RED])},
                         sizeof(uint32_t));
    if (corners && has_roles(e, TEXTURE, TEXTURE)) {
        uint32_t texture =
            values[TEXTURE] >= 0 ? (uint32_t)fminf(values[TEXTURE], MOST_TEXTURES) : PT_NO_INDEX;
        pt_buffer_append(&p->mesh.face_textures, &texture, sizeof texture);
    }
}

/* Allocates a vertex attribute, if the element has all the roles from `first` to `last`; else NULL.
 */
static void *vertex_array(ply *p, const element *e, enum role first, enum role last, size_t size,
                          pt_error *err) {
    return has_roles(e, first, last) ? pt_arena_alloc(&p->reader->arena, e->count, size, err)
                                     : NULL;
}

/* Where an element's items go. All are NULL unless the items are vertices. */
typedef struct {
    float *positions, *normals, *uvs, *radii;
    uint32_t *colors;
} vertex_arrays;

static inline void store_vertex(const vertex_arrays *out, size_t i, const float *values) {
    memcpy(out->positions + 3 * i, &values[X], 3 * sizeof(float));
    if (out->normals)
        memcpy(out->normals + 3 * i, &values[NX], 3 * sizeof(float));
    if (out->uvs) {
        out->uvs[2 * i] = values[U];
        out->uvs[2 * i + 1] = 1.0f - values[V];
    }
    if (out->radii)
        out->radii[i] = values[RADIUS];
    if (out->colors)
        out->colors[i] = pt_pack_srgb_color(&values[RED]);
}

/* A binary element whose items all seem to have one size, so that each core can find its share. */
typedef struct {
    const ply *p;
    const element *e;
    size_t item_size;
    vertex_arrays vertices;
    uint32_t *indices;
    const property *corners;  /* The list of a face's vertices, which is its only list. */
    size_t corners_offset;    /* In an item. */
    atomic_bool is_irregular; /* An item needs more than these loops do. */
} regular_element;

static void read_regular_vertices(void *context, size_t begin, size_t end) {
    regular_element *r = context;
    const element *e = r->e;
    const char *at = r->p->next + begin * r->item_size;
    float values[IGNORED + 1] = {[ALPHA] = 1.0f};
    double position[3] = {0};
    for (size_t i = begin; i < end && !r->is_irregular; i++) {
        for (const property *q = e->properties; q < e->properties + e->property_count; q++) {
            note_value(r->p, q, binary_value(r->p, at, q->type), values, position);
            at += types[q->type].size;
        }
        store_vertex(&r->vertices, i, values);
        if (pt_has_residual(position, &values[X]))
            r->is_irregular = true;
    }
}

static void read_regular_triangles(void *context, size_t begin, size_t end) {
    regular_element *r = context;
    const property list = *r->corners;
    for (size_t i = begin; i < end && !r->is_irregular; i++) {
        const char *at = r->p->next + i * r->item_size + r->corners_offset;
        if (as_index(binary_value(r->p, at, list.count_type)) != 3)
            r->is_irregular = true;
        at += types[list.count_type].size;
        for (size_t k = 0; k < 3; k++, at += types[list.type].size)
            r->indices[3 * i + k] = as_index(binary_value(r->p, at, list.type));
    }
}

/* Reads vertices without lists, or plain triangles, on all cores. Returns false, with nothing
 * consumed, for any other element, and for one that the file is too short for. */
static bool read_regular_element(ply *p, const element *e, bool is_face, vertex_arrays vertices) {
    enum { ITEMS_AT_A_TIME = 1 << 17 };
    if (p->format == TEXT || !e->count || !(is_face || vertices.positions) ||
        p->has_face_attributes)
        return false;
    regular_element r = {.p = p, .e = e, .vertices = vertices};
    for (const property *q = e->properties; q < e->properties + e->property_count; q++) {
        if (q->count_type == NO_TYPE) {
            r.item_size += types[q->type].size;
            continue;
        }
        if (!is_face || q->role != CORNERS)
            return false;
        r.corners = q;
        r.corners_offset = r.item_size;
        r.item_size += types[q->count_type].size + 3 * types[q->type].size;
    }
    if (e->count * r.item_size > (size_t)(p->end - p->next))
        return false;
    if (is_face) {
        size_t bytes = e->count * sizeof(uint32_t[3]);
        r.indices = pt_buffer_extend(&p->mesh.indices, bytes);
        if (!r.indices)
            return false;
        pt_prefer_huge_pages(r.indices, bytes);
    }
    pt_parallel_for(e->count, ITEMS_AT_A_TIME,
                    is_face ? read_regular_triangles : read_regular_vertices, &r);
    if (r.is_irregular && is_face)
        pt_buffer_free(&p->mesh.indices);
    if (r.is_irregular)
        return false;
    p->next += e->count * r.item_size;
    p->items_left -= e->count;
    return true;
}

static bool read_element(ply *p, const element *e, pt_error *err) {
    bool is_face = strcmp(e->name, "face") == 0;
    vertex_arrays out = {0};
    if (e->property_count &&
        (e->count > (size_t)(p->end - p->next) / e->property_count || e->count >= PT_NO_INDEX))
        return pt_bad_file(err, "it is too short for %" PRIu64 " of the element \"%s\"", e->count,
                           e->name);
    if (strcmp(e->name, "vertex") == 0) {
        err->kind = PT_OK;
        pt_buffer_truncate(&p->residuals, 0);
        p->mesh.submesh.positions = out.positions =
            vertex_array(p, e, X, Z, 3 * sizeof(float), err);
        p->mesh.submesh.normals = out.normals = vertex_array(p, e, NX, NZ, 3 * sizeof(float), err);
        p->mesh.submesh.uvs = out.uvs = vertex_array(p, e, U, V, 2 * sizeof(float), err);
        p->mesh.submesh.colors = out.colors = vertex_array(p, e, RED, BLUE, sizeof(uint32_t), err);
        if (!p->has_surfaces)
            p->mesh.submesh.radii = out.radii =
                vertex_array(p, e, RADIUS, RADIUS, sizeof(float), err);
        if (has_roles(e, SPLAT_COLOR, SPLAT_COLOR))
            pt_reader_warn(p->reader, "of its Gaussian splats, only the positions are read");
        p->mesh.submesh.vertex_count = (uint32_t)e->count;
        if (err->kind)
            return false;
        if (!out.positions)
            return pt_bad_file(err, "its vertices have no x, y and z");
    }
    p->full_float = find_full_float(p, e);
    p->has_face_attributes =
        is_face && (has_roles(e, RED, BLUE) || has_roles(e, CORNER_UVS, CORNER_UVS) ||
                    has_roles(e, TEXTURE, TEXTURE));
    if (read_regular_element(p, e, is_face, out))
        return true;
    for (size_t i = 0; i < e->count && e->property_count; i++) {
        float values[IGNORED + 1] = {[ALPHA] = 1.0f};
        size_t uv_start = p->mesh.corner_uvs.size;
        double position[3] = {0};
        uint32_t corners = read_item(p, e, is_face, values, position);
        if (p->has_face_attributes)
            add_face_attributes(p, e, corners, uv_start, values);
        if (p->ran_out)
            return pt_bad_file(err, "its data ends, or is not a number, at %s %zu of %" PRIu64,
                               e->name, i, e->count);
        if (out.positions) {
            store_vertex(&out, i, values);
            pt_residuals_add(&p->residuals, i, position, &values[X]);
        }
    }
    return true;
}

/* Checks what the header says of the faces, so that a file over the limit fails before its data is
 * read. */
static bool check_faces(ply *p, pt_error *err) {
    bool seen = false;
    for (const element *e = p->elements; e < p->elements + p->element_count; e++) {
        p->items_left += e->property_count ? e->count : 0;
        p->has_surfaces |= e->count && pt_is_listed("face tristrips", e->name);
        if (strcmp(e->name, "tristrips") == 0)
            pt_reader_warn(p->reader, "triangle strips are left out");
        if (e->count && pt_is_listed("edge material range_grid multi_texture_face", e->name))
            pt_reader_warn(p->reader, "its element \"%s\" is left out", e->name);
        if (strcmp(e->name, "face") != 0 || !e->count)
            continue;
        size_t lists = 0;
        for (const property *q = e->properties; q < e->properties + e->property_count; q++)
            lists += q->role == CORNERS;
        if (seen || lists != 1)
            return pt_bad_file(err,
                               "it must have one element \"face\", with one list vertex_indices");
        if (!pt_reader_check_triangles(p->reader, e->count, err))
            return false;
        seen = true;
    }
    return true;
}

/* Space and zero bytes after the last element are only padding. */
static void warn_of_excess(const ply *p) {
    const char *at = p->next;
    while (at < p->end && strchr(BLANK, *at))
        at++;
    if (at < p->end)
        pt_reader_warn(p->reader, "it has more data than its header lists; the rest is left out");
}

bool pt_read_ply(pt_reader *reader, const pt_asset *file, pt_error *err) {
    ply *p = pt_arena_alloc(&reader->arena, 1, sizeof *p, err);
    if (!p)
        return false;
    p->reader = reader;
    pt_buffer *const buffers[] = {&p->mesh.indices,    &p->mesh.polygons,      &p->mesh.face_colors,
                                  &p->mesh.corner_uvs, &p->mesh.face_textures, &p->mesh.textures,
                                  &p->residuals};
    bool done = read_header(p, file, err);
    if (done)
        done = check_faces(p, err);
    if (reader->resolver && !p->mesh.textures.size)
        return done;
    for (size_t i = 0; done && i < p->element_count; i++)
        done = read_element(p, &p->elements[i], err);
    for (size_t i = 0; i < PT_COUNT(buffers); i++)
        done = done && pt_buffer_check(buffers[i], err);
    if (done) {
        warn_of_excess(p);
        pt_recenter(reader, (float *)p->mesh.submesh.positions, p->mesh.submesh.vertex_count,
                    &p->residuals);
        done = (p->has_surfaces ? pt_ply_make_mesh : pt_ply_make_points)(reader, &p->mesh, err);
    }
    for (size_t i = 0; i < PT_COUNT(buffers); i++)
        pt_buffer_free(buffers[i]);
    return done;
}
