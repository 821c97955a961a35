/* Builds the light tree top down, splitting by the surface area and orientation heuristic of Conty
 * Estevez and Kulla 2018. */
#include "gpu/accel/light_tree.h"

#include "gpu/accel/box.h"
#include "gpu/kernel/light/lights.h"

#include <stdlib.h>

typedef struct {
    pt_box box;
    pt_box normals; /* Of the emitting sides, as points on the unit sphere. */
    double power;
} cluster;

typedef struct {
    cluster bounds;
    uint32_t light;
} item;

typedef struct {
    pt_light *lights;
    pt_light_tree *tree;
    double total_power;
} builder;

/* Lights are sorted into bins by position (axes 0 to 2) or by the way that they face (3 to 5). */
enum { BINS = 12, AXES = 6, BALANCE_BELOW_DEPTH = 48 };

static pt_vec3 triangle_cross(const pt_light *light) {
    return pt_cross(pt_sub(light->b, light->a), pt_sub(light->c, light->a));
}

float pt_light_power(const pt_light *light) {
    uint32_t kind = light->flags & PT_LIGHT_KIND;
    if (pt_light_is_area(light, PT_FEATURE_ALL)) {
        pt_area_shape shape = pt_area_shape_of(light);
        return pt_mean(light->radiance) * pt_area_of(shape.half_x, shape.half_y, shape.is_round);
    }
    if (kind != PT_LIGHT_TRIANGLE)
        return pt_mean(light->radiance) *
               (kind == PT_LIGHT_SPHERE ? PT_PI * pt_square(light->b.x) : 1.0f);
    pt_vec3 cross = triangle_cross(light);
    return pt_mean(light->radiance) * 0.5f * pt_dot(cross, pt_normalize_any(cross));
}

static cluster empty_cluster(void) {
    return (cluster){pt_empty_box(), pt_empty_box(), 0.0};
}

static cluster join(cluster a, const cluster *b) {
    return (cluster){pt_box_union(a.box, b->box), pt_box_union(a.normals, b->normals),
                     a.power + b->power};
}

static cluster light_cluster(const pt_light *light) {
    cluster c = {{light->a, light->a}, {pt_splat(-1.0f), pt_splat(1.0f)}, light->probability};
    if (pt_light_is_area(light, PT_FEATURE_ALL)) {
        pt_vec3 half = pt_add(pt_abs(light->b), pt_abs(light->c));
        c.box = (pt_box){pt_sub(light->a, half), pt_add(light->a, half)};
        c.normals.low = c.normals.high = pt_area_shape_of(light).frame.z;
        return c;
    }
    if ((light->flags & PT_LIGHT_KIND) == PT_LIGHT_SPOT)
        c.normals.low = c.normals.high = light->c;
    if ((light->flags & PT_LIGHT_KIND) != PT_LIGHT_TRIANGLE)
        c.box = pt_box_grown(c.box, light->b.x);
    if ((light->flags & PT_LIGHT_KIND) == PT_LIGHT_TRIANGLE) {
        c.box = pt_box_with(pt_box_with(c.box, light->b), light->c);
        if (!(light->flags & PT_LIGHT_DOUBLE_SIDED))
            c.normals.low = c.normals.high = pt_normalize_any(triangle_cross(light));
    }
    return c;
}

/* A light that moves may face any way between its motion steps. */
static cluster moving_cluster(const pt_light *light, uint32_t stride, uint32_t step_count) {
    cluster c = light_cluster(light);
    for (uint32_t step = 1; step < step_count; step++) {
        const pt_light *later = light + (size_t)step * stride;
        if (pt_same(light->a, later->a) && pt_same(light->b, later->b) &&
            pt_same(light->c, later->c))
            continue;
        c.box = pt_box_union(c.box, light_cluster(later).box);
        c.normals = (pt_box){pt_splat(-1.0f), pt_splat(1.0f)};
    }
    return c;
}

/* A cluster's cost: its power, times its size, times roughly the solid angle that the cluster
 * shines into. */
static double cluster_cost(const cluster *c) {
    if (c->power == 0.0)
        return 0.0;
    pt_vec3 size = pt_box_size(c->box);
    return c->power * pt_dot(size, size) * (1.0 + pt_min(pt_length(pt_box_size(c->normals)), 3.0f));
}

static float coordinate(const item *it, unsigned axis) {
    return pt_axis(pt_box_center(axis < 3 ? it->bounds.box : it->bounds.normals), axis % 3);
}

typedef struct {
    unsigned axis;
    float low, scale;
    int last_left_bin;
    double cost;
} split;

static int bin_of(const item *it, const split *s) {
    return (int)pt_clamp((coordinate(it, s->axis) - s->low) * s->scale, 0.0f, BINS - 1);
}

static void try_axis(const item *items, size_t count, unsigned axis, split *best) {
    float low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        low = pt_min(low, coordinate(&items[i], axis));
        high = pt_max(high, coordinate(&items[i], axis));
    }
    if (!(high > low))
        return;
    split s = {.axis = axis, .low = low, .scale = BINS / (high - low)};
    cluster bins[BINS], right[BINS];
    for (int bin = 0; bin < BINS; bin++)
        bins[bin] = empty_cluster();
    for (size_t i = 0; i < count; i++) {
        cluster *bin = &bins[bin_of(&items[i], &s)];
        *bin = join(*bin, &items[i].bounds);
    }
    right[BINS - 1] = bins[BINS - 1];
    for (int bin = BINS - 2; bin > 0; bin--)
        right[bin] = join(right[bin + 1], &bins[bin]);
    cluster left = empty_cluster();
    for (; s.last_left_bin < BINS - 1; s.last_left_bin++) {
        left = join(left, &bins[s.last_left_bin]);
        s.cost = cluster_cost(&left) + cluster_cost(&right[s.last_left_bin + 1]);
        if (left.power > 0.0 && right[s.last_left_bin + 1].power > 0.0 && s.cost < best->cost)
            *best = s;
    }
}

/* Reorders the items into two groups, and returns the size of the first. */
static size_t partition(item *items, size_t count, int depth) {
    split best = {.cost = INFINITY};
    for (unsigned axis = 0; axis < AXES && count > 2 && depth < BALANCE_BELOW_DEPTH; axis++)
        try_axis(items, count, axis, &best);
    if (best.cost == INFINITY)
        return count / 2;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        if (bin_of(&items[i], &best) <= best.last_left_bin) {
            item moved = items[i];
            items[i] = items[left];
            items[left++] = moved;
        }
    }
    return left;
}

static pt_light_node summarize(const builder *b, const item *items, size_t count) {
    cluster all = empty_cluster();
    for (size_t i = 0; i < count; i++)
        all = join(all, &items[i].bounds);
    pt_vec3 middle = pt_box_center(all.normals);
    pt_light_node node = {.center = pt_box_center(all.box),
                          .power = (float)(all.power / b->total_power),
                          .half_extent = pt_scale(pt_box_size(all.box), 0.5f),
                          .axis =
                              pt_length(middle) > 1e-3f ? pt_normalize(middle) : pt_v3(0, 1, 0)};
    for (size_t i = 0; i < count; i++) {
        pt_box normals = items[i].bounds.normals;
        float chord =
            normals.low.x < normals.high.x ? 2.0f : pt_length(pt_sub(normals.low, node.axis));
        node.spread = pt_max(node.spread, chord);
    }
    return node;
}

/* Makes a pair of siblings for two or more items, and returns the first one's index. */
static uint32_t build_pair(const builder *b, item *items, size_t count, uint32_t parent,
                           int depth) {
    uint32_t pair = (uint32_t)b->tree->pair_count++;
    b->tree->parents[pair] = parent;
    size_t left = partition(items, count, depth);
    for (uint32_t side = 0; side < 2; side++) {
        item *group = side ? items + left : items;
        size_t size = side ? count - left : left;
        uint32_t index = 2 * pair + side;
        pt_light_node node = summarize(b, group, size);
        if (size == 1)
            b->lights[group->light].leaf = index;
        node.child =
            size == 1 ? PT_LIGHT_LEAF | group->light : build_pair(b, group, size, index, depth + 1);
        b->tree->nodes[index] = node;
    }
    return 2 * pair;
}

/* Cuts the tree into the light grid's clusters, by splitting the strongest and widest one for as
 * long as there is room. */
static void cut_into_clusters(pt_light_tree *tree) {
    uint32_t *cut = tree->cluster_nodes;
    cut[0] = 0;
    cut[1] = 1;
    for (tree->cluster_count = 2; tree->cluster_count < PT_LIGHT_CLUSTERS - 1;) {
        uint32_t *widest = NULL;
        float most = -1;
        for (uint32_t *entry = cut; entry < cut + tree->cluster_count; entry++) {
            const pt_light_node *node = &tree->nodes[*entry];
            float size = sqrtf(node->power) * pt_length(node->half_extent);
            if (!(node->child & PT_LIGHT_LEAF) && size > most) {
                most = size;
                widest = entry;
            }
        }
        if (!widest)
            return;
        *widest = tree->nodes[*widest].child;
        cut[tree->cluster_count++] = *widest + 1;
    }
}

static void assign_cluster(const pt_light_tree *tree, uint32_t node, uint8_t number) {
    uint32_t child = tree->nodes[node].child;
    if (child & PT_LIGHT_LEAF) {
        tree->light_clusters[child & ~PT_LIGHT_LEAF] = number;
        return;
    }
    assign_cluster(tree, child, number);
    assign_cluster(tree, child + 1, number);
}

static bool build_tree(const builder *b, uint32_t count, uint32_t step_count, pt_arena *arena,
                       pt_error *err) {
    pt_light_tree *tree = b->tree;
    tree->nodes = pt_arena_alloc(arena, 2 * ((size_t)count - 1), sizeof *tree->nodes, err);
    tree->parents = pt_arena_alloc(arena, count - 1, sizeof *tree->parents, err);
    tree->light_clusters = pt_arena_alloc(arena, count, 1, err);
    item *items = tree->nodes && tree->parents && tree->light_clusters
                      ? pt_alloc(count, sizeof *items, err)
                      : NULL;
    if (!items)
        return false;
    for (uint32_t i = 0; i < count; i++)
        items[i] = (item){moving_cluster(&b->lights[i], count, step_count), i};
    build_pair(b, items, count, PT_NONE, 0);
    free(items);
    cut_into_clusters(tree);
    for (uint32_t i = 0; i < tree->cluster_count; i++)
        assign_cluster(tree, tree->cluster_nodes[i], (uint8_t)(i + 1));
    return true;
}

bool pt_light_tree_build(pt_light *lights, uint32_t count, uint32_t step_count, pt_arena *arena,
                         pt_light_tree *tree, pt_error *err) {
    *tree = (pt_light_tree){.cluster_count = count};
    builder b = {lights, tree, 0.0};
    for (uint32_t i = 0; i < count; i++)
        b.total_power += lights[i].probability;
    if (count > PT_LIGHT_LIST_SIZE && !build_tree(&b, count, step_count, arena, err))
        return false;
    for (uint32_t i = 0; i < count; i++)
        lights[i].probability = (float)(lights[i].probability / b.total_power);
    return true;
}
