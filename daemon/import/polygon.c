/* Ear clipping, in the coordinate plane that the polygon faces most. */
#include "daemon/import/polygon.h"

#include <math.h>

typedef struct {
    double x, y;
    uint32_t previous, next;
} corner;

static double turn(const corner *a, const corner *b, const corner *c) {
    return (b->x - a->x) * (c->y - a->y) - (b->y - a->y) * (c->x - a->x);
}

static bool same_place(const corner *a, const corner *b) {
    return a->x == b->x && a->y == b->y;
}

void pt_add_edge_to_normal(const float from[3], const float to[3], double normal[3]) {
    for (int axis = 0; axis < 3; axis++) {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        normal[axis] += ((double)from[u] - to[u]) * ((double)from[v] + to[v]);
    }
}

/* Lays the corners out so that the polygon runs counter-clockwise. Returns whether it is convex. */
static bool flatten(const float *positions, const uint32_t *vertices, uint32_t count,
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
        ring[i] = (corner){p[(facing + 1) % 3], p[(facing + 2) % 3] * copysign(1.0, normal[facing]),
                           (i + count - 1) % count, (i + 1) % count};
    }
    for (uint32_t i = 0; i < count; i++)
        if (turn(&ring[ring[i].previous], &ring[i], &ring[ring[i].next]) < 0)
            return false;
    return true;
}

static bool is_ear(const corner *ring, uint32_t tip) {
    const corner *b = &ring[tip], *a = &ring[b->previous], *c = &ring[b->next];
    if (!(turn(a, b, c) > 0))
        return false;
    for (const corner *p = &ring[c->next]; p != a; p = &ring[p->next])
        if (turn(a, b, p) >= 0 && turn(b, c, p) >= 0 && turn(c, a, p) >= 0 && !same_place(p, a) &&
            !same_place(p, b) && !same_place(p, c))
            return false;
    return true;
}

const uint32_t *pt_triangulate(const float *positions, const uint32_t *vertices, uint32_t count,
                               pt_buffer *scratch) {
    static const uint32_t triangle[3] = {0, 1, 2};
    if (count == 3)
        return triangle;
    pt_buffer_truncate(scratch, 0);
    corner *ring = pt_buffer_extend(scratch, count * (sizeof(corner) + 3 * sizeof(uint32_t)));
    if (!ring)
        return NULL;
    uint32_t *triangles = (uint32_t *)(ring + count), *out = triangles;
    bool convex = flatten(positions, vertices, count, ring);
    for (uint32_t left = count, tip = 1, tried = 0; left > 2; tip = ring[tip].next) {
        /* A polygon that crosses itself may have no ear; cut it anyway. */
        if (!convex && tried++ < left && !is_ear(ring, tip))
            continue;
        *out++ = ring[tip].previous;
        *out++ = tip;
        *out++ = ring[tip].next;
        ring[ring[tip].previous].next = ring[tip].next;
        ring[ring[tip].next].previous = ring[tip].previous;
        left--;
        tried = 0;
    }
    return triangles;
}
