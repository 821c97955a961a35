#include "daemon/scene/trees.h"

#include "base/parallel.h"

void pt_recipe_add_shape(pt_recipe *recipe, const pt_source *source, const pt_strip *strip) {
    const pt_source_object *object = strip->object;
    const pt_part *part = strip->part;
    if (!part) {
        const cJSON *json = object->sphere;
        pt_point center = pt_json_point(json, "center", 0);
        const double sphere[] = {center.x, center.y, center.z, pt_json_number(json, "radius", 1)};
        PT_RECIPE_ADD(recipe, sphere);
    } else if (object->use != PT_NO_INDEX) {
        const pt_model *model = pt_use_of(source, object)->model;
        const uint32_t which[] = {(uint32_t)(object->mesh - model->meshes), strip->part_number};
        PT_RECIPE_ADD(recipe, which);
        pt_recipe_add_text(recipe, model->hash);
    } else {
        size_t floats = part->vertex_count * sizeof(float);
        pt_recipe_add(recipe, part->indices, (size_t)part->triangle_count * 3 * sizeof(uint32_t));
        pt_recipe_add(recipe, part->positions, 3 * floats);
        pt_recipe_add(recipe, part->normals, part->normals ? 3 * floats : 0);
        pt_recipe_add(recipe, part->uvs, part->uvs ? 2 * floats : 0);
    }
}

void pt_upload_bvh(pt_kit *kit, const pt_bvh *bvh, pt_kernel_tree *tree, pt_error *err) {
    tree->nodes = pt_upload(&kit->resident, bvh->nodes.data, bvh->nodes.size, err);
    tree->primitives = pt_upload(&kit->resident, bvh->primitives.data, bvh->primitives.size, err);
}

static bool upload_attributes(pt_kit *kit, const pt_strip *strips, size_t count,
                              pt_kernel_tree *tree, pt_attributes *made, pt_error *err) {
    pt_arena scratch = {0};
    bool done = pt_write_attributes(strips, count, &scratch, made, err);
    if (done) {
        tree->corners = PT_UPLOAD(kit, made->corners, made->corner_count);
        tree->vertices = PT_UPLOAD(kit, made->vertices, made->vertex_count);
        tree->details = PT_UPLOAD(kit, made->details, made->detail_count);
    }
    pt_arena_free(&scratch);
    made->corners = NULL;
    made->vertices = NULL;
    made->details = NULL;
    return done && !kit->resident.failed;
}

typedef struct {
    const pt_strip *strips;
    size_t count;
    bool with_outline;
} still_order;

/* A strip's span is its number. */
static bool measure_strips(pt_kit *kit, size_t count, pt_tree *tree, pt_error *err) {
    pt_box *boxes = pt_arena_alloc(&kit->arena, count, sizeof *boxes, err);
    for (size_t i = 0; boxes && i < count; i++)
        boxes[i] = pt_empty_box();
    for (size_t i = 0; boxes && i < tree->list.count; i++) {
        const pt_primitive *primitive = &tree->list.primitives[i];
        pt_box *box = &boxes[primitive->rows[PT_WORD_SPAN].word];
        *box = pt_box_union(*box, pt_primitive_bounds(primitive));
    }
    return (tree->strip_boxes = boxes) != NULL;
}

static bool make_still_tree(pt_kit *kit, void *piece, const void *context, pt_error *err) {
    const still_order *order = context;
    pt_tree *tree = piece;
    pt_primitive_list *list = &tree->list;
    pt_arena scratch = {0};
    pt_bvh bvh = {0};
    pt_primitive *kept = NULL;
    bool done = upload_attributes(kit, order->strips, order->count, &tree->kernel,
                                  &tree->attributes, err) &&
                pt_write_primitives(order->strips, order->count, false, &scratch, list, err) &&
                pt_bvh_build(&bvh, list->primitives, list->count, true, kit->cancelled, err) &&
                (list->count > PT_SMALL_TREE ||
                 (kept = pt_arena_alloc(&kit->arena, list->count, sizeof *kept, err)));
    done = done && (order->with_outline || measure_strips(kit, order->count, tree, err));
    if (done) {
        pt_upload_bvh(kit, &bvh, &tree->kernel, err);
        tree->root = *PT_ITEMS(bvh.nodes, pt_node);
        tree->node_count = PT_ITEM_COUNT(bvh.nodes, pt_node);
        tree->primitive_count = PT_ITEM_COUNT(bvh.primitives, pt_primitive);
    }
    if (done && order->with_outline)
        pt_outline_make(&tree->outline, list);
    list->primitives = kept ? memcpy(kept, list->primitives, list->count * sizeof *kept) : NULL;
    pt_bvh_free(&bvh);
    pt_arena_free(&scratch);
    return done;
}

const pt_tree *pt_still_tree(pt_kit *kit, const pt_source *source, const pt_strip *strips,
                             size_t count, bool with_outline, pt_error *err) {
    pt_recipe recipe;
    pt_recipe_begin(&recipe, with_outline ? "shape" : "copies");
    for (const pt_strip *strip = strips; strip < strips + count; strip++) {
        pt_recipe_add_shape(&recipe, source, strip);
        pt_recipe_add(&recipe, &strip->transform, sizeof *strip - offsetof(pt_strip, transform));
    }
    return pt_kit_piece(kit, &recipe, sizeof(pt_tree), make_still_tree,
                        &(still_order){strips, count, with_outline}, err);
}

/* The shape of a BVH, which any pose of its mesh can be fitted to. */
typedef struct {
    pt_node *nodes;
    uint32_t *ids; /* In the order of the leaves. */
    size_t node_count, id_count;
} rig;

static bool make_rig(pt_kit *kit, void *piece, const void *context, pt_error *err) {
    const pt_primitive_list *list = context;
    rig *r = piece;
    pt_bvh bvh = {0};
    bool done = pt_bvh_build(&bvh, list->primitives, list->count, false, kit->cancelled, err);
    *r = (rig){.node_count = PT_ITEM_COUNT(bvh.nodes, pt_node),
               .id_count = PT_ITEM_COUNT(bvh.primitives, pt_primitive)};
    done = done && (r->nodes = pt_arena_alloc(&kit->arena, r->node_count, sizeof *r->nodes, err)) &&
           (r->ids = pt_arena_alloc(&kit->arena, r->id_count, sizeof *r->ids, err));
    if (done)
        memcpy(r->nodes, bvh.nodes.data, bvh.nodes.size);
    for (size_t i = 0; done && i < r->id_count; i++)
        r->ids[i] = PT_ITEMS(bvh.primitives, pt_primitive)[i].rows[PT_WORD_ID].word;
    pt_bvh_free(&bvh);
    return done;
}

typedef struct {
    const rig *rig;
    const pt_primitive_list *lists; /* One for each key. */
    uint32_t key_count;
    pt_primitive *leaves;
    pt_box *boxes;
} fitting;

static void place_leaves(void *context, size_t begin, size_t end) {
    const fitting *f = context;
    for (size_t i = begin; i < end; i++) {
        pt_box box = pt_empty_box();
        for (uint32_t key = 0; key < f->key_count; key++) {
            const pt_primitive *primitive = &f->lists[key].primitives[f->rig->ids[i]];
            f->leaves[key * f->rig->id_count + i] = *primitive;
            if (key != PT_STEP_NEXT_FRAME)
                box = pt_box_union(box, pt_primitive_box(primitive));
        }
        /* Corners between two keys are rounded. */
        f->boxes[i] =
            f->key_count > PT_STEP_SHUTTER ? pt_box_grown(box, pt_box_reach(box) * 0x1p-22f) : box;
    }
}

static bool fit_rig(pt_kit *kit, fitting *f, pt_arena *scratch, pt_kernel_tree *tree, pt_box *box,
                    pt_error *err) {
    const rig *r = f->rig;
    pt_node *nodes = pt_arena_alloc(scratch, r->node_count, sizeof *nodes, err);
    f->leaves = pt_arena_alloc(scratch, r->id_count, f->key_count * sizeof *f->leaves, err);
    f->boxes = pt_arena_alloc(scratch, r->id_count, sizeof *f->boxes, err);
    if (!nodes || !f->leaves || !f->boxes)
        return false;
    pt_parallel_for(r->id_count, 1 << 13, place_leaves, f);
    if (!pt_bvh_refit(memcpy(nodes, r->nodes, r->node_count * sizeof *nodes), r->node_count,
                      f->boxes, box, err))
        return false;
    tree->nodes = PT_UPLOAD(kit, nodes, r->node_count);
    tree->primitives = PT_UPLOAD(kit, f->leaves, r->id_count * f->key_count);
    tree->step_stride = f->key_count > 1 ? (uint32_t)r->id_count : 0;
    return true;
}

bool pt_deformed_tree(pt_kit *kit, const pt_source *source, const pt_strip *strips, size_t count,
                      uint32_t key_count, pt_kernel_tree *tree, pt_box *box,
                      pt_primitive_list *totals, pt_error *err) {
    pt_recipe recipe;
    pt_recipe_begin(&recipe, "rig");
    for (const pt_strip *strip = strips; strip < strips + count; strip++) {
        pt_recipe_add_shape(&recipe, source, strip);
        PT_RECIPE_ADD(&recipe, strip->first_id);
    }
    pt_arena scratch = {0};
    pt_primitive_list lists[PT_MAX_MOTION_STEPS] = {0};
    fitting f = {.lists = lists, .key_count = key_count};
    bool done = true;
    for (uint32_t key = 0; done && key < key_count; key++)
        done = pt_write_primitives(strips + key * count, count, true, &scratch, &lists[key], err);
    done = done && (f.rig = pt_kit_piece(kit, &recipe, sizeof(rig), make_rig, lists, err)) &&
           fit_rig(kit, &f, &scratch, tree, box, err) &&
           upload_attributes(kit, strips, count, tree, &(pt_attributes){0}, err);
    *totals = lists[PT_STEP_NOW];
    totals->primitives = NULL;
    pt_arena_free(&scratch);
    return done;
}
