#include "daemon/scene/strands.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "daemon/scene/array_values.h"

#include <stdlib.h>

enum { SEGMENTS_IN_SPLINE_SPAN = 4, MOST_VERTICES = 1 << 27 };

/* An array with a row for each point or for each strand; or NULL. */
typedef struct {
    const void *data;
    bool by_strand;
} varying;

typedef struct {
    const pt_vec3 *points;
    const uint32_t *counts;
    size_t *firsts; /* Each strand's first point. */
    uint32_t strand_count, steps;
    float radius;
    varying radii, colors, uvs;
    struct {
        pt_vec3 *positions, *tangents;
        float *radii, *uvs;
        uint32_t *colors;
    } out;
} refinement;

static bool check_counts(const pt_array *counts, uint32_t positions, pt_error *err) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < counts->count; i++) {
        uint32_t count = ((const uint32_t *)counts->data)[i];
        if (count < 2)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "curves.counts[%u]: a strand needs at least 2 points, and has %u", i,
                           count);
        sum += count;
    }
    return sum == positions ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "curves.counts: they add up to %llu, and there are %u positions",
                   (unsigned long long)sum, positions);
}

static bool take_varying(const pt_array *const *arrays, pt_array_kind kind, const char *key,
                         varying *result, pt_error *err) {
    const pt_array *array = arrays[kind];
    uint32_t points = arrays[PT_ARRAY_POSITIONS]->count, strands = arrays[PT_ARRAY_COUNTS]->count;
    if (array && array->count != points && array->count != strands)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "curves.%s: there are %u, for %u strands with %u positions", key,
                       array->count, strands, points);
    *result = (varying){array ? array->data : NULL, array && array->count != points};
    return true;
}

/* The place of a vertex: `t` of the way from a point to the next. */
typedef struct {
    size_t strand, point, next;
    float t;
} place;

static float number_at(varying v, place at, size_t width, size_t component) {
    const float *values = (const float *)v.data + component;
    return v.by_strand ? values[at.strand * width]
                       : pt_lerp(values[at.point * width], values[at.next * width], at.t);
}

static uint32_t color_at(varying v, place at) {
    const uint32_t *packed = v.data;
    if (v.by_strand)
        return packed[at.strand];
    uint32_t color = 0;
    for (int shift = 0; shift < 32; shift += 8)
        color |= (uint32_t)(pt_lerp((float)(packed[at.point] >> shift & 0xff),
                                    (float)(packed[at.next] >> shift & 0xff), at.t) +
                            0.5f)
                 << shift;
    return color;
}

/* A Catmull-Rom spline repeats its first and last points, as Blender's does. */
static pt_vec3 position_at(const refinement *r, place at, size_t first, size_t last) {
    const pt_vec3 *p = r->points;
    if (at.t == 0)
        return p[at.point];
    pt_vec3 span = pt_sub(p[at.next], p[at.point]);
    pt_vec3 leaving = pt_sub(p[at.next], p[at.point > first ? at.point - 1 : first]),
            arriving = pt_sub(p[PT_MIN(at.next + 1, last)], p[at.point]);
    float t = at.t, u = 1 - t;
    pt_vec3 bend = pt_along(pt_scale(leaving, 0.5f * t * u * u), arriving, -0.5f * t * t * u);
    return pt_add(p[at.point], pt_along(bend, span, t * t * (3 - 2 * t)));
}

static void refine_strands(void *context, size_t begin, size_t end) {
    const refinement *r = context;
    for (size_t strand = begin; strand < end; strand++) {
        size_t first = r->firsts[strand], last = first + r->counts[strand] - 1;
        size_t start = (first - strand) * r->steps + strand, segments = (last - first) * r->steps;
        for (size_t i = 0; i <= segments; i++) {
            place at = {.strand = strand,
                        .point = first + i / r->steps,
                        .t = (float)(i % r->steps) / (float)r->steps};
            at.next = PT_MIN(at.point + 1, last);
            size_t vertex = start + i;
            r->out.positions[vertex] = position_at(r, at, first, last);
            float radius = r->radii.data ? number_at(r->radii, at, 1, 0) : r->radius;
            r->out.radii[vertex] = copysignf(radius, i < segments ? 1 : -1);
            r->out.uvs[2 * vertex] =
                r->uvs.data ? number_at(r->uvs, at, 2, 0) : (float)i / (float)segments;
            r->out.uvs[2 * vertex + 1] = r->uvs.data
                                             ? number_at(r->uvs, at, 2, 1)
                                             : ((float)strand + 0.5f) / (float)r->strand_count;
            if (r->colors.data)
                r->out.colors[vertex] = color_at(r->colors, at);
        }
        const pt_vec3 *p = r->out.positions + start;
        for (size_t i = 0; i <= segments; i++)
            r->out.tangents[start + i] = pt_sub(p[PT_MIN(i + 1, segments)], p[i ? i - 1 : 0]);
    }
}

static pt_geometry *refine(refinement *r, size_t vertex_count, pt_error *err) {
    float *storage = pt_alloc(vertex_count, (r->colors.data ? 10 : 9) * sizeof *storage, err);
    r->firsts = storage ? pt_alloc(r->strand_count, sizeof *r->firsts, err) : NULL;
    if (!r->firsts) {
        free(storage);
        return NULL;
    }
    for (size_t i = 1; i < r->strand_count; i++)
        r->firsts[i] = r->firsts[i - 1] + r->counts[i - 1];
    r->out.positions = (pt_vec3 *)storage;
    r->out.tangents = (pt_vec3 *)(storage + 3 * vertex_count);
    r->out.uvs = storage + 6 * vertex_count;
    r->out.radii = storage + 8 * vertex_count;
    r->out.colors = r->colors.data ? (uint32_t *)(storage + 9 * vertex_count) : NULL;
    pt_parallel_for(r->strand_count, 1 << 12, refine_strands, r);
    free(r->firsts);
    return pt_geometry_of_submesh((pt_submesh){.positions = storage,
                                               .normals = (const float *)r->out.tangents,
                                               .uvs = r->out.uvs,
                                               .colors = r->out.colors,
                                               .vertex_count = (uint32_t)vertex_count,
                                               .is_points = true,
                                               .radii = r->out.radii,
                                               .strand_count = r->strand_count},
                                  storage, err);
}

pt_geometry *pt_geometry_curves(const pt_array *const *arrays, double radius, pt_strand_basis basis,
                                pt_error *err) {
    const pt_array *positions = arrays[PT_ARRAY_POSITIONS], *counts = arrays[PT_ARRAY_COUNTS];
    refinement r = {.points = positions->data,
                    .counts = counts->data,
                    .strand_count = counts->count,
                    .steps = basis == PT_BASIS_LINEAR ? 1 : SEGMENTS_IN_SPLINE_SPAN,
                    .radius = (float)radius};
    if (!check_counts(counts, positions->count, err) ||
        !take_varying(arrays, PT_ARRAY_RADII, "radius", &r.radii, err) ||
        !take_varying(arrays, PT_ARRAY_COLORS, "colors", &r.colors, err) ||
        !take_varying(arrays, PT_ARRAY_UVS, "uvs", &r.uvs, err) ||
        !pt_check_places("curves", arrays, err))
        return NULL;
    size_t vertex_count = (size_t)(positions->count - counts->count) * r.steps + counts->count;
    if (vertex_count > MOST_VERTICES) {
        pt_error_set(err, PT_E_LIMIT, "curves: they make %zu points, and the most is %d",
                     vertex_count, MOST_VERTICES);
        return NULL;
    }
    uint32_t *colors =
        r.colors.data ? pt_pack_colors("curves", arrays[PT_ARRAY_COLORS], err) : NULL;
    if (r.colors.data && !colors)
        return NULL;
    r.colors.data = colors;
    pt_geometry *geometry = refine(&r, vertex_count, err);
    free(colors);
    if (!geometry)
        return NULL;
    pt_geometry_keep_arrays(geometry, basis == PT_BASIS_LINEAR ? "curves" : "splines", arrays,
                            radius);
    pt_digester digester;
    pt_digester_begin(&digester, "strands");
    PT_DIGESTER_ADD(&digester, counts->digest);
    PT_DIGESTER_ADD(&digester, r.steps);
    geometry->topology = pt_digester_finish(&digester);
    return geometry;
}
