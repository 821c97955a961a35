#include "daemon/scene/outline.h"

#include "base/parallel.h"
#include "gpu/kernel/geom/shapes.h"

#include <pthread.h>

static size_t cell_along(float value, float low, float high) {
    return (size_t)pt_clamp((value - low) / (high - low) * PT_OUTLINE_GRID, 0, PT_OUTLINE_GRID - 1);
}

void pt_outline_make(pt_outline *outline, const pt_primitive_list *shape) {
    const pt_box *whole = &shape->box;
    for (size_t i = 0; i < PT_COUNT(outline->cells); i++)
        outline->cells[i] = pt_empty_box();
    for (const pt_primitive *p = shape->primitives; p < shape->primitives + shape->count; p++) {
        if (p->rows[PT_WORD_TAG].word & PT_TAG_SPHERE) {
            outline->cells[0] = pt_box_union(outline->cells[0], pt_primitive_box(p));
            continue;
        }
        const pt_vec3 corners[3] = {pt_corner_a(p), pt_corner_b(p), pt_corner_c(p)};
        for (const pt_vec3 *c = corners; c < corners + 3; c++) {
            size_t cell = cell_along(c->x, whole->low.x, whole->high.x);
            cell = cell * PT_OUTLINE_GRID + cell_along(c->y, whole->low.y, whole->high.y);
            cell = cell * PT_OUTLINE_GRID + cell_along(c->z, whole->low.z, whole->high.z);
            outline->cells[cell] = pt_box_with(outline->cells[cell], *c);
        }
    }
}

static pt_box box_around(pt_vec3 center, pt_vec3 half) {
    return (pt_box){pt_sub(center, half), pt_add(center, half)};
}

pt_box pt_outline_box(const pt_outline *outline, const pt_transform *transform) {
    pt_basis spans = {pt_abs(pt_narrow(transform->x)), pt_abs(pt_narrow(transform->y)),
                      pt_abs(pt_narrow(transform->z))};
    pt_box box = pt_empty_box();
    for (const pt_box *cell = outline->cells; cell < outline->cells + PT_COUNT(outline->cells);
         cell++) {
        if (pt_box_is_empty(*cell))
            continue;
        /* Rays reach the shape through a rounded inverse of the transform. */
        pt_vec3 half = pt_along(pt_splat(pt_box_reach(*cell) * 0x1p-20f), pt_box_size(*cell), 0.5f);
        box = pt_box_union(
            box,
            box_around(pt_narrow(pt_transform_point(transform, pt_widen(pt_box_center(*cell)))),
                       pt_from_local(&spans, half)));
    }
    return pt_box_grown(box, pt_box_reach(box) * 0x1p-20f);
}

typedef struct {
    const pt_strip *strip;
    bool all_sound;
    pt_affine map;
    pt_box box;
    pthread_mutex_t lock;
} tight_loop;

static void widen_box(void *context, size_t begin, size_t end) {
    tight_loop *loop = context;
    const pt_part *part = loop->strip->part;
    const pt_vec4 *rows = loop->map.rows;
    pt_box box = pt_empty_box();
    for (size_t i = begin; i < end; i++) {
        pt_primitive p;
        if ((!part || !loop->all_sound) && pt_strip_primitive(loop->strip, i, &p) != PT_SOUND)
            continue;
        if (!part)
            box = box_around(pt_map_point(&loop->map, pt_corner_a(&p)),
                             pt_scale(pt_v3(pt_length(pt_xyz(rows[0])), pt_length(pt_xyz(rows[1])),
                                            pt_length(pt_xyz(rows[2]))),
                                      p.rows[0].b));
        for (size_t corner = 3 * i; part && corner < 3 * i + 3; corner++)
            box = pt_box_with(
                box, pt_map_point(&loop->map,
                                  ((const pt_vec3 *)part->positions)[part->indices[corner]]));
    }
    pthread_mutex_lock(&loop->lock);
    loop->box = pt_box_union(loop->box, box);
    pthread_mutex_unlock(&loop->lock);
}

pt_box pt_tight_box(const pt_strip *strips, size_t count, const pt_primitive_list *totals,
                    const pt_transform *transform) {
    tight_loop loop = {strips, !totals->degenerate && !totals->not_finite,
                       pt_transform_narrow(transform), pt_empty_box(), PTHREAD_MUTEX_INITIALIZER};
    for (; loop.strip < strips + count; loop.strip++)
        pt_parallel_for(pt_strip_size(loop.strip), 1 << 16, widen_box, &loop);
    return loop.box;
}
