#include "daemon/scene/solids.h"

#include "base/memory.h"

/* The middle of a side is then 1 - cos(pi / 128) of the radius inside the exact surface: 0.03%. */
enum { SIDES = 128, CAP_BANDS = SIDES / 4 };

const char *const pt_solid_keys[] = {
    [PT_BOX] = "box", [PT_CYLINDER] = "cylinder", [PT_CONE] = "cone", [PT_CAPSULE] = "capsule"};

/* A mesh that is being written, into arrays that have room for all of it. */
typedef struct {
    pt_vec3 *positions, *normals;
    float *uvs;
    uint32_t *indices;
    uint32_t vertex_count, triangle_count;
} builder;

static void add_vertex(builder *b, pt_point position, pt_point normal, double u, double v) {
    size_t i = b->vertex_count++;
    b->positions[i] = pt_narrow(position);
    b->normals[i] = pt_narrow(normal);
    b->uvs[2 * i] = (float)u;
    b->uvs[2 * i + 1] = (float)v;
}

static void add_triangle(builder *b, uint32_t first, uint32_t second, uint32_t third) {
    const uint32_t corners[] = {first, second, third};
    memcpy(b->indices + (size_t)3 * b->triangle_count++, corners, sizeof corners);
}

/* Each face shows a whole texture: upright on the four sides, and on the top as seen from +Z. */
static void add_box(builder *b, pt_point size) {
    static const struct {
        pt_point right, up;
    } faces[] = {{{0, 0, -1}, {0, 1, 0}}, {{0, 0, 1}, {0, 1, 0}}, {{1, 0, 0}, {0, 0, -1}},
                 {{1, 0, 0}, {0, 0, 1}},  {{1, 0, 0}, {0, 1, 0}}, {{-1, 0, 0}, {0, 1, 0}}};
    static const double uvs[4][2] = {{0, 1}, {1, 1}, {1, 0}, {0, 0}};
    for (size_t face = 0; face < PT_COUNT(faces); face++) {
        pt_point normal = pt_point_cross(faces[face].right, faces[face].up);
        uint32_t first = b->vertex_count;
        for (size_t i = 0; i < 4; i++) {
            pt_point p =
                pt_point_along(pt_point_scaled(normal, 0.5), faces[face].right, uvs[i][0] - 0.5);
            p = pt_point_along(p, faces[face].up, 0.5 - uvs[i][1]);
            add_vertex(b, (pt_point){p.x * size.x, p.y * size.y, p.z * size.z}, normal, uvs[i][0],
                       uvs[i][1]);
        }
        add_triangle(b, first, first + 1, first + 2);
        add_triangle(b, first, first + 2, first + 3);
    }
}

/* A circle about the Y axis. The normal is given by its parts away from the axis and along it. */
typedef struct {
    double radius, y, normal_out, normal_y, v;
} ring;

/* As on a sphere, u grows eastwards from -Z. The last column is the first one again, to the bit. */
static pt_point outwards(double column) {
    double angle = 2 * M_PI * fmod(column, SIDES) / SIDES;
    return (pt_point){-sin(angle), 0, -cos(angle)};
}

static pt_point on_ring(const ring *r, pt_point out) {
    return pt_point_along((pt_point){0, r->y, 0}, out, r->radius);
}

/* A ring of no radius has a vertex for the middle of each side. */
static uint32_t add_ring(builder *b, const ring *r) {
    uint32_t first = b->vertex_count;
    for (uint32_t i = 0; i <= SIDES; i++) {
        double column = r->radius > 0 ? i : i + 0.5;
        pt_point out = outwards(column);
        add_vertex(b, on_ring(r, out),
                   pt_point_along((pt_point){0, r->normal_y, 0}, out, r->normal_out),
                   column / SIDES, r->v);
    }
    return first;
}

/* The rings run from the top down. */
static void add_surface_of_revolution(builder *b, const ring *rings, size_t count) {
    uint32_t above = add_ring(b, rings);
    for (const ring *r = rings + 1; r < rings + count; r++) {
        uint32_t below = add_ring(b, r);
        for (uint32_t i = 0; i < SIDES; i++) {
            if (r->radius > 0)
                add_triangle(b, above + i, below + i, below + i + 1);
            if (r[-1].radius > 0)
                add_triangle(b, above + i, below + i + (r->radius > 0), above + i + 1);
        }
        above = below;
    }
}

/* It shows the circle that fits in a texture, turned as on a box's top or bottom. */
static void add_disc(builder *b, const ring *rim, bool faces_up) {
    pt_point normal = {0, faces_up ? 1 : -1, 0};
    uint32_t center = b->vertex_count;
    add_vertex(b, (pt_point){0, rim->y, 0}, normal, 0.5, 0.5);
    for (uint32_t i = 0; i < SIDES; i++) {
        pt_point out = outwards(i);
        add_vertex(b, on_ring(rim, out), normal, (1 + out.x) / 2, (1 + normal.y * out.z) / 2);
        uint32_t own = center + 1 + i, next = center + 1 + (i + 1) % SIDES;
        add_triangle(b, center, faces_up ? own : next, faces_up ? next : own);
    }
}

static void add_cylinder_or_cone(builder *b, const pt_solid *solid) {
    double top = solid->kind == PT_CONE ? 0 : solid->radius, taper = solid->radius - top;
    double slant = hypot(solid->height, taper), out = solid->height / slant, up = taper / slant;
    const ring rings[] = {
        {.radius = top, .y = solid->height / 2, .normal_out = out, .normal_y = up, .v = 0},
        {.radius = solid->radius,
         .y = -solid->height / 2,
         .normal_out = out,
         .normal_y = up,
         .v = 1}};
    add_surface_of_revolution(b, rings, PT_COUNT(rings));
    add_disc(b, &rings[1], false);
    if (top > 0)
        add_disc(b, &rings[0], true);
}

/* v is in proportion to the distance along the surface from the top. */
static void add_capsule(builder *b, double radius, double height) {
    ring rings[2 * (CAP_BANDS + 1)];
    size_t count = PT_COUNT(rings) - (height == 0);
    for (size_t i = 0; i <= CAP_BANDS; i++) {
        double angle = M_PI / 2 * (double)i / CAP_BANDS, sine = sin(angle), cosine = cos(angle);
        ring upper = {.radius = radius * sine,
                      .y = height / 2 + radius * cosine,
                      .normal_out = sine,
                      .normal_y = cosine,
                      .v = radius * angle / (M_PI * radius + height)};
        rings[count - 1 - i] = (ring){.radius = upper.radius,
                                      .y = -upper.y,
                                      .normal_out = sine,
                                      .normal_y = -cosine,
                                      .v = 1 - upper.v};
        rings[i] = upper;
    }
    add_surface_of_revolution(b, rings, count);
}

pt_digest pt_solid_digest(const pt_solid *solid) {
    const double numbers[] = {solid->size.x, solid->size.y, solid->size.z, solid->radius,
                              solid->height};
    pt_digester digester;
    pt_digester_begin(&digester, pt_solid_keys[solid->kind]);
    PT_DIGESTER_ADD(&digester, numbers);
    return pt_digester_finish(&digester);
}

pt_geometry *pt_geometry_solid(const pt_solid *solid, pt_error *err) {
    /* No solid has more than two triangles for each vertex. */
    size_t most = solid->kind == PT_BOX
                      ? 24
                      : (SIDES + 1) * (solid->kind == PT_CAPSULE ? 2 * (CAP_BANDS + 1) : 4);
    float *storage = pt_alloc(most, sizeof(float[3 + 3 + 2]) + sizeof(uint32_t[2][3]), err);
    if (!storage)
        return NULL;
    builder b = {.positions = (pt_vec3 *)storage,
                 .normals = (pt_vec3 *)(storage + 3 * most),
                 .uvs = storage + 6 * most,
                 .indices = (uint32_t *)(storage + 8 * most)};
    if (solid->kind == PT_BOX)
        add_box(&b, solid->size);
    else if (solid->kind == PT_CAPSULE)
        add_capsule(&b, solid->radius, solid->height);
    else
        add_cylinder_or_cone(&b, solid);
    pt_submesh submesh = {.positions = storage,
                          .normals = solid->kind == PT_BOX ? NULL : (const float *)b.normals,
                          .uvs = b.uvs,
                          .indices = b.indices,
                          .vertex_count = b.vertex_count,
                          .triangle_count = b.triangle_count};
    pt_geometry *geometry = pt_geometry_of_submesh(submesh, storage, err);
    if (!geometry)
        return NULL;
    geometry->is_solid = true;
    geometry->digest = pt_solid_digest(solid);
    pt_digester digester;
    pt_digester_begin(&digester, pt_solid_keys[solid->kind]);
    PT_DIGESTER_ADD(&digester, b.triangle_count);
    geometry->topology = pt_digester_finish(&digester);
    return geometry;
}
