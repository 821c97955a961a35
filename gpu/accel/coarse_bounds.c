/* The bounds of a BLAS under an instance's transform. */
#include "gpu/accel/bvh.h"

#include "base/parallel.h"

#include <pthread.h>

static size_t cell_along(float value, float low, float high) {
    return (size_t)pt_clamp((value - low) / (high - low) * PT_COARSE_GRID, 0, PT_COARSE_GRID - 1);
}

static size_t cell_of(pt_vec3 point, const pt_box *whole) {
    size_t cell = cell_along(point.x, whole->low.x, whole->high.x);
    cell = cell * PT_COARSE_GRID + cell_along(point.y, whole->low.y, whole->high.y);
    return cell * PT_COARSE_GRID + cell_along(point.z, whole->low.z, whole->high.z);
}

typedef struct {
    const pt_shape *shape;
    pt_box whole;
    pt_coarse_bounds *coarse;
    pthread_mutex_t lock;
} coarse_loop;

static void empty_cells(pt_coarse_bounds *coarse) {
    for (size_t i = 0; i < PT_COUNT(coarse->cells); i++)
        coarse->cells[i] = pt_empty_box();
}

static void widen_cells(void *context, size_t begin, size_t end) {
    coarse_loop *loop = context;
    const pt_box *whole = &loop->whole;
    pt_coarse_bounds own;
    empty_cells(&own);
    for (size_t i = begin; i < end; i++) {
        pt_primitive p;
        if (pt_shape_primitive(loop->shape, 0, (uint32_t)i, &p) != PT_SOUND)
            continue;
        if (loop->shape->is_sphere || loop->shape->is_curves) {
            pt_box *cell = &own.cells[cell_of(pt_corner_a(&p), whole)];
            *cell = pt_box_union(*cell, pt_primitive_box(&p));
            continue;
        }
        const pt_vec3 corners[3] = {pt_corner_a(&p), pt_corner_b(&p), pt_corner_c(&p)};
        for (const pt_vec3 *c = corners; c < corners + 3; c++) {
            size_t cell = cell_of(*c, whole);
            own.cells[cell] = pt_box_with(own.cells[cell], *c);
        }
    }
    pthread_mutex_lock(&loop->lock);
    for (size_t i = 0; i < PT_COUNT(own.cells); i++)
        loop->coarse->cells[i] = pt_box_union(loop->coarse->cells[i], own.cells[i]);
    pthread_mutex_unlock(&loop->lock);
}

void pt_coarse_bounds_make(pt_coarse_bounds *coarse, const pt_shape *shapes, uint32_t count,
                           pt_box whole) {
    coarse_loop loop = {.whole = whole, .coarse = coarse, .lock = PTHREAD_MUTEX_INITIALIZER};
    empty_cells(coarse);
    for (loop.shape = shapes; loop.shape < shapes + count; loop.shape++)
        pt_parallel_for(loop.shape->primitive_count, 1 << 16, widen_cells, &loop);
}

static pt_box box_around(pt_vec3 center, pt_vec3 half) {
    return (pt_box){pt_sub(center, half), pt_add(center, half)};
}

static pt_box bounds_of_cells(const pt_box *cells, size_t count, const pt_transform *transform) {
    pt_basis spans = {pt_abs(pt_narrow(transform->x)), pt_abs(pt_narrow(transform->y)),
                      pt_abs(pt_narrow(transform->z))};
    pt_box box = pt_empty_box();
    for (const pt_box *cell = cells; cell < cells + count; cell++) {
        if (pt_box_is_empty(*cell))
            continue;
        /* The margin is for rays, which reach the mesh through a rounded inverse transform. */
        pt_vec3 half = pt_along(pt_splat(pt_box_reach(*cell) * 0x1p-20f), pt_box_size(*cell), 0.5f);
        box = pt_box_union(
            box,
            box_around(pt_narrow(pt_transform_point(transform, pt_widen(pt_box_center(*cell)))),
                       pt_from_local(&spans, half)));
    }
    return pt_box_grown(box, pt_box_reach(box) * 0x1p-20f);
}

pt_box pt_box_transformed(pt_box box, const pt_transform *transform) {
    return bounds_of_cells(&box, 1, transform);
}

pt_box pt_blas_coarse_bounds(const pt_blas *blas, const pt_transform *transform) {
    return bounds_of_cells(blas->coarse->cells, PT_COUNT(blas->coarse->cells), transform);
}

typedef struct {
    const pt_shape *shape;
    bool all_sound;
    pt_affine map;
    pt_box box;
    pthread_mutex_t lock;
} tight_loop;

static void widen_box(void *context, size_t begin, size_t end) {
    tight_loop *loop = context;
    const pt_shape *shape = loop->shape;
    const pt_vec4 *rows = loop->map.rows;
    pt_vec3 stretch =
        pt_v3(pt_length(pt_xyz(rows[0])), pt_length(pt_xyz(rows[1])), pt_length(pt_xyz(rows[2])));
    pt_box box = pt_empty_box();
    for (size_t i = begin; i < end; i++) {
        pt_vec3 corners[3] = {0};
        bool is_round = shape->is_sphere || shape->is_curves;
        if ((!loop->all_sound || is_round) && pt_shape_corners(shape, i, corners) != PT_SOUND)
            continue;
        if (shape->is_sphere)
            box = pt_box_union(box, box_around(pt_affine_point(&loop->map, corners[0]),
                                               pt_scale(stretch, corners[1].x)));
        for (unsigned end_point = 0; shape->is_curves && end_point < 2; end_point++)
            box = pt_box_union(box, box_around(pt_affine_point(&loop->map, corners[end_point]),
                                               pt_scale(stretch, pt_axis(corners[2], end_point))));
        for (size_t corner = 3 * i; !is_round && corner < 3 * i + 3; corner++)
            box = pt_box_with(
                box, pt_affine_point(&loop->map,
                                     ((const pt_vec3 *)shape->positions)[shape->indices[corner]]));
    }
    pthread_mutex_lock(&loop->lock);
    loop->box = pt_box_union(loop->box, box);
    pthread_mutex_unlock(&loop->lock);
}

pt_box pt_blas_tight_bounds(const pt_blas *blas, const pt_shape *shapes,
                            const pt_transform *transform) {
    tight_loop loop = {.all_sound = !blas->totals.degenerate && !blas->totals.not_finite,
                       .map = pt_transform_narrow(transform),
                       .box = pt_empty_box(),
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    for (loop.shape = shapes; loop.shape < shapes + blas->shape_count; loop.shape++)
        pt_parallel_for(loop.shape->primitive_count, 1 << 16, widen_box, &loop);
    return loop.box;
}
