/* Corners with the same position, normal and coordinates, on faces where the picture is mirrored
 * the same way, form a group. Its tangent is the mean of its faces' directions of growing u, laid
 * into the plane of the normal and weighted by their angles there. */
#include "daemon/scene/tangents.h"

#include "base/memory.h"
#include "daemon/scene/transform.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    pt_point corners[3], normals[3];
    pt_point along_u;
    float sign; /* 0 if the face or its coordinates have no area. */
} face;

/* Position, normal, coordinates and sign. */
typedef struct {
    uint32_t bits[9];
} group_key;

/* A group is known by its first corner, and its sum gathers in that corner's tangent. */
typedef struct {
    const pt_submesh *part;
    const float *uvs;
    float *tangents;
    uint32_t *groups; /* For each corner; PT_NO_INDEX on a face with no sign. */
    uint32_t *slots;  /* A group plus one, or 0. */
    size_t mask;
    uint64_t
        seed; /* Random, so that no file can crowd the slots. The result is the same for any. */
} welder;

static pt_point point_at(const float *values) {
    return (pt_point){values[0], values[1], values[2]};
}

static pt_point unit_or(pt_point v, pt_point fallback) {
    double length = pt_point_length(v);
    return length > 0 && isfinite(length) ? pt_point_scaled(v, 1 / length) : fallback;
}

/* Unit, or zero if nothing of it is left in the plane. */
static pt_point laid_flat(pt_point v, pt_point normal) {
    pt_point flat = pt_point_along(v, normal, -pt_point_dot(v, normal));
    return pt_point_dot(flat, flat) > 1e-20 * pt_point_dot(v, v) ? unit_or(flat, (pt_point){0})
                                                                 : (pt_point){0};
}

static pt_point position_of(const pt_submesh *part, size_t corner) {
    return point_at(part->positions + (size_t)3 * part->indices[corner]);
}

static pt_point area_vector(const pt_submesh *part, size_t triangle) {
    pt_point origin = position_of(part, 3 * triangle);
    return pt_point_cross(pt_point_along(position_of(part, 3 * triangle + 1), origin, -1),
                          pt_point_along(position_of(part, 3 * triangle + 2), origin, -1));
}

static pt_point normal_of(const pt_submesh *part, size_t corner) {
    pt_point given = {0};
    if (part->normals)
        given = unit_or(point_at(part->normals + (size_t)3 * part->indices[corner]), given);
    return pt_point_dot(given, given) > 0
               ? given
               : unit_or(area_vector(part, corner / 3), (pt_point){0, 0, 1});
}

static const float *uv_of(const welder *w, size_t corner) {
    return w->uvs + (size_t)2 * w->part->indices[corner];
}

static face read_face(const welder *w, size_t triangle) {
    face f = {0};
    pt_point area = area_vector(w->part, triangle);
    double right[3], up[3];
    bool inside_out = true;
    for (size_t i = 0; i < 3; i++) {
        f.corners[i] = position_of(w->part, 3 * triangle + i);
        f.normals[i] = normal_of(w->part, 3 * triangle + i);
        inside_out &= pt_point_dot(f.normals[i], area) < 0;
        right[i] = (double)uv_of(w, 3 * triangle + i)[0] - uv_of(w, 3 * triangle)[0];
        up[i] =
            (double)uv_of(w, 3 * triangle)[1] - uv_of(w, 3 * triangle + i)[1]; /* v runs down. */
    }
    double uv_area = right[1] * up[2] - right[2] * up[1], size = pt_point_dot(area, area);
    if (uv_area == 0 || size == 0 || !isfinite(uv_area) || !isfinite(size))
        return f;
    pt_point first = pt_point_along(f.corners[1], f.corners[0], -1),
             second = pt_point_along(f.corners[2], f.corners[0], -1);
    f.along_u = pt_point_along(pt_point_scaled(first, up[2] / uv_area), second, -up[1] / uv_area);
    f.sign = (uv_area > 0) != inside_out ? 1 : -1;
    return f;
}

static group_key key_of(const welder *w, size_t corner, float sign) {
    pt_vec3 p = pt_narrow(position_of(w->part, corner)), n = pt_narrow(normal_of(w->part, corner));
    const float *uv = uv_of(w, corner);
    float numbers[] = {p.x, p.y, p.z, n.x, n.y, n.z, uv[0], uv[1], sign};
    for (size_t i = 0; i < PT_COUNT(numbers); i++)
        numbers[i] += 0.0f; /* Turns -0 into 0. */
    group_key key;
    memcpy(key.bits, numbers, sizeof key.bits);
    return key;
}

/* The slot of the corner's group for this sign, or the empty one where it belongs. */
static uint32_t *find_slot(const welder *w, size_t corner, float sign) {
    group_key key = key_of(w, corner, sign);
    uint64_t hash = w->seed;
    for (size_t i = 0; i < PT_COUNT(key.bits); i++) {
        hash = (hash ^ key.bits[i]) * 0x9e3779b97f4a7c15u;
        hash ^= hash >> 32;
    }
    for (size_t i = hash & w->mask;; i = (i + 1) & w->mask) {
        if (!w->slots[i])
            return &w->slots[i];
        size_t group = w->slots[i] - 1;
        group_key other = key_of(w, group, w->tangents[4 * group + 3]);
        if (memcmp(key.bits, other.bits, sizeof key.bits) == 0)
            return &w->slots[i];
    }
}

static void add_corner(const welder *w, const face *f, size_t corner) {
    uint32_t *slot = find_slot(w, corner, f->sign);
    *slot = *slot ? *slot : (uint32_t)corner + 1;
    w->groups[corner] = *slot - 1;
    size_t i = corner % 3;
    pt_point normal = f->normals[i];
    pt_point ahead = laid_flat(pt_point_along(f->corners[(i + 1) % 3], f->corners[i], -1), normal);
    pt_point behind = laid_flat(pt_point_along(f->corners[(i + 2) % 3], f->corners[i], -1), normal);
    double angle = acos(fmin(fmax(pt_point_dot(ahead, behind), -1), 1));
    float *sum = w->tangents + (size_t)4 * w->groups[corner];
    pt_vec3 next = pt_narrow(pt_point_along(point_at(sum), laid_flat(f->along_u, normal), angle));
    memcpy(sum, (const float[]){next.x, next.y, next.z, f->sign}, 4 * sizeof *sum);
}

/* A face with no direction of its own takes that of its neighbours. */
static uint32_t group_of(const welder *w, size_t corner) {
    if (w->groups[corner] != PT_NO_INDEX)
        return w->groups[corner];
    uint32_t slot = *find_slot(w, corner, 1);
    slot = slot ? slot : *find_slot(w, corner, -1);
    return slot ? slot - 1 : PT_NO_INDEX;
}

static void write_tangent(const welder *w, size_t corner, pt_point direction, float sign) {
    pt_point normal = normal_of(w->part, corner), tangent = laid_flat(direction, normal);
    if (pt_point_dot(tangent, tangent) == 0)
        tangent =
            laid_flat(fabs(normal.x) < 0.9 ? (pt_point){1, 0, 0} : (pt_point){0, 1, 0}, normal);
    pt_vec3 t = pt_narrow(tangent);
    memcpy(w->tangents + 4 * corner, (const float[]){t.x, t.y, t.z, sign}, 4 * sizeof(float));
}

static void make_tangents(const welder *w, size_t corners) {
    memset(w->tangents, 0, corners * 4 * sizeof(float));
    memset(w->groups, 0xff, corners * sizeof *w->groups);
    for (size_t triangle = 0; triangle < corners / 3; triangle++) {
        face f = read_face(w, triangle);
        for (size_t i = 0; i < 3 && f.sign != 0; i++)
            add_corner(w, &f, 3 * triangle + i);
    }
    for (size_t i = 0; i < corners; i++)
        if (w->groups[i] == i)
            write_tangent(w, i, point_at(w->tangents + 4 * i), w->tangents[4 * i + 3]);
    for (size_t i = 0; i < corners; i++) {
        size_t group = group_of(w, i);
        if (group == PT_NO_INDEX)
            write_tangent(w, i, (pt_point){0}, 1);
        else
            memmove(w->tangents + 4 * i, w->tangents + 4 * group, 4 * sizeof(float));
    }
}

bool pt_make_tangents(const pt_submesh *part, const float *uvs, float *tangents, pt_error *err) {
    size_t corners = (size_t)3 * part->triangle_count, slot_count = 4;
    if (corners >= PT_NO_INDEX)
        return pt_fail(err, PT_E_LIMIT, "a mesh of %u triangles is too large to get tangents",
                       part->triangle_count);
    while (slot_count < corners + corners / 2)
        slot_count *= 2;
    const welder w = {part,
                      uvs,
                      tangents,
                      pt_alloc(corners, sizeof(uint32_t), err),
                      pt_alloc(slot_count, sizeof(uint32_t), err),
                      slot_count - 1,
                      randombytes_random()};
    bool done = w.groups && w.slots;
    if (done)
        make_tangents(&w, corners);
    free(w.groups);
    free(w.slots);
    return done;
}
