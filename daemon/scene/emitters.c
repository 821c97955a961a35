#include "daemon/scene/emitters.h"

#include "base/color.h"

bool pt_graph_has_emitter(const pt_graph *graph) {
    for (uint32_t i = 0; i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[i];
        for (uint32_t n = 0; object->visible && n < object->submesh_count; n++) {
            uint32_t material = pt_material_shown(object, pt_object_submesh(object, n));
            if (pt_largest(graph->materials[material].material->emission) > 0)
                return true;
        }
    }
    return false;
}

/* The mean of an image's brightest channel, from a grid of samples. */
static double mean_texel(const pt_image_data *picture) {
    enum { SIDE = 16 };
    double sum = 0;
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++) {
        size_t x = (2 * (i % SIDE) + 1) * picture->width / SIDE / 2,
               y = (2 * (i / SIDE) + 1) * picture->height / SIDE / 2;
        float brightest = 0;
        for (size_t channel = 0; channel < 3; channel++)
            brightest =
                fmaxf(brightest, pt_image_channel(picture, 4 * (y * picture->width + x) + channel));
        sum += picture->floats ? brightest : pt_srgb_to_linear(brightest);
    }
    return sum / SIDE / SIDE;
}

static double mean_radiance(const pt_scene_material *material) {
    double radiance = pt_largest(material->emission);
    const pt_material_map *map = &material->maps[PT_MAP_EMISSIVE];
    return radiance > 0 && map->file ? radiance * mean_texel(&map->file->images[map->image])
                                     : radiance;
}

/* Estimates a submesh's area in the world from a few of its triangles. */
static double area_of(const pt_submesh *part, const pt_transform *world) {
    size_t count = PT_MIN(part->triangle_count, 32);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *corners = part->indices + 3 * (i * part->triangle_count / count);
        pt_point edges[2];
        for (int edge = 0; edge < 2; edge++)
            edges[edge] = pt_transform_vector(
                world, pt_point_along(pt_point_in(part->positions, corners[1 + edge]),
                                      pt_point_in(part->positions, corners[0]), -1));
        double area = pt_point_length(pt_point_cross(edges[0], edges[1])) / 2;
        sum += isfinite(area) ? area * part->triangle_count / (double)count : 0;
    }
    return sum;
}

bool pt_graph_emitters_are_faint(const pt_graph *graph) {
    double power = 0, area = 0, brightest = 0;
    for (uint32_t i = 0; i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[i];
        const pt_mesh *mesh = object->geometry ? object->geometry->mesh : NULL;
        for (uint32_t n = 0; object->visible && mesh && n < mesh->submesh_count; n++) {
            const pt_submesh *part = &mesh->submeshes[n];
            double own = area_of(part, &object->world);
            double radiance =
                mean_radiance(graph->materials[pt_material_shown(object, part)].material);
            area += own;
            power += own * radiance;
            brightest = fmax(brightest, radiance);
        }
    }
    /* For scale, the Cornell box emits 0.11 for each unit of its area. A surface that is no
     * brighter than white does not count as a lamp, unless it is most of the model. */
    return power < area * 0.04 || (brightest <= 1 && power < area * brightest / 2);
}
