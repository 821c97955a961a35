/* Checks the arrays that the converter sends, and hands them to polygon.c and to OpenSubdiv. */
#include "daemon/import/worker/usd/surfaces.h"

#include "daemon/import/indices.h"
#include "daemon/import/worker/child_memory.h"
#include "daemon/import/worker/polygon.h"
#include "daemon/import/worker/usd/subdivision.h"

static bool refuse(pt_error *err) {
    return pt_bad_file(err, "its arrays do not fit each other");
}

static uint32_t item_count(pt_message_part part, size_t words) {
    return (uint32_t)PT_MIN(part.size / (4 * words), INT32_MAX);
}

static bool has_indices(pt_message_part part, uint64_t count, uint32_t limit) {
    return part.size == 4 * count && pt_indices_are_below(part.data, count, limit);
}

/* Returns 0 if any face has fewer than three corners. */
static uint64_t count_corners(pt_message_part face_sizes) {
    const int32_t *sizes = face_sizes.data;
    uint64_t corners = 0;
    for (uint32_t i = 0; i < item_count(face_sizes, 1); i++) {
        if (sizes[i] < 3)
            return 0;
        corners += (uint64_t)sizes[i];
    }
    return corners <= INT32_MAX ? corners : 0;
}

bool pt_usd_triangulate(const pt_message *request, pt_message *answer, pt_error *err) {
    pt_message_part faces = pt_message_part_at(request, 0),
                    positions = pt_message_part_at(request, 1),
                    vertices = pt_message_part_at(request, 2);
    uint64_t corners = count_corners(faces);
    if (!corners || !has_indices(vertices, corners, item_count(positions, 3)))
        return refuse(err);
    size_t count = 3 * (corners - 2 * (uint64_t)item_count(faces, 1));
    uint32_t *out = pt_arena_alloc(&answer->arena, count, sizeof *out, err);
    if (!out)
        return false;
    pt_message_add_part(answer, out, count * sizeof *out);
    pt_buffer scratch = {0};
    const uint32_t *sizes = faces.data;
    for (uint32_t face = 0, first = 0; first < corners; first += sizes[face++]) {
        const uint32_t *within = pt_triangulate(
            positions.data, (const uint32_t *)vertices.data + first, sizes[face], &scratch);
        pt_need_memory(within != NULL);
        for (size_t i = 0; i < 3 * ((size_t)sizes[face] - 2); i++)
            *out++ = first + within[i];
    }
    pt_buffer_free(&scratch);
    return true;
}

enum { CAGE_ARRAYS = 5, MOST_ATTRIBUTES = 8 };

static bool read_attributes(const pt_message *request, uint64_t corners, pt_cage *cage) {
    double widths[MOST_ATTRIBUTES];
    cage->attribute_count =
        (uint32_t)pt_json_doubles(pt_json_get(request->json, "widths"), widths, MOST_ATTRIBUTES);
    for (uint32_t i = 0; i < cage->attribute_count; i++) {
        if (!(widths[i] >= 1 && widths[i] <= INT32_MAX))
            return false;
        pt_message_part values = pt_message_part_at(request, CAGE_ARRAYS + 2 * i),
                        indices = pt_message_part_at(request, CAGE_ARRAYS + 2 * i + 1);
        cage->attributes[i] = (pt_surface_attribute){.values = values.data,
                                                     .indices = indices.data,
                                                     .count = item_count(values, (size_t)widths[i]),
                                                     .width = (uint32_t)widths[i]};
        if (!has_indices(indices, corners, cage->attributes[i].count))
            return false;
    }
    return cage->attribute_count > 0;
}

static bool read_sharp_features(const pt_message *request, pt_cage *cage) {
    pt_message_part ends = pt_message_part_at(request, 1),
                    crease_sharpness = pt_message_part_at(request, 2),
                    vertices = pt_message_part_at(request, 3),
                    vertex_sharpness = pt_message_part_at(request, 4);
    cage->crease_ends = ends.data;
    cage->crease_sharpness = crease_sharpness.data;
    cage->crease_count = item_count(crease_sharpness, 1);
    cage->sharp_vertices = vertices.data;
    cage->vertex_sharpness = vertex_sharpness.data;
    cage->sharp_vertex_count = item_count(vertex_sharpness, 1);
    return has_indices(ends, 2 * (uint64_t)cage->crease_count, cage->attributes->count) &&
           has_indices(vertices, cage->sharp_vertex_count, cage->attributes->count);
}

bool pt_usd_subdivide(const pt_reader *reader, const pt_message *request, pt_message *answer,
                      pt_error *err) {
    enum { MOST_LEVELS = 6 };
    const cJSON *json = request->json;
    pt_message_part faces = pt_message_part_at(request, 0);
    pt_surface_attribute attributes[MOST_ATTRIBUTES];
    pt_cage cage = {.subdivision_scheme = pt_json_string(json, "subdivisionScheme", ""),
                    .interpolate_boundary = pt_json_string(json, "interpolateBoundary", ""),
                    .face_varying_linear_interpolation =
                        pt_json_string(json, "faceVaryingLinearInterpolation", ""),
                    .triangle_subdivision_rule =
                        pt_json_string(json, "triangleSubdivisionRule", ""),
                    .face_sizes = faces.data,
                    .face_count = item_count(faces, 1),
                    .attributes = attributes};
    uint64_t corners = count_corners(faces);
    double levels = pt_json_number(json, "levels", 0);
    if (!corners || !(levels >= 1 && levels <= MOST_LEVELS) ||
        !read_attributes(request, corners, &cage) || !read_sharp_features(request, &cage))
        return refuse(err);
    /* Each level makes four corners of one. A triangle has three, and half a quadrilateral two. */
    corners <<= 2 * (uint32_t)levels;
    bool is_loop = pt_json_is(json, "subdivisionScheme", "loop");
    if (!pt_reader_check_triangles(reader, corners / (is_loop ? 3 : 2), err))
        return pt_fail_in(err, "with \"subdivision\": %g", levels);
    if (corners > INT32_MAX)
        return pt_bad_file(err, "it would have too many faces");
    pt_refined_surface surface;
    if (!pt_subdivide(&cage, (uint32_t)levels, &answer->arena, &surface, err))
        return false;
    size_t index_bytes = sizeof(int32_t) * surface.face_count * surface.face_size;
    pt_message_add_part(answer, surface.cage_faces, sizeof(int32_t) * surface.face_count);
    pt_message_add_part(answer, surface.smoothing_groups, index_bytes);
    for (const pt_surface_attribute *a = attributes; a < attributes + cage.attribute_count; a++) {
        pt_message_add_part(answer, a->values, sizeof(float) * a->count * a->width);
        pt_message_add_part(answer, a->indices, index_bytes);
    }
    return true;
}
