/* Three-point lighting for a camera in front (+Z), a little to the right and above. All the boxes
 * are above what such a camera sees, so its background is the backdrop alone. The room above the
 * backdrop is dim, since metal and varnish show their shape by the contrast in what they reflect.
 * All of it is grey, so that a model keeps its colours. */
#include "daemon/scene/soft_boxes.h"

#include "daemon/scene/transform.h"
#include "gpu/kernel/light/environment.h"

/* Angles are in degrees. The azimuth runs from +Z towards +X. */
typedef struct {
    double azimuth, elevation, half_width, half_height;
    float radiance;
} soft_box;

static const soft_box boxes[] = {
    /* The key light, from the front left. */
    {.azimuth = -35, .elevation = 42, .half_width = 20, .half_height = 17, .radiance = 9.5f},
    /* The fill light: an upright strip on the right. */
    {.azimuth = 88, .elevation = 30, .half_width = 9, .half_height = 24, .radiance = 2.2f},
    /* The rim light: a long strip above and behind. */
    {.azimuth = 195, .elevation = 52, .half_width = 36, .half_height = 8, .radiance = 4.0f},
};

/* Hermite's step, from 0 where x is `from` to 1 where x is `to`. */
static float smoothstep(float from, float to, float x) {
    float t = pt_clamp((x - from) / (to - from), 0, 1);
    return t * t * (3 - 2 * t);
}

/* A box's axes. x and y are scaled so that the box spans -1 to 1 on the plane where z is 1. */
static pt_basis axes_of(const soft_box *box) {
    double around = box->azimuth * PT_DEGREE, up = box->elevation * PT_DEGREE;
    pt_point towards = {cos(up) * sin(around), sin(up), cos(up) * cos(around)},
             across = {cos(around), 0, -sin(around)};
    return (pt_basis){pt_narrow(pt_point_scaled(across, 1 / tan(box->half_width * PT_DEGREE))),
                      pt_narrow(pt_point_scaled(pt_point_cross(towards, across),
                                                1 / tan(box->half_height * PT_DEGREE))),
                      pt_narrow(towards)};
}

/* The share of a box's radiance in a direction. As on a real diffuser, the middle is brightest. */
static float box_profile(const pt_basis *axes, pt_vec3 direction) {
    pt_vec3 local = pt_to_local(axes, direction);
    if (!(local.z > 0))
        return 0;
    float x = fabsf(local.x / local.z), y = fabsf(local.y / local.z);
    if (x > 1 || y > 1)
        return 0;
    return smoothstep(1, 0.85f, x) * smoothstep(1, 0.85f, y) * (1 - 0.2f * (x * x + y * y));
}

/* The backdrop is as bright as a grey floor under the boxes, and fades into the room. */
static float backdrop_radiance(float height) {
    return pt_lerp(0.44f, 0.08f, smoothstep(-0.55f, 0.45f, height));
}

void pt_paint_soft_boxes(pt_vec4 *texels, uint32_t width, uint32_t height) {
    enum { COUNT = sizeof boxes / sizeof *boxes };
    pt_basis axes[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        axes[i] = axes_of(&boxes[i]);
    for (size_t row = 0; row < height; row++) {
        for (size_t column = 0; column < width; column++) {
            float sine;
            pt_vec3 direction = pt_latlong_direction(((float)column + 0.5f) / (float)width,
                                                     ((float)row + 0.5f) / (float)height, &sine);
            float radiance = backdrop_radiance(direction.y);
            for (size_t i = 0; i < COUNT; i++)
                radiance += boxes[i].radiance * box_profile(&axes[i], direction);
            texels[row * width + column] = pt_v4(radiance, radiance, radiance, 1);
        }
    }
}
