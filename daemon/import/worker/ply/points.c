/* Makes points of the vertices of a PLY that has no faces. */
#include "daemon/import/worker/ply/ply.h"

#include "base/parallel.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 31 };

/* Spheres of this many times the spacing close the gaps of a square grid. */
static const double RADIUS_FOR_SPACING = 0.75;
/* For points that are all in one place. */
static const double RADIUS_OF_ONE_POINT = 0.01;

/* Depth cameras write NaN for a pixel that has measured nothing. */
static uint32_t remove_unplaced(pt_submesh *points) {
    float *positions = (float *)points->positions, *radii = (float *)points->radii;
    uint32_t *colors = (uint32_t *)points->colors;
    size_t kept = 0;
    for (size_t i = 0; i < points->vertex_count; i++) {
        const float *p = positions + 3 * i;
        if (!isfinite(p[0]) || !isfinite(p[1]) || !isfinite(p[2]) ||
            (radii && !(isfinite(radii[i]) && radii[i] >= 0)))
            continue;
        memmove(positions + 3 * kept, p, sizeof(float[3]));
        if (colors)
            colors[kept] = colors[i];
        if (radii)
            radii[kept] = radii[i];
        kept++;
    }
    uint32_t removed = points->vertex_count - (uint32_t)kept;
    points->vertex_count = (uint32_t)kept;
    return removed;
}

typedef struct {
    const pt_submesh *points;
    double squares[SAMPLES]; /* Of the distance from each sample to the nearest other place. */
} spacing;

static void find_nearest(void *context, size_t begin, size_t end) {
    spacing *s = context;
    const float *positions = s->points->positions;
    size_t count = s->points->vertex_count;
    for (size_t i = begin; i < end; i++) {
        const float *from = positions + 3 * ((2 * i + 1) * count / (2 * (size_t)SAMPLES));
        double nearest = INFINITY;
        for (const float *p = positions; p < positions + 3 * count; p += 3) {
            double x = (double)p[0] - from[0], y = (double)p[1] - from[1],
                   z = (double)p[2] - from[2], square = x * x + y * y + z * z;
            nearest = square > 0 && square < nearest ? square : nearest;
        }
        s->squares[i] = nearest;
    }
}

static int compare_doubles(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* From the median distance to a point's nearest neighbour, which stray points do not change. */
static float default_radius(const pt_submesh *points) {
    spacing s = {.points = points};
    pt_parallel_for(SAMPLES, points->vertex_count > 1 << 16 ? 1 : SAMPLES, find_nearest, &s);
    qsort(s.squares, SAMPLES, sizeof *s.squares, compare_doubles);
    double median = sqrt(s.squares[SAMPLES / 2]);
    return (float)(isfinite(median) ? PT_CLAMP(RADIUS_FOR_SPACING * median, 1e-12, 1e11)
                                    : RADIUS_OF_ONE_POINT);
}

bool pt_ply_make_points(pt_reader *reader, pt_ply *ply, pt_error *err) {
    pt_submesh *points = &ply->submesh;
    if (points->vertex_count > reader->policy->max_triangles)
        return pt_fail(err, PT_E_LIMIT, "it has more points than max_triangles (%" PRIu64 ")",
                       reader->policy->max_triangles);
    uint32_t removed = remove_unplaced(points);
    if (removed)
        pt_reader_warn(reader,
                       "%u points are left out, as their position or radius is not a number, or "
                       "their radius is negative",
                       removed);
    cJSON *mesh = pt_reader_add_mesh(reader), *node = pt_reader_add_node(reader, NULL, 0);
    pt_reader_add_plain_material(reader, points->colors, PT_NO_INDEX);
    if (!points->vertex_count)
        return true;
    if (!points->radii)
        pt_json_add(pt_json_get(node, "values"), "point_radius",
                    pt_json_from_float(default_radius(points)));
    reader->triangles += points->vertex_count;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddTrueToObject(json, "is_points");
    cJSON_AddNumberToObject(json, "vertex_count", points->vertex_count);
    cJSON_AddNumberToObject(json, "triangle_count", 0);
    cJSON_AddNumberToObject(json, "material", 0);
    pt_reader_store(reader, json, "positions", points->positions, points->vertex_count, 3);
    pt_reader_store(reader, json, "colors", points->colors, points->vertex_count, 1);
    pt_reader_store(reader, json, "radii", points->radii, points->vertex_count, 1);
    return pt_json_push(mesh, json);
}
