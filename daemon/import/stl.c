/* STL, binary and text. Faces are flat, and their winding counts, not their stored normal. */
#include "daemon/import/lines.h"
#include "daemon/import/reader.h"

#include <string.h>
#include <strings.h>

enum { HEADER = 84, FACET = 50, TRIANGLE_BYTES = 36 };

static bool read_text(const pt_asset *file, pt_buffer *positions, pt_error *err) {
    pt_lines lines = pt_lines_of(file, false);
    bool solid = false;
    int corners = 0;
    for (char *line = pt_next_line(&lines); line; line = pt_next_line(&lines)) {
        for (char *word = pt_take_word(&line); *word; word = pt_take_word(&line)) {
            float point[3];
            if (strcasecmp(word, "solid") == 0 || strcasecmp(word, "endsolid") == 0) {
                solid = true;
                break;
            }
            if (!solid)
                return pt_bad_file(err, "it is not an STL file");
            if (strcasecmp(word, "vertex") == 0) {
                if (pt_take_floats(&line, point, 3) != 3)
                    return pt_bad_file(err, "line %zu: a vertex needs three numbers", lines.number);
                pt_buffer_append(positions, point, sizeof point);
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

static bool read_positions(const pt_asset *file, pt_buffer *positions, pt_error *err) {
    /* A binary header may begin with "solid" too, but a count that fits in memory has a zero or a
     * control byte in it, and text has neither. */
    if (file->size < HEADER || (unsigned char)file->data[HEADER - 1] >= '\t')
        return read_text(file, positions, err);
    uint32_t count = 0;
    memcpy(&count, file->data + HEADER - sizeof count, sizeof count);
    if (count > (file->size - HEADER) / FACET)
        return pt_bad_file(err, "it ends after %zu of its %u triangles",
                           (file->size - HEADER) / FACET, count);
    char *out = pt_buffer_extend(positions, (size_t)count * TRIANGLE_BYTES);
    for (size_t i = 0; out && i < count; i++)
        memcpy(out + i * TRIANGLE_BYTES, file->data + HEADER + i * FACET + 3 * sizeof(float),
               TRIANGLE_BYTES);
    return true;
}

bool pt_read_stl(pt_reader *reader, const pt_asset *file, pt_error *err) {
    pt_buffer positions = {0};
    bool done = read_positions(file, &positions, err) && pt_buffer_check(&positions, err);
    size_t count = positions.size / TRIANGLE_BYTES;
    uint32_t *indices = done && pt_reader_has_room(reader, count, err)
                            ? pt_arena_alloc(&reader->arena, count * 3, sizeof *indices, err)
                            : NULL;
    for (uint32_t i = 0; indices && i < count * 3; i++)
        indices[i] = i;
    done = indices && pt_reader_add_only_part(reader,
                                              (pt_part){.positions = (const float *)positions.data,
                                                        .indices = indices,
                                                        .vertex_count = (uint32_t)count * 3,
                                                        .triangle_count = (uint32_t)count},
                                              err);
    pt_buffer_free(&positions);
    return done;
}
