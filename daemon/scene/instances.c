/* Puts a design's trees in their places, under a tree of their boxes. */
#include "daemon/scene/compile.h"

#include "daemon/scene/animation.h"

#include <stdlib.h>

bool pt_too_far(const pt_source_object *object, pt_error *err) {
    return pt_fail(err, PT_E_INVALID_PARAMS,
                   "objects.%.200s: it reaches further than %g from the origin", object->key,
                   (double)PT_MAX_COORDINATE);
}

pt_strip pt_posed_strip(const pt_posing *p, const pt_placement *placement, uint32_t part,
                        uint32_t key) {
    if (placement->how == PT_DEFORMED)
        return p->deformed[placement->instance][key * placement->strip_count + part];
    pt_strip strip = placement->strips[part];
    pt_transform now = pt_posed(p, placement->object, PT_STEP_NOW);
    strip.transform = pt_posed(p, placement->object, key);
    strip.mirrored = pt_transform_determinant(&now) < 0;
    return strip;
}

static pt_instance in_place(pt_kernel_tree tree) {
    pt_affine same = pt_transform_narrow(&PT_IDENTITY);
    return (pt_instance){same, same, tree, PT_NONE, 0, 0, PT_NONE};
}

static bool pose_deformed(pt_posing *p, const pt_placement *at, pt_error *err) {
    const pt_source_object *object = pt_object_at(p->source, at->object);
    pt_transform now = pt_posed(p, at->object, PT_STEP_NOW);
    pt_strip *strips = p->deformed[at->instance] =
        pt_arena_alloc(&p->scratch, at->strip_count, p->key_count * sizeof *strips, err);
    for (uint32_t key = 0; key < p->key_count; key++) {
        double time = pt_motion_step_time(p->timing, key);
        const pt_mesh *mesh = strips ? pt_deform(p->source, object, p->worlds[key],
                                                 p->timing->timed ? &time : NULL, &p->scratch, err)
                                     : NULL;
        if (!mesh)
            return false;
        for (uint32_t part = 0; part < at->strip_count; part++) {
            pt_strip *strip = &strips[key * at->strip_count + part];
            *strip = at->strips[part];
            strip->object = object;
            strip->part = &mesh->parts[part];
            strip->mirrored = pt_transform_determinant(&now) < 0;
        }
    }
    pt_pose *pose = p->pose;
    pt_primitive_list totals;
    pose->instances[at->instance] = in_place((pt_kernel_tree){0});
    if (!pt_deformed_tree(&pose->kit, p->source, strips, at->strip_count, p->key_count,
                          &pose->instances[at->instance].tree, &pose->boxes[at->instance], &totals,
                          err))
        return false;
    pose->bounds = pt_box_union(pose->bounds, totals.box);
    pose->degenerate += totals.degenerate;
    pose->not_finite += totals.not_finite;
    pose->moved++;
    return true;
}

/* One that is flat when rays could meet it is left out, as animators hide things by a scale of 0.
 */
static bool pose_rigid(pt_posing *p, const pt_placement *at, const pt_pose *base,
                       pt_buffer *motions, pt_error *err) {
    pt_pose *pose = p->pose;
    uint32_t number = at->instance;
    const pt_source_object *object = pt_object_at(p->source, at->object);
    uint32_t key_count = object->moves ? p->key_count : 1;
    pt_transform now = pose->worlds[number] = pt_posed(p, at->object, PT_STEP_NOW), inverse;
    if (base && key_count == 1 && pt_same_transform(&now, &base->worlds[number])) {
        pose->instances[number] = base->instances[number];
        pose->boxes[number] = base->boxes[number];
        pose->tight_boxes[number] = base->tight_boxes[number];
        return true;
    }
    pose->tight_boxes[number] = pt_empty_box();
    pt_instance *instance = &pose->instances[number];
    *instance = in_place(at->shape->tree->kernel);
    instance->to_world = pt_transform_narrow(&now);
    bool has_volume = pt_transform_invert(&now, &inverse);
    /* With no inverse, rays at this moment are sent to where they meet nothing. */
    instance->to_object = has_volume
                              ? pt_transform_narrow(&inverse)
                              : (pt_affine){{{1, 0, 0, 1e30f}, {0, 1, 0, 1e30f}, {0, 0, 1, 0}}};
    instance->first_step = key_count > 1 ? PT_ITEM_COUNT(*motions, pt_affine) : PT_NONE;
    pt_box box = pt_empty_box();
    for (uint32_t key = 0; key < key_count; key++) {
        pt_transform world = pt_posed(p, at->object, key);
        pt_affine map = pt_transform_narrow(&world);
        if (key_count > 1)
            pt_buffer_append(motions, &map, sizeof map);
        if (key == PT_STEP_NEXT_FRAME || !at->shape->tree->list.count)
            continue;
        pt_box part = pt_outline_box(&at->shape->tree->outline, &world);
        pt_vec3 sum = pt_add(part.low, part.high);
        if (!(pt_box_reach(part) <= 2 * PT_MAX_COORDINATE) || isnan(sum.x + sum.y + sum.z))
            return pt_too_far(object, err);
        box = pt_box_union(box, part);
        has_volume |= pt_transform_invert(&world, &inverse);
    }
    pose->boxes[number] = has_volume ? box : pt_empty_box();
    pose->moved++;
    return true;
}

/* Only instances that might stick out of the bounds so far have their triangles visited. Taking
 * them in a scattered order keeps those few. */
static void tighten_bounds(const pt_posing *p) {
    const uint64_t prime = 2654435761u;
    const pt_design *design = p->design;
    pt_pose *pose = p->pose;
    for (size_t i = 0; i < design->placement_count; i++) {
        const pt_placement *at = &design->placements[i * prime % design->placement_count];
        if (at->how != PT_INSTANCED || pt_box_is_empty(pose->boxes[at->instance]))
            continue;
        pt_box box = pose->boxes[at->instance];
        if (pt_box_holds(pt_box_grown(pose->bounds, pt_box_reach(box) * 0x1p-18f), box))
            continue;
        pt_box *tight = &pose->tight_boxes[at->instance];
        if (pt_box_is_empty(*tight))
            *tight = pt_tight_box(at->strips, at->strip_count, &at->shape->tree->list,
                                  &pose->worlds[at->instance]);
        pose->bounds = pt_box_union(pose->bounds, *tight);
    }
}

static pt_primitive instance_primitive(const pt_pose *pose, uint32_t number) {
    pt_box box = pose->boxes[number];
    return pt_make_primitive(box.low, box.high, box.low, number, PT_TAG_INSTANCE, 0);
}

static bool build_top(pt_posing *p, pt_error *err) {
    const pt_primitive_list *copies = &p->design->copies->list;
    size_t count = copies->primitives ? copies->count : 0;
    pt_primitive *all =
        pt_arena_alloc(&p->scratch, count + p->design->instance_count, sizeof *all, err);
    if (!all)
        return false;
    if (count)
        memcpy(all, copies->primitives, count * sizeof *all);
    for (uint32_t i = 0; i < p->design->instance_count; i++)
        if (!pt_box_is_empty(p->pose->boxes[i]))
            all[count++] = instance_primitive(p->pose, i);
    p->pose->moved = 0;
    return pt_bvh_build(&p->pose->top, all, count, true, p->pose->kit.cancelled, err);
}

static bool refit_top(pt_posing *p, const pt_pose *base, pt_error *err) {
    pt_bvh *top = &p->pose->top;
    pt_buffer_append(&top->nodes, base->top.nodes.data, base->top.nodes.size);
    pt_buffer_append(&top->primitives, base->top.primitives.data, base->top.primitives.size);
    uint32_t count = PT_ITEM_COUNT(top->primitives, pt_primitive);
    pt_box *boxes = pt_arena_alloc(&p->scratch, count, sizeof *boxes, err), whole;
    if (!boxes || !pt_buffer_check(&top->nodes, err) || !pt_buffer_check(&top->primitives, err))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        pt_primitive *primitive = &PT_ITEMS(top->primitives, pt_primitive)[i];
        if (primitive->rows[PT_WORD_TAG].word & PT_TAG_INSTANCE)
            *primitive = instance_primitive(p->pose, primitive->rows[PT_WORD_ID].word);
        boxes[i] = pt_primitive_box(primitive);
    }
    return pt_bvh_refit(PT_ITEMS(top->nodes, pt_node), PT_ITEM_COUNT(top->nodes, pt_node), boxes,
                        &whole, err);
}

/* Each instance that moves loosens a few nodes, so the tree is built again once many have. */
static bool may_refit(const pt_posing *p, const pt_pose *base) {
    enum { INSTANCES_FOR_EACH_MOVED = 32 };
    uint32_t count = p->design->instance_count;
    for (uint32_t i = 0; i < count; i++)
        if (pt_box_is_empty(base->boxes[i]) != pt_box_is_empty(p->pose->boxes[i]))
            return false;
    return p->pose->moved * INSTANCES_FOR_EACH_MOVED <= count;
}

static bool place_instances(pt_posing *p, const pt_pose *base, pt_buffer *motions, pt_error *err) {
    const pt_design *design = p->design;
    pt_pose *pose = p->pose;
    uint32_t count = design->instance_count;
    pose->instances = pt_arena_alloc(&pose->kit.arena, count, sizeof *pose->instances, err);
    pose->worlds = pt_arena_alloc(&pose->kit.arena, count, sizeof *pose->worlds, err);
    pose->boxes = pt_arena_alloc(&pose->kit.arena, count, sizeof *pose->boxes, err);
    pose->tight_boxes = pt_arena_alloc(&pose->kit.arena, count, sizeof *pose->tight_boxes, err);
    p->deformed = pt_arena_alloc(&p->scratch, count, sizeof(void *), err);
    if (!pose->instances || !pose->worlds || !pose->boxes || !pose->tight_boxes || !p->deformed)
        return false;
    pose->moved = base ? base->moved : 0;
    for (const pt_placement *at = design->placements;
         at < design->placements + design->placement_count; at++) {
        if (at->how == PT_COPIED)
            continue;
        if (!(at->how == PT_DEFORMED ? pose_deformed(p, at, err)
                                     : pose_rigid(p, at, base, motions, err)))
            return false;
        pt_instance *instance = &pose->instances[at->instance];
        instance->material = pt_object_at(p->source, at->object)->material;
        instance->first_material = pt_object_at(p->source, at->object)->first_material;
        instance->first_span = at->first_span;
    }
    if (design->copies_instance != PT_NONE) {
        pt_box box = pose->copies_box;
        pose->instances[design->copies_instance] = in_place(pose->copies);
        pose->boxes[design->copies_instance] = pt_box_grown(box, pt_box_reach(box) * 0x1p-18f);
    }
    return pt_buffer_check(motions, err) &&
           (base && may_refit(p, base) ? refit_top(p, base, err) : build_top(p, err));
}

bool pt_pose_instances(pt_posing *p, const pt_pose *base, pt_error *err) {
    pt_pose *pose = p->pose;
    pose->kernel.world = pose->copies;
    pose->bounds = pose->copies_box;
    pt_buffer motions = {0};
    bool done = !p->design->instance_count || place_instances(p, base, &motions, err);
    if (done && p->design->instance_count) {
        pt_upload_bvh(&pose->kit, &pose->top, &pose->kernel.world, err);
        pose->kernel.instances = PT_UPLOAD(&pose->kit, pose->instances, p->design->instance_count);
        pose->kernel.motions = pt_upload(&pose->kit.resident, motions.data, motions.size, err);
    }
    pt_buffer_free(&motions);
    if (p->timing->timed)
        pose->bounds = base->bounds;
    else if (done)
        tighten_bounds(p);
    return done && !pose->kit.resident.failed;
}
