/* Decides which objects are copied into one tree and which get trees of their own. One tree traces
 * faster than two levels, so an object is an instance only where it moves, or where copies would
 * cost real memory. */
#include "daemon/scene/compile.h"

#include "daemon/scene/animation.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    COPY_BUDGET =
        2000000, /* If copies of all repeated meshes add no more triangles, all are copied. */
    ALWAYS_COPIED = 16, /* A mesh this small costs little more as a copy. */
    ALPHA = PT_MATERIAL_MASK | PT_MATERIAL_BLEND,
};

typedef struct {
    pt_design *design;
    const pt_source *source;
    pt_placement *end;
    pt_shape *shapes;
    uint32_t shape_count;
    pt_map shape_numbers;
} layout;

static const pt_part *part_of(const pt_source_object *object, uint32_t part) {
    return object->mesh ? &object->mesh->parts[part] : NULL;
}

static bool place_object(layout *l, uint32_t number, pt_error *err) {
    const pt_source_object *object = pt_object_at(l->source, number);
    pt_design *design = l->design;
    char key[48];
    snprintf(key, sizeof key, "%p %u",
             object->mesh ? (const void *)object->mesh : (const void *)object, object->variant);
    uint32_t shape = pt_map_get(&l->shape_numbers, key);
    if (shape == PT_MAP_MISSING &&
        !pt_map_put(&l->shape_numbers, key, shape = l->shape_count++, err))
        return false;
    pt_placement *p = l->end++;
    *p = (pt_placement){.object = number,
                        .shape = &l->shapes[shape],
                        .strip_count = object->mesh ? object->mesh->part_count : 1};
    p->shape->triangles = 0;
    p->shape->users++;
    for (uint32_t i = 0; i < p->strip_count; i++) {
        const pt_part *part = part_of(object, i);
        uint32_t material = pt_source_material_of(object, part);
        if (!pt_use_material(design, l->source, material, err))
            return false;
        p->material_flags |= design->materials[material].base.flags;
        design->has_smooth_meshes |= part && part->normals;
        p->shape->triangles += part ? part->triangle_count : 0;
        design->kernel.features |= !part          ? PT_FEATURE_SHAPES
                                   : part->colors ? PT_FEATURE_MATERIALS
                                                  : 0;
    }
    design->triangles += p->shape->triangles;
    return true;
}

static bool place_objects(layout *l, pt_error *err) {
    pt_design *design = l->design;
    uint32_t count = PT_ITEM_COUNT(l->source->objects, pt_source_object);
    l->shapes = pt_arena_alloc(&design->kit.arena, count, sizeof *l->shapes, err);
    l->end = design->placements = pt_arena_alloc(&design->kit.arena, count, sizeof *l->end, err);
    bool done = l->shapes && l->end;
    for (uint32_t i = 0; done && i < count; i++) {
        const pt_source_object *object = pt_object_at(l->source, i);
        if (object->visible &&
            (object->mesh ? object->mesh->part_count > 0 : object->sphere != NULL))
            done = place_object(l, i, err);
    }
    design->placement_count = (uint32_t)(l->end - design->placements);
    return done;
}

static bool wants_instance(const pt_placement *p, const pt_source_object *object, uint64_t copies) {
    const pt_transform *world = &object->world;
    if (object->mesh) /* An emitter's triangles are stored for light sampling anyway. */
        return copies > COPY_BUDGET && p->shape->users > 1 && p->shape->triangles > ALWAYS_COPIED &&
               !(p->material_flags & PT_MATERIAL_EMITS);
    /* A copied sphere cannot be squashed, nor its texture or brushing turned. */
    return pt_transform_uniform_scale(world) == 0 ||
           ((p->material_flags & (PT_MATERIAL_MAPS | PT_MATERIAL_RICH)) &&
            fmin(world->x.x, fmin(world->y.y, world->z.z)) <
                pt_point_length(world->x) * (1 - 1e-12));
}

static unsigned how_for(const pt_design *design, const pt_placement *p,
                        const pt_source_object *object) {
    pt_transform inverse;
    return object->moves || (wants_instance(p, object, design->repeated_triangles) &&
                             pt_transform_invert(&object->world, &inverse))
               ? PT_INSTANCED
               : PT_COPIED;
}

static void choose_how(layout *l) {
    for (const pt_shape *s = l->shapes; s < l->shapes + l->shape_count; s++)
        l->design->repeated_triangles += s->triangles * (s->users - 1);
    for (pt_placement *p = l->design->placements; p < l->end; p++) {
        const pt_source_object *object = pt_object_at(l->source, p->object);
        p->how = pt_deforms(object) ? PT_DEFORMED : how_for(l->design, p, object);
    }
}

bool pt_layout_holds(const pt_design *design, const pt_source *source) {
    uint64_t moved = 0;
    for (const pt_placement *p = design->placements;
         p < design->placements + design->placement_count; p++) {
        const pt_source_object *object = pt_object_at(source, p->object);
        if (p->how != PT_DEFORMED && p->how != how_for(design, p, object))
            return false;
        if (p->how == PT_COPIED && !pt_same_transform(&p->strips->transform, &object->world))
            moved += p->shape->triangles + 1;
    }
    /* Small copies may be in the tree of the instances, and are quickly built again. */
    return !moved || (!design->copies->list.primitives && moved <= design->copies->list.count / 4);
}

/* Makes a strip able to show a material. An instance's must serve all of its shape's users. */
static void provide_for(pt_strip *strip, const pt_material *material) {
    const uint32_t directed[] = {PT_MAP_NORMAL, PT_MAP_COAT_NORMAL, PT_MAP_ANISOTROPY};
    const pt_part *part = strip->part;
    uint32_t flags = material->base.flags;
    strip->tag |= flags & ALPHA ? PT_TAG_ALPHA : 0;
    if (!part)
        return;
    for (size_t i = 0; i < PT_COUNT(directed) && !strip->tangents; i++) {
        bool wanted = directed[i] == PT_MAP_ANISOTROPY ? material->rich.anisotropy > 0
                                                       : flags >> directed[i] & 1;
        if (wanted && part->second_uvs && material->more.second_uvs >> directed[i] & 1)
            strip->tangents = PT_TANGENTS_ON_SECOND;
        else if (wanted && (part->uvs || part->tangents))
            strip->tangents = PT_TANGENTS_ON_FIRST;
    }
    if (strip->tangents || (part->second_uvs && (flags & PT_MATERIAL_SECOND_UVS)))
        strip->tag |= PT_TAG_ATTRIBUTES | PT_TAG_CORNER_ATTRIBUTES;
    if (part->normals || part->colors || (part->uvs && (flags & PT_MATERIAL_MAPS)))
        strip->tag |= PT_TAG_ATTRIBUTES;
}

static void write_strips(layout *l, pt_placement *p, bool fresh) {
    const pt_source_object *object = pt_object_at(l->source, p->object);
    bool copied = p->how == PT_COPIED;
    for (uint32_t i = 0; i < p->strip_count; i++) {
        const pt_part *part = part_of(object, i);
        uint32_t material = pt_source_material_of(object, part);
        if (fresh)
            p->strips[i] =
                (pt_strip){.object = object,
                           .part = part,
                           .part_number = i,
                           .transform = copied ? object->world : PT_IDENTITY,
                           .mirrored = copied && pt_transform_determinant(&object->world) < 0,
                           .tag = (copied ? material : pt_own_material(object, part)) |
                                  (part ? 0 : PT_TAG_SPHERE),
                           .span = copied ? p->first_span + i : i};
        provide_for(&p->strips[i], &l->design->materials[material]);
    }
}

/* Copies come first, so that their spans do not depend on the instances. */
static bool make_strips(layout *l, pt_strip **copies, uint32_t *copy_count, pt_error *err) {
    pt_design *design = l->design;
    uint64_t stored = 0, spans = 0;
    for (const pt_placement *p = design->placements; p < l->end; p++)
        *copy_count += p->how == PT_COPIED ? p->strip_count : 0;
    if (!(*copies = pt_arena_alloc(&design->kit.arena, *copy_count, sizeof(pt_strip), err)))
        return false;
    for (int own_tree = 0; own_tree < 2; own_tree++) {
        for (pt_placement *p = design->placements; p < l->end; p++) {
            if ((p->how != PT_COPIED) != own_tree)
                continue;
            bool fresh = p->how != PT_INSTANCED || !p->shape->strips;
            p->first_span = (uint32_t)spans;
            p->instance = own_tree ? design->instance_count++ : PT_NONE;
            p->strips = !own_tree ? *copies + spans
                        : !fresh  ? p->shape->strips
                                  : pt_arena_alloc(&design->kit.arena, p->strip_count,
                                                   sizeof(pt_strip), err);
            if (!p->strips)
                return false;
            if (p->how == PT_INSTANCED)
                p->shape->strips = p->strips;
            write_strips(l, p, fresh);
            stored += fresh ? p->shape->triangles : 0;
            spans += p->strip_count;
        }
    }
    design->span_count = (uint32_t)spans;
    return (stored <= design->max_triangles && stored + spans < PT_NONE) ||
           pt_fail(err, PT_E_LIMIT,
                   "the scene would store %" PRIu64 " triangles; max_triangles is %" PRIu64, stored,
                   design->max_triangles);
}

static const pt_tree *make_tree(layout *l, pt_strip *strips, uint32_t count, bool with_outline,
                                pt_error *err) {
    for (const pt_strip *strip = strips; strip < strips + count; strip++) {
        pt_primitive sphere;
        if (!strip->part && pt_strip_primitive(strip, 0, &sphere) == PT_NOT_FINITE) {
            pt_too_far(strip->object, err);
            return NULL;
        }
    }
    pt_number_strips(strips, count);
    const pt_tree *tree =
        pt_still_tree(&l->design->kit, l->source, strips, count, with_outline, err);
    if (tree) {
        l->design->degenerate += tree->list.degenerate;
        l->design->not_finite += tree->list.not_finite;
    }
    return tree;
}

static bool lay_out(layout *l, pt_error *err) {
    pt_design *design = l->design;
    pt_strip *copies = NULL;
    uint32_t copy_count = 0;
    if (!place_objects(l, err))
        return false;
    choose_how(l);
    if (!make_strips(l, &copies, &copy_count, err) ||
        !(design->copies = make_tree(l, copies, copy_count, false, err)))
        return false;
    for (pt_placement *p = design->placements; p < l->end; p++) {
        if (p->how == PT_DEFORMED)
            pt_number_strips(p->strips, p->strip_count);
        if (p->how == PT_INSTANCED && !p->shape->tree &&
            !(p->shape->tree = make_tree(l, p->strips, p->strip_count, true, err)))
            return false;
    }
    /* With the copies in a tree of their own, moving an instance leaves them alone. */
    design->copies_instance = design->instance_count && !design->copies->list.primitives
                                  ? design->instance_count++
                                  : PT_NONE;
    design->kernel.features |= design->instance_count ? PT_FEATURE_INSTANCES : 0;
    return true;
}

bool pt_design_layout(pt_design *design, const pt_source *source, pt_error *err) {
    layout l = {design, source};
    bool done = lay_out(&l, err);
    pt_map_free(&l.shape_numbers);
    return done;
}
