/* Floats are coarse far from zero, so a scene that lies far away is rendered about an origin of its
 * own. That origin follows from the medians of a sample of the objects, so that one huge floor does
 * not move it. A scene that also has a small object near zero keeps zero as its origin. */
#include "daemon/scene/links.h"

#include <stdlib.h>

enum { MAX_SAMPLES = 255 };

/* A scene is far away if its distance from zero is this many times its size. */
static const double FAR = 64;

/* Gives a point of an object in the world, and a length that is typical of the object. */
static bool sample_object(const pt_graph_object *object, pt_point *point, double *size) {
    const pt_geometry *geometry = object->geometry;
    if (!pt_submesh_count(geometry))
        return false;
    const pt_submesh *part = pt_submesh_at(geometry, 0);
    if (part && !part->vertex_count)
        return false;
    pt_point own = part ? pt_point_in(part->positions, 0) : geometry->center;
    pt_point reach =
        part ? pt_point_along(pt_point_in(part->positions, part->vertex_count / 2), own, -1)
             : (pt_point){geometry->radius, 0, 0};
    /* Where each triangle has vertices of its own, the two may be one point. */
    if (part && part->vertex_count > 1 && !(pt_point_length(reach) > 0))
        reach = pt_point_along(pt_point_in(part->positions, 1), own, -1);
    *point = pt_transform_point(&object->world, own);
    *size = pt_point_length(pt_transform_vector(&object->world, reach));
    return pt_point_length(*point) + *size < 1e12;
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(const double *values, size_t count) {
    double sorted[MAX_SAMPLES];
    qsort(memcpy(sorted, values, count * sizeof *values), count, sizeof *values, compare_numbers);
    return sorted[count / 2];
}

/* Whether an object lies near zero, where moving the origin would cost it digits. */
static bool has_object_within(const pt_graph_object *objects, uint32_t count, double distance) {
    for (uint32_t i = 0; i < count; i++) {
        pt_point point;
        double size;
        if (sample_object(&objects[i], &point, &size) && size > 0 &&
            pt_point_length(point) + size < distance)
            return true;
    }
    return false;
}

pt_point pt_origin_choose(const pt_graph_object *objects, uint32_t object_count) {
    double x[MAX_SAMPLES], y[MAX_SAMPLES], z[MAX_SAMPLES], sizes[MAX_SAMPLES];
    size_t count = 0, stride = object_count / MAX_SAMPLES + 1;
    for (size_t i = 0; i < object_count && count < MAX_SAMPLES; i++) {
        pt_point point;
        if (!sample_object(&objects[i], &point, &sizes[count]))
            continue;
        x[count] = point.x;
        y[count] = point.y;
        z[count++] = point.z;
        i += stride - 1;
    }
    if (!count)
        return (pt_point){0};
    pt_point middle = {median(x, count), median(y, count), median(z, count)};
    for (size_t i = 0; i < count; i++)
        sizes[i] = fmax(sizes[i],
                        pt_point_length(pt_point_along((pt_point){x[i], y[i], z[i]}, middle, -1)));
    double size = median(sizes, count);
    if (!(size > 0 && pt_point_length(middle) > FAR * size) ||
        has_object_within(objects, object_count, pt_point_length(middle) / FAR))
        return (pt_point){0};
    /* The origin lies on a coarse grid, so that few edits move it. */
    double step = exp2(ceil(log2(size)) + 3);
    return (pt_point){round(middle.x / step) * step, round(middle.y / step) * step,
                      round(middle.z / step) * step};
}
