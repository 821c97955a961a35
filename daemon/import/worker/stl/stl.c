/* STL, binary and text. Facets are shaded flat. Their winding gives the front; their stored normals
 * are ignored. */
#include "daemon/import/worker/lines.h"
#include "daemon/import/worker/recenter.h"

#include <string.h>
#include <strings.h>

enum { HEADER = 84, FACET = 50, TRIANGLE_BYTES = 36 };

static bool read_facets(const pt_asset *file, pt_buffer *positions, pt_buffer *residuals,
                        pt_error *err) {
    pt_lines lines = pt_lines_of(file, false);
    bool solid = false;
    int corners = 0;
    for (char *line = pt_next_line(&lines); line; line = pt_next_line(&lines)) {
        for (char *word = pt_take_word(&line); *word; word = pt_take_word(&line)) {
            double point[3];
            if (strcasecmp(word, "solid") == 0 || strcasecmp(word, "endsolid") == 0) {
                solid = true;
                break;
            }
            if (!solid)
                return pt_bad_file(err, "it is not an STL file");
            if (strcasecmp(word, "vertex") == 0) {
                if (pt_take_doubles(&line, point, 3) != 3)
                    return pt_bad_file(
                        err, "line %zu: a vertex needs three numbers, with points for decimals",
                        lines.number);
                const float rounded[3] = {(float)point[0], (float)point[1], (float)point[2]};
                pt_residuals_add(residuals, positions->size / (3 * sizeof(float)), point, rounded);
                pt_buffer_append(positions, rounded, sizeof rounded);
                corners++;
            } else if (strcasecmp(word, "endloop") == 0) {
                if (corners != 3)
                    return pt_bad_file(err, "line %zu: a facet has %d vertices, not 3",
                                       lines.number, corners);
                corners = 0;
            }
        }
    }
    return corners == 0 || pt_bad_file(err, "it ends in the middle of a facet");
}

static bool read_text(pt_reader *reader, const pt_asset *file, pt_buffer *positions,
                      pt_error *err) {
    pt_buffer residuals = {0};
    bool done = read_facets(file, positions, &residuals, err) && pt_buffer_check(&residuals, err);
    if (done)
        pt_recenter(reader, PT_ITEMS(*positions, float), positions->size / (3 * sizeof(float)),
                    &residuals);
    pt_buffer_free(&residuals);
    return done;
}

/* A facet's last two bytes may be a colour, with five bits for each channel, in one of two
 * conventions. Materialise: the header has "COLOR=" and a default colour, and a facet whose top bit
 * is clear has its own, with red in the lowest bits. VisCAM: a facet whose top bit is set has a
 * colour, with blue in the lowest bits, and other facets are grey. */
static bool read_colors(pt_reader *reader, const pt_asset *file, pt_submesh *submesh,
                        pt_error *err) {
    const unsigned char *data = (const unsigned char *)file->data;
    const unsigned char *materialise = memmem(data, HEADER - 8, "COLOR=", 6);
    uint32_t fallback = pt_pack_color((const float[]){0.8f, 0.8f, 0.8f, 1});
    bool has_colors = materialise, all_zero = true;
    for (size_t i = 1; i <= submesh->triangle_count; i++) {
        const unsigned char *end = data + HEADER + i * FACET;
        has_colors |= end[-1] >> 7;
        all_zero &= !end[-1] && !end[-2];
    }
    if (materialise)
        fallback = pt_pack_srgb_color((const float[]){(float)materialise[6] / 255,
                                                      (float)materialise[7] / 255,
                                                      (float)materialise[8] / 255, 1});
    if (!has_colors)
        return true;
    uint32_t *colors = pt_arena_alloc(&reader->arena, submesh->vertex_count, sizeof *colors, err);
    if (!colors)
        return false;
    for (size_t i = 0; i < submesh->triangle_count; i++) {
        const unsigned char *end = data + HEADER + (i + 1) * FACET;
        unsigned bits = end[-2] | (unsigned)end[-1] << 8;
        float rgba[4] = {0, 0, 0, 1};
        for (int channel = 0; channel < 3; channel++)
            rgba[materialise ? channel : 2 - channel] = (float)(bits >> 5 * channel & 31) / 31;
        bool has_own_color = !all_zero && bits >> 15 == !materialise;
        colors[3 * i] = colors[3 * i + 1] = colors[3 * i + 2] =
            has_own_color ? pt_pack_srgb_color(rgba) : fallback;
    }
    submesh->colors = colors;
    return true;
}

static bool read_binary(pt_reader *reader, const pt_asset *file, pt_buffer *positions,
                        pt_error *err) {
    uint32_t stated = 0;
    memcpy(&stated, file->data + HEADER - sizeof stated, sizeof stated);
    /* A file that was written as a stream may have left its count at 0. */
    size_t held = (file->size - HEADER) / FACET, count = stated ? stated : held;
    if (count > held)
        return pt_bad_file(err, "it ends after %zu of its %zu triangles", held, count);
    const char *unread = file->data + HEADER + count * FACET;
    /* Padding is one byte over and over. */
    if (count < held && memcmp(unread, unread + 1, FACET - 1) != 0)
        pt_reader_warn(reader, "its header counts %zu triangles, and what follows them is left out",
                       count);
    if (!pt_reader_check_triangles(reader, count, err))
        return false;
    char *out = pt_buffer_extend(positions, count * TRIANGLE_BYTES);
    for (size_t i = 0; out && i < count; i++)
        memcpy(out + i * TRIANGLE_BYTES, file->data + HEADER + i * FACET + 3 * sizeof(float),
               TRIANGLE_BYTES);
    return true;
}

static bool make_model(pt_reader *reader, const pt_asset *file, bool binary,
                       const pt_buffer *positions, pt_error *err) {
    size_t count = positions->size / TRIANGLE_BYTES;
    if (!pt_reader_check_triangles(reader, count, err))
        return false;
    uint32_t *indices = pt_arena_alloc(&reader->arena, count * 3, sizeof *indices, err);
    if (!indices)
        return false;
    for (uint32_t i = 0; i < count * 3; i++)
        indices[i] = i;
    pt_submesh submesh = {.positions = (const float *)positions->data,
                          .indices = indices,
                          .vertex_count = (uint32_t)count * 3,
                          .triangle_count = (uint32_t)count};
    if (binary && !read_colors(reader, file, &submesh, err))
        return false;
    pt_reader_add_plain_material(reader, submesh.colors, PT_NO_INDEX);
    pt_reader_add_node(reader, NULL, 0);
    return pt_reader_add_submesh(reader, pt_reader_add_mesh(reader), &submesh, err);
}

bool pt_read_stl(pt_reader *reader, const pt_asset *file, pt_error *err) {
    /* A binary header may begin with "solid" too, but a count that fits in memory has a zero or a
     * control byte in it, and text has neither. */
    bool binary = file->size >= HEADER && (unsigned char)file->data[HEADER - 1] < '\t';
    pt_buffer positions = {0};
    bool done = binary ? read_binary(reader, file, &positions, err)
                       : read_text(reader, file, &positions, err);
    if (done)
        done = pt_buffer_check(&positions, err);
    if (done)
        done = make_model(reader, file, binary, &positions, err);
    pt_buffer_free(&positions);
    return done;
}
