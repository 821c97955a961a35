/* Moves a few of the objects that are copied into one tree, without building it again. A copy of
 * the tree is made on the device, with their old primitives emptied; a small tree of the new ones
 * hangs beside it under a new root. Ids stay, so the pictures have the bits of a fresh build. */
#include "daemon/scene/compile.h"

typedef struct {
    pt_posing *p;
    const pt_tree *old;
    uint8_t *hidden; /* For each span. */
    pt_buffer primitives;
    pt_buffer splices[3]; /* pt_splice: of corners, vertices and details. */
    pt_box box;
} graft;

static bool splice_attributes(graft *g, pt_strip strip, uint32_t first_vertex, pt_error *err) {
    size_t first_corner = (size_t)3 * strip.first_id;
    pt_attributes made;
    strip.first_id = 0;
    if (!pt_write_attributes(&strip, 1, &g->p->scratch, &made, err))
        return false;
    for (size_t i = 0; i < made.corner_count; i++)
        made.corners[i] += first_vertex;
    const pt_splice splices[] = {
        {first_corner * sizeof(uint32_t), made.corners, made.corner_count * sizeof(uint32_t)},
        {first_vertex * sizeof(pt_vertex), made.vertices, made.vertex_count * sizeof(pt_vertex)},
        {first_corner * sizeof(pt_corner_attributes), made.details,
         made.detail_count * sizeof(pt_corner_attributes)}};
    for (size_t i = 0; i < PT_COUNT(splices); i++) {
        if (splices[i].bytes)
            pt_buffer_append(&g->splices[i], &splices[i], sizeof(pt_splice));
        if (!pt_buffer_check(&g->splices[i], err))
            return false;
    }
    return true;
}

/* The totals must be those of a fresh build, so a triangle that comes or goes ends the attempt. */
static bool move_strip(graft *g, const pt_strip *was, const pt_strip *strip, pt_error *err) {
    g->hidden[strip->span] = true;
    for (size_t i = 0; i < pt_strip_size(strip); i++) {
        pt_primitive primitive;
        pt_soundness before = pt_strip_primitive(was, i, &primitive),
                     now = pt_strip_primitive(strip, i, &primitive);
        if (before != now)
            return pt_fail(err, PT_E_CONFLICT, "the move changes which triangles have an area");
        if (now == PT_SOUND) {
            pt_buffer_append(&g->primitives, &primitive, sizeof primitive);
            g->box = pt_box_union(g->box, pt_primitive_bounds(&primitive));
        }
    }
    return pt_buffer_check(&g->primitives, err);
}

static bool find_moves(graft *g, pt_error *err) {
    const pt_design *design = g->p->design;
    pt_box *bounds = &g->p->pose->copies_box;
    uint32_t first_vertex = 0;
    *bounds = pt_empty_box();
    for (const pt_placement *at = design->placements;
         at < design->placements + design->placement_count; at++) {
        for (uint32_t part = 0; at->how == PT_COPIED && part < at->strip_count; part++) {
            const pt_strip *was = &at->strips[part];
            bool attributes = was->tag & PT_TAG_ATTRIBUTES;
            if (pt_same_transform(&was->transform,
                                  &pt_object_at(g->p->source, at->object)->world)) {
                *bounds = pt_box_union(*bounds, g->old->strip_boxes[was->span]);
            } else {
                pt_strip strip = pt_posed_strip(g->p, at, part, PT_STEP_NOW);
                if (!move_strip(g, was, &strip, err) ||
                    (attributes && !splice_attributes(g, strip, first_vertex, err)))
                    return false;
            }
            first_vertex += attributes ? was->part->vertex_count : 0;
        }
    }
    *bounds = pt_box_union(*bounds, g->box);
    return true;
}

static const void *with_splices(graft *g, int which, const void *resident, size_t bytes,
                                pt_error *err) {
    const pt_buffer *list = &g->splices[which];
    return list->size
               ? pt_upload_edited(&g->p->pose->kit.resident, resident, bytes,
                                  PT_ITEMS(*list, pt_splice), PT_ITEM_COUNT(*list, pt_splice), err)
               : resident;
}

static pt_box padded(pt_box box) {
    return pt_box_grown(box, pt_box_reach(box) * 0x1p-18f);
}

static bool hang_beside(graft *g, pt_bvh *bvh, pt_error *err) {
    const pt_tree *old = g->old;
    pt_pose *pose = g->p->pose;
    pt_allocations *resident = &pose->kit.resident;
    if (!pt_bvh_build(bvh, PT_ITEMS(g->primitives, pt_primitive),
                      PT_ITEM_COUNT(g->primitives, pt_primitive), false, pose->kit.cancelled, err))
        return false;
    pt_node root = pt_bvh_join(bvh, old->node_count, old->primitive_count, padded(old->list.box),
                               padded(g->box));
    size_t node_bytes = old->node_count * sizeof(pt_node),
           primitive_bytes = old->primitive_count * sizeof(pt_primitive);
    const pt_splice nodes[] = {{0, &root, sizeof root},
                               {node_bytes, &old->root, sizeof root},
                               {node_bytes + sizeof root, bvh->nodes.data, bvh->nodes.size}};
    pose->copies = (pt_kernel_tree){
        pt_upload_edited(resident, old->kernel.nodes, node_bytes, nodes, PT_COUNT(nodes), err),
        pt_upload_edited(resident, old->kernel.primitives, primitive_bytes,
                         &(pt_splice){primitive_bytes, bvh->primitives.data, bvh->primitives.size},
                         1, err),
        with_splices(g, 0, old->kernel.corners, old->attributes.corner_count * sizeof(uint32_t),
                     err),
        with_splices(g, 1, old->kernel.vertices, old->attributes.vertex_count * sizeof(pt_vertex),
                     err),
        with_splices(g, 2, old->kernel.details,
                     old->attributes.detail_count * sizeof(pt_corner_attributes), err)};
    return pt_empty_spans(resident, pose->copies.primitives, old->primitive_count, g->hidden,
                          g->p->design->span_count, err);
}

bool pt_pose_copies(pt_posing *p, const pt_pose *base, pt_error *err) {
    graft g = {p, p->design->copies, .box = pt_empty_box()};
    p->pose->copies = p->timing->timed ? base->copies : g.old->kernel;
    p->pose->copies_box = p->timing->timed ? base->copies_box : g.old->list.box;
    if (!base || p->timing->timed)
        return true;
    pt_bvh bvh = {0};
    bool done = (g.hidden = pt_arena_alloc(&p->scratch, p->design->span_count, 1, err)) &&
                find_moves(&g, err) && (!g.primitives.size || hang_beside(&g, &bvh, err));
    pt_bvh_free(&bvh);
    pt_buffer_free(&g.primitives);
    for (size_t i = 0; i < PT_COUNT(g.splices); i++)
        pt_buffer_free(&g.splices[i]);
    return done;
}
