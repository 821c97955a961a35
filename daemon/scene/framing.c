/* One pass over the vertices keeps those that lie furthest along a few directions: the axes, and
 * the normals of the sides of some view frustums. The camera is fitted to those points. */
#include "daemon/scene/framing.h"

#include "daemon/scene/animation.h"
#include "gpu/accel/bvh.h"

#include <stdlib.h>

enum {
    SLOPES = 4, /* Of the frustums' sides. */
    DIRECTIONS = 6 + 4 * SLOPES,
    ANIMATION_STEPS = 24,
    MAX_VERTEX_VISITS = 16 << 20,
};

/* The camera's distance, in radii of the bounding box: a long lens, which distorts little. */
static const double DISTANCE = 3.2;
static const double MARGIN = 1.16;

typedef struct {
    pt_point directions[DIRECTIONS]; /* +X, -X, +Y, -Y, +Z and -Z come first. */
    pt_point points[DIRECTIONS];
    double reaches[DIRECTIONS];
} extremes;

/* The axes of a level camera: x is right, y up, and z towards the camera. */
static pt_transform view_axes(pt_point from, pt_point up) {
    pt_point back = pt_point_unit(from), right = pt_point_unit(pt_point_cross(up, back));
    return (pt_transform){.x = right, .y = pt_point_cross(back, right), .z = back};
}

static extremes no_extremes(const pt_transform *view) {
    extremes e = {
        .directions = {{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1}}};
    for (int side = 0; side < 4; side++)
        for (int slope = 0; slope < SLOPES; slope++)
            e.directions[6 + side * SLOPES + slope] =
                pt_transform_vector(view, pt_point_along(e.directions[side], (pt_point){0, 0, 1},
                                                         (slope + 0.5) / SLOPES / DISTANCE));
    for (int i = 0; i < DIRECTIONS; i++)
        e.reaches[i] = -INFINITY;
    return e;
}

static void add_point(extremes *e, pt_point point) {
    if (!(fabs(point.x) + fabs(point.y) + fabs(point.z) < 3.0 * PT_MAX_COORDINATE))
        return;
    for (int i = 0; i < DIRECTIONS; i++) {
        double reach = pt_point_dot(point, e->directions[i]);
        if (reach > e->reaches[i]) {
            e->reaches[i] = reach;
            e->points[i] = point;
        }
    }
}

static void add_sphere(extremes *e, pt_point center, double radius, const pt_transform *world) {
    for (int i = 0; i < DIRECTIONS; i++) {
        pt_point d = e->directions[i];
        pt_point own = {pt_point_dot(d, world->x), pt_point_dot(d, world->y),
                        pt_point_dot(d, world->z)};
        add_point(e, pt_transform_point(world, pt_point_along(center, pt_point_unit(own), radius)));
    }
}

/* A sphere costs as much as DIRECTIONS vertices, and in a large cloud its radius hardly shows. */
static void add_points(extremes *e, const pt_submesh *points, double radius,
                       const pt_transform *world) {
    bool is_large = points->vertex_count > 1 << 16;
    for (size_t i = 0; i < points->vertex_count; i++) {
        pt_point center = pt_point_in(points->positions, i);
        if (is_large)
            add_point(e, pt_transform_point(world, center));
        else
            add_sphere(e, center, points->radii ? fabsf(points->radii[i]) : radius, world);
    }
}

/* Files often have vertices that no triangle uses, and those do not count. */
static bool add_submesh(extremes *e, const pt_submesh *part, const pt_transform *world,
                        pt_error *err) {
    bool *seen = pt_alloc((size_t)part->vertex_count + 1, sizeof *seen, err);
    for (size_t corner = 0; seen && corner < (size_t)3 * part->triangle_count; corner++) {
        uint32_t vertex = part->indices[corner];
        if (!seen[vertex])
            add_point(e, pt_transform_point(world, pt_point_in(part->positions, vertex)));
        seen[vertex] = true;
    }
    bool done = seen != NULL;
    free(seen);
    return done;
}

/* `worlds` and `time` are NULL for the rest pose. */
static bool add_object(extremes *e, const pt_graph *graph, uint32_t number,
                       const pt_transform *worlds, const double *time, pt_error *err) {
    const pt_graph_object *object = &graph->objects[number];
    const pt_mesh *mesh = object->geometry->mesh;
    pt_transform world = worlds ? worlds[number] : object->world;
    pt_arena scratch = {0};
    bool done = true;
    if (object->deforms) {
        pt_deformation deformation;
        done = pt_deformation_at(graph, number, worlds, time, &scratch, &deformation, err);
        mesh = done ? pt_deform(mesh, &deformation, &scratch, err) : NULL;
        done = mesh != NULL;
        world = PT_IDENTITY;
    }
    for (uint32_t i = 0; done && i < object->submesh_count; i++) {
        uint32_t material = pt_material_shown(object, pt_object_submesh(object, i));
        if (graph->materials[material].material->shadow_catcher)
            continue;
        if (!mesh)
            add_sphere(e, object->geometry->center, object->geometry->radius, &world);
        else if (mesh->submeshes[i].is_points)
            add_points(e, &mesh->submeshes[i], object->geometry->radius, &world);
        else
            done = add_submesh(e, &mesh->submeshes[i], &world, err);
    }
    pt_arena_free(&scratch);
    return done;
}

static bool add_pose(extremes *e, const pt_graph *graph, const pt_transform *worlds,
                     const double *time, pt_error *err) {
    for (uint32_t i = 0; i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[i];
        if (object->visible && object->geometry && (!time || object->moves || object->deforms) &&
            !add_object(e, graph, i, worlds, time, err))
            return false;
    }
    return true;
}

static bool add_animation(extremes *e, const pt_graph *graph, pt_error *err) {
    pt_transform *worlds = pt_alloc((size_t)graph->object_count + 1, sizeof *worlds, err);
    bool done = worlds != NULL;
    for (int step = 0; done && step <= ANIMATION_STEPS; step++) {
        double time = graph->timeline.duration * step / ANIMATION_STEPS;
        pt_worlds_at(graph, time, worlds);
        done = add_pose(e, graph, worlds, &time, err);
    }
    free(worlds);
    return done;
}

static uint64_t count_vertices(const pt_graph *graph) {
    uint64_t count = graph->object_count;
    for (uint32_t i = 0; i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[i];
        for (uint32_t n = 0; object->visible && object->submeshes && n < object->submesh_count; n++)
            count += object->submeshes[n].vertex_count;
    }
    return count;
}

static pt_point lowest(const extremes *e) {
    return (pt_point){-e->reaches[1], -e->reaches[3], -e->reaches[5]};
}

static pt_point highest(const extremes *e) {
    return (pt_point){e->reaches[0], e->reaches[2], e->reaches[4]};
}

static double diagonal(const extremes *e) {
    return pt_point_length(pt_point_along(highest(e), lowest(e), -1));
}

static void add_box(extremes *e, pt_box box, pt_point origin) {
    for (int corner = 0; corner < 8; corner++) {
        pt_point point = {corner & 1 ? box.high.x : box.low.x, corner & 2 ? box.high.y : box.low.y,
                          corner & 4 ? box.high.z : box.low.z};
        add_point(e, pt_point_along(point, origin, -1));
    }
}

/* The points are measured from the graph's origin. */
static bool find_extremes(extremes *e, const pt_graph *graph, pt_box bounds, pt_error *err) {
    /* The copies of `instances` are not visited, so they count as too many vertices. */
    uint64_t vertices = graph->has_instances ? MAX_VERTEX_VISITS + 1 : count_vertices(graph);
    if (vertices <= MAX_VERTEX_VISITS && !add_pose(e, graph, NULL, NULL, err))
        return false;
    if (!isfinite(e->reaches[0]))
        add_box(e, bounds, graph->origin);
    if (!graph->animated || vertices * ANIMATION_STEPS > MAX_VERTEX_VISITS)
        return true;
    extremes moving = *e;
    if (!add_animation(&moving, graph, err))
        return false;
    if (diagonal(&moving) <= 3 * diagonal(e))
        *e = moving;
    return true;
}

/* The rectangle that the points cover on the image plane at distance 1: its centre and half of its
 * size, in x and y. */
typedef struct {
    pt_point center, half;
} window;

static window project(const extremes *e, pt_point position, const pt_transform *view) {
    pt_point low = {INFINITY, INFINITY, 0}, high = {-INFINITY, -INFINITY, 0};
    for (int i = 0; i < DIRECTIONS; i++) {
        pt_point away = pt_point_along(e->points[i], position, -1);
        double depth = -pt_point_dot(away, view->z);
        double x = pt_point_dot(away, view->x) / depth, y = pt_point_dot(away, view->y) / depth;
        low = (pt_point){fmin(low.x, x), fmin(low.y, y), 0};
        high = (pt_point){fmax(high.x, x), fmax(high.y, y), 0};
    }
    return (window){.center = pt_point_scaled(pt_point_along(high, low, 1), 0.5),
                    .half = pt_point_scaled(pt_point_along(high, low, -1), 0.5)};
}

bool pt_frame_closely(const pt_graph *graph, pt_box bounds, pt_point from, pt_framing *framing,
                      pt_error *err) {
    pt_point up = pt_upright((pt_point){0, 1, 0}, graph->globals->z_up);
    pt_transform view = view_axes(from, up);
    extremes e = no_extremes(&view);
    if (!find_extremes(&e, graph, bounds, err))
        return false;
    double distance = diagonal(&e) > 0 ? DISTANCE * diagonal(&e) / 2 : 1;
    pt_point target = pt_point_scaled(pt_point_along(lowest(&e), highest(&e), 1), 0.5);
    window seen;
    /* Near points move further in the picture than far ones, so centring takes a few rounds. */
    for (int round = 0; round < 4; round++) {
        seen = project(&e, pt_point_along(target, view.z, distance), &view);
        target = pt_point_along(target, pt_transform_vector(&view, seen.center), distance);
    }
    const double least = 1e-3; /* For a scene that is a line or a point in the picture. */
    double half_width = fmax(seen.half.x, least), half_height = fmax(seen.half.y, least);
    target = pt_point_along(target, graph->origin, 1);
    *framing = (pt_framing){.camera = {.position = pt_point_along(target, view.z, distance),
                                       .target = target,
                                       .up = up,
                                       .fov = 2 * atan(MARGIN * half_height) / PT_DEGREE},
                            .min_aspect = half_width / half_height,
                            .low = pt_point_along(lowest(&e), graph->origin, 1),
                            .high = pt_point_along(highest(&e), graph->origin, 1)};
    return true;
}
