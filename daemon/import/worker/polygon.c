/* Ear clipping, in the coordinate plane that the polygon faces most. */
#include "daemon/import/worker/polygon.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* A corner of the projected polygon, in a doubly linked ring. */
typedef struct {
    double x, y;
    uint32_t previous, next;
    uint32_t slot; /* The index of this corner's node in the k-d tree. */
} corner;

/* The unclipped corners are in a k-d tree, so that an ear is tested against few of them. A subtree
 * is a range of an array with its root in the middle, and a node's box and count cover its whole
 * subtree. */
typedef struct {
    corner *corner;
    double low[2], high[2];
    uint32_t count;
    bool clipped;
} node;

/* Twice the signed area of the triangle: positive if the path a, b, c turns left. */
static double turn(const corner *a, const corner *b, const corner *c) {
    return (b->x - a->x) * (c->y - a->y) - (b->y - a->y) * (c->x - a->x);
}

static bool same_position(const corner *a, const corner *b) {
    return a->x == b->x && a->y == b->y;
}

void pt_add_edge_to_normal(const float from[3], const float to[3], double normal[3]) {
    for (int axis = 0; axis < 3; axis++) {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        normal[axis] += ((double)from[u] - to[u]) * ((double)from[v] + to[v]);
    }
}

/* Projects the corners to 2D so that the polygon runs counter-clockwise. Returns whether they are
 * all finite. */
static bool project(const float *positions, const uint32_t *vertices, uint32_t count,
                    corner *ring) {
    double normal[3] = {0};
    for (uint32_t i = 0; i < count; i++)
        pt_add_edge_to_normal(positions + (size_t)3 * vertices[i],
                              positions + (size_t)3 * vertices[(i + 1) % count], normal);
    int facing = fabs(normal[0]) > fmax(fabs(normal[1]), fabs(normal[2])) ? 0
                 : fabs(normal[1]) > fabs(normal[2])                      ? 1
                                                                          : 2;
    for (uint32_t i = 0; i < count; i++) {
        const float *p = positions + (size_t)3 * vertices[i];
        ring[i] = (corner){.x = p[(facing + 1) % 3],
                           .y = p[(facing + 2) % 3] * copysign(1.0, normal[facing]),
                           .previous = (i + count - 1) % count,
                           .next = (i + 1) % count};
    }
    return isfinite(normal[0] + normal[1] + normal[2]);
}

static bool is_convex(const corner *ring, uint32_t left) {
    for (const corner *c = ring; left--; c = &ring[c->next])
        if (turn(&ring[c->previous], c, &ring[c->next]) < 0)
            return false;
    return true;
}

static int compare_x(const void *first, const void *second) {
    double a = ((const node *)first)->corner->x, b = ((const node *)second)->corner->x;
    return (a > b) - (a < b);
}

static int compare_y(const void *first, const void *second) {
    double a = ((const node *)first)->corner->y, b = ((const node *)second)->corner->y;
    return (a > b) - (a < b);
}

static void build_tree(node *tree, uint32_t begin, uint32_t end) {
    if (begin == end)
        return;
    node root = {.low = {INFINITY, INFINITY}, .high = {-INFINITY, -INFINITY}, .count = end - begin};
    for (uint32_t i = begin; i < end; i++) {
        const double at[2] = {tree[i].corner->x, tree[i].corner->y};
        for (int axis = 0; axis < 2; axis++) {
            root.low[axis] = PT_MIN(at[axis], root.low[axis]);
            root.high[axis] = PT_MAX(at[axis], root.high[axis]);
        }
    }
    bool wide = root.high[0] - root.low[0] > root.high[1] - root.low[1];
    qsort(tree + begin, end - begin, sizeof *tree, wide ? compare_x : compare_y);
    uint32_t middle = begin + (end - begin) / 2;
    root.corner = tree[middle].corner;
    root.corner->slot = middle;
    tree[middle] = root;
    build_tree(tree, begin, middle);
    build_tree(tree, middle + 1, end);
}

static void remove_from_tree(node *tree, uint32_t end, uint32_t slot) {
    for (uint32_t begin = 0; !tree[slot].clipped;) {
        uint32_t middle = begin + (end - begin) / 2;
        tree[middle].count--;
        tree[middle].clipped |= middle == slot;
        begin = slot > middle ? middle + 1 : begin;
        end = slot > middle ? end : middle;
    }
}

/* The separating axis test: whether a coordinate axis, or an edge of the triangle, separates the
 * box from the triangle. */
static bool is_disjoint(const node *box, const corner *const t[3]) {
    if (box->low[0] > fmax(t[0]->x, fmax(t[1]->x, t[2]->x)) ||
        box->low[1] > fmax(t[0]->y, fmax(t[1]->y, t[2]->y)) ||
        box->high[0] < fmin(t[0]->x, fmin(t[1]->x, t[2]->x)) ||
        box->high[1] < fmin(t[0]->y, fmin(t[1]->y, t[2]->y)))
        return true;
    for (int i = 0; i < 3; i++) {
        const corner *a = t[i], *b = t[(i + 1) % 3];
        const corner innermost = {.x = b->y > a->y ? box->low[0] : box->high[0],
                                  .y = b->x > a->x ? box->high[1] : box->low[1]};
        if (turn(a, b, &innermost) < 0)
            return true;
    }
    return false;
}

static bool contains_corner(const corner *const t[3], const node *run, uint32_t count) {
    const node *root = run + count / 2;
    if (!count || !root->count || is_disjoint(root, t))
        return false;
    const corner *p = root->corner;
    return (!root->clipped && turn(t[0], t[1], p) >= 0 && turn(t[1], t[2], p) >= 0 &&
            turn(t[2], t[0], p) >= 0 && !same_position(p, t[0]) && !same_position(p, t[1]) &&
            !same_position(p, t[2])) ||
           contains_corner(t, run, count / 2) || contains_corner(t, root + 1, (count - 1) / 2);
}

static bool is_ear(const corner *ring, const node *tree, uint32_t count, uint32_t tip) {
    const corner *const t[3] = {&ring[ring[tip].previous], &ring[tip], &ring[ring[tip].next]};
    return turn(t[0], t[1], t[2]) > 0 && !contains_corner(t, tree, count);
}

/* Writes the triangle at `tip` to `out`, takes the tip out of the ring, and returns the new `out`.
 */
static uint32_t *clip(corner *ring, uint32_t tip, uint32_t *out) {
    *out++ = ring[tip].previous;
    *out++ = tip;
    *out++ = ring[tip].next;
    ring[ring[tip].previous].next = ring[tip].next;
    ring[ring[tip].next].previous = ring[tip].previous;
    return out;
}

/* Clipping an ear can make new ears only of its two neighbours, so with a step back after each
 * clip, one round of the ring is enough (Kong, Everett and Toussaint 1990). A polygon that crosses
 * itself may have no ear. A corner is then clipped anyway: after a round without an ear, or at once
 * when the budget of failed tests is spent, which keeps the time from growing quadratically. */
static void clip_ears(corner *ring, node *tree, uint32_t count, uint32_t *out) {
    for (uint32_t i = 0, at = 0; i < count; i++, at = ring[at].next)
        tree[i].corner = &ring[at];
    build_tree(tree, 0, count);
    uint64_t budget = (uint64_t)32 * count;
    for (uint32_t left = count, tip = ring[0].next, tried = 0; left > 2;) {
        if (budget && tried++ < left && !is_ear(ring, tree, count, tip)) {
            budget--;
            tip = ring[tip].next;
            continue;
        }
        out = clip(ring, tip, out);
        remove_from_tree(tree, count, ring[tip].slot);
        tip = ring[tip].previous;
        left--;
        tried = 0;
    }
}

const uint32_t *pt_triangulate(const float *positions, const uint32_t *vertices, uint32_t count,
                               pt_buffer *scratch) {
    static const uint32_t triangle[3] = {0, 1, 2};
    if (count == 3)
        return triangle;
    pt_buffer_truncate(scratch, 0);
    corner *ring =
        pt_buffer_extend(scratch, count * (sizeof(corner) + sizeof(node) + 3 * sizeof(uint32_t)));
    if (!ring)
        return NULL;
    node *tree = (node *)(ring + count);
    uint32_t *triangles = (uint32_t *)(tree + count), *out = triangles;
    bool is_finite = project(positions, vertices, count, ring);
    /* A repeated corner hides which way the outline turns there, so the duplicate is clipped first,
     * as a triangle of no area. */
    uint32_t left = count;
    for (uint32_t i = 1; i < count && left > 3; i++) {
        if (same_position(&ring[i], &ring[ring[i].next]) ||
            (!ring[i].previous && same_position(&ring[i], ring))) {
            out = clip(ring, i, out);
            left--;
        }
    }
    if (is_finite && !is_convex(ring, left))
        clip_ears(ring, tree, left, out);
    else
        while (left-- > 2)
            out = clip(ring, ring[0].next, out);
    return triangles;
}

bool pt_append_polygon(pt_buffer *indices, const float *positions, uint32_t position_count,
                       const uint32_t *vertices, uint32_t count, pt_buffer *scratch,
                       pt_error *err) {
    for (uint32_t i = 0; i < count; i++)
        if (vertices[i] >= position_count)
            return pt_fail(err, PT_E_BAD_FILE, "a face uses vertex %u, and there are only %u",
                           vertices[i], position_count);
    size_t corners = (size_t)3 * (count - 2);
    const uint32_t *order = pt_triangulate(positions, vertices, count, scratch);
    uint32_t *out = pt_buffer_extend(indices, corners * sizeof *out);
    for (size_t i = 0; order && out && i < corners; i++)
        out[i] = vertices[order[i]];
    return pt_buffer_check(scratch, err) && pt_buffer_check(indices, err);
}
