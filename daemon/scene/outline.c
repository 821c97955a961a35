#include "daemon/scene/outline.h"

#include "gpu/kernel/shapes.h"

static size_t cell_along(float value, float low, float high) {
    return (size_t)pt_clamp((value - low) / (high - low) * PT_OUTLINE_GRID, 0, PT_OUTLINE_GRID - 1);
}

void pt_outline_make(pt_outline *outline, const pt_primitive_list *shape) {
    const pt_box *whole = &shape->box;
    for (size_t i = 0; i < PT_COUNT(outline->cells); i++)
        outline->cells[i] = pt_empty_box();
    for (const pt_primitive *p = shape->items; p < shape->items + shape->count; p++) {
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

pt_box pt_tight_box(const pt_primitive_list *shape, const pt_transform *transform) {
    pt_affine map = pt_transform_narrow(transform);
    pt_vec3 stretch = pt_v3(pt_length(pt_xyz(map.rows[0])), pt_length(pt_xyz(map.rows[1])),
                            pt_length(pt_xyz(map.rows[2])));
    pt_box box = pt_empty_box();
    for (const pt_primitive *p = shape->items; p < shape->items + shape->count; p++) {
        pt_vec3 a = pt_map_point(&map, pt_corner_a(p));
        if (p->rows[PT_WORD_TAG].word & PT_TAG_SPHERE)
            box = pt_box_union(box, box_around(a, pt_scale(stretch, p->rows[0].b)));
        else
            box = pt_box_with(pt_box_with(pt_box_with(box, a), pt_map_point(&map, pt_corner_b(p))),
                              pt_map_point(&map, pt_corner_c(p)));
    }
    return box;
}
