#include "daemon/scene/glow.h"

#include "base/color.h"

/* Of the brightest channel. */
static double mean_texel(const pt_picture *picture) {
    enum { SIDE = 16 };
    double sum = 0;
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++) {
        size_t x = (2 * (i % SIDE) + 1) * picture->width / SIDE / 2,
               y = (2 * (i / SIDE) + 1) * picture->height / SIDE / 2;
        const float *f = (const float *)picture->texels + 4 * (y * picture->width + x);
        const uint8_t *b = (const uint8_t *)picture->texels + 4 * (y * picture->width + x);
        sum += picture->floats ? fmaxf(f[0], fmaxf(f[1], f[2]))
                               : pt_srgb_to_linear((float)PT_MAX(b[0], PT_MAX(b[1], b[2])) / 255);
    }
    return sum / SIDE / SIDE;
}

static double mean_radiance(const pt_source_material *material) {
    pt_point color = pt_json_point(material->json, "emission", 0);
    double radiance = fmax(color.x, fmax(color.y, color.z));
    const cJSON *map = radiance > 0 ? pt_json_get(material->maps, "emissive_texture") : NULL;
    const pt_picture *picture =
        map ? &material->model->pictures[(size_t)pt_json_number(map, "picture", 0)] : NULL;
    return picture && picture->texels ? radiance * mean_texel(picture) : radiance;
}

/* From a few of its triangles. */
static double area_of(const pt_part *part, const pt_transform *world) {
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

bool pt_only_glows(const pt_source *source) {
    double power = 0, area = 0, brightest = 0;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(source->objects, pt_source_object); i++) {
        const pt_source_object *object = pt_object_at(source, i);
        for (uint32_t n = 0; object->visible && object->mesh && n < object->mesh->part_count; n++) {
            const pt_part *part = &object->mesh->parts[n];
            double own = area_of(part, &object->world);
            double radiance = mean_radiance(&PT_ITEMS(
                source->materials, pt_source_material)[pt_source_material_of(object, part)]);
            area += own;
            power += own * radiance;
            brightest = fmax(brightest, radiance);
        }
    }
    /* The Cornell box gives 0.11 for each unit of its area. What is no brighter than white is no
     * lamp, unless it is most of the model. */
    return power < area * 0.04 || (brightest <= 1 && power < area * brightest / 2);
}
