/* Floats are coarse far from zero, so a scene that lies far away is rendered about a point of its
 * own. That point follows from medians, which one huge floor does not move. A scene that also has
 * something small about zero stays where it is. */
#include "daemon/scene/source.h"

#include <stdlib.h>

enum { MOST_WITNESSES = 255 };

/* A scene is far away from this many times its size. */
static const double FAR = 64;

/* A point of an object, and a length that it has. */
static bool witness(const pt_source_object *object, pt_point *point, double *size) {
    const cJSON *sphere = object->sphere;
    const pt_part *part = object->mesh && object->mesh->part_count ? object->mesh->parts : NULL;
    if (!sphere && !(part && part->vertex_count))
        return false;
    pt_point own = part ? pt_point_in(part->positions, 0) : pt_json_point(sphere, "center", 0);
    pt_point reach =
        part ? pt_point_along(pt_point_in(part->positions, part->vertex_count / 2), own, -1)
             : (pt_point){pt_json_number(sphere, "radius", 1), 0, 0};
    *point = pt_transform_point(&object->world, own);
    *size = pt_point_length(pt_transform_vector(&object->world, reach));
    return pt_point_length(*point) + *size < 1e12;
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(const double *values, size_t count) {
    double sorted[MOST_WITNESSES];
    qsort(memcpy(sorted, values, count * sizeof *values), count, sizeof *values, compare_numbers);
    return sorted[count / 2];
}

/* Such an object would lose digits that its file has. */
static bool has_object_within(const pt_source *source, double distance) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(source->objects, pt_source_object); i++) {
        pt_point point;
        double size;
        if (witness(pt_object_at(source, i), &point, &size) && size > 0 &&
            pt_point_length(point) + size < distance)
            return true;
    }
    return false;
}

static pt_point find_origin(const pt_source *source) {
    double x[MOST_WITNESSES], y[MOST_WITNESSES], z[MOST_WITNESSES], sizes[MOST_WITNESSES];
    size_t objects = PT_ITEM_COUNT(source->objects, pt_source_object), count = 0,
           stride = objects / MOST_WITNESSES + 1;
    for (size_t i = 0; i < objects && count < MOST_WITNESSES; i++) {
        pt_point point;
        if (!witness(pt_object_at(source, (uint32_t)i), &point, &sizes[count]))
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
        has_object_within(source, pt_point_length(middle) / FAR))
        return (pt_point){0};
    /* On a coarse grid, so that few edits move it. */
    double step = exp2(ceil(log2(size)) + 3);
    return (pt_point){round(middle.x / step) * step, round(middle.y / step) * step,
                      round(middle.z / step) * step};
}

void pt_source_find_worlds(pt_source *source) {
    pt_source_object *objects = PT_ITEMS(source->objects, pt_source_object);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(source->objects, pt_source_object); i++) {
        pt_source_object *object = &objects[source->order[i]];
        object->world = object->parent == PT_NO_INDEX
                            ? object->local
                            : pt_transform_compose(&objects[object->parent].world, &object->local);
    }
    source->origin = find_origin(source);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(source->objects, pt_source_object); i++) {
        pt_point *place = &PT_ITEMS(source->objects, pt_source_object)[i].world.origin;
        *place = pt_point_along(*place, source->origin, -1);
    }
}
