/* Places a scene's point, spot and area lights in the world, as kernels read them. */
#include "daemon/scene/sync/steps.h"

/* A light's position or direction in its parent's space, at a motion step. */
static pt_point own_point(const pt_posing *p, const pt_graph_light *row, const char *key,
                          uint32_t step, pt_point rest) {
    return p->timing->timed ? pt_keyframes_point(row->light->element.keyframes, row->playback, key,
                                                 pt_motion_step_time(p->timing, step), rest)
                            : rest;
}

/* The space that one copy of a light is given in. */
static pt_transform space_of(const pt_posing *p, const pt_graph_light *light, uint32_t copy,
                             uint32_t step) {
    pt_copies copies =
        pt_copies_of(p, light->parent, step, pt_posed_parent(p, light->parent, step));
    return pt_copy_world(&copies, copy);
}

bool pt_light_direction(const pt_posing *p, const pt_graph_light *light, uint32_t copy,
                        uint32_t step, pt_vec3 *direction, pt_error *err) {
    pt_point own = own_point(p, light, "direction", step, light->light->direction);
    pt_transform world = space_of(p, light, copy, step);
    pt_point turned = pt_transform_vector(&world, own);
    *direction = pt_narrow(pt_point_unit(isnormal(pt_point_length(turned)) ? turned : own));
    return pt_point_length(own) > 0 ||
           pt_fail(err, PT_E_INVALID_PARAMS, "lights.%.200s.direction: it may not be [0, 0, 0]",
                   light->light->element.key);
}

static bool shape_punctual(const pt_posing *p, const pt_graph_light *row, uint32_t copy,
                           uint32_t step, pt_light *light, pt_error *err) {
    const pt_scene_light *given = row->light;
    bool spot = given->type == PT_SPOT_LIGHT;
    /* A spot fades between its two cones as KHR_lights_punctual says. */
    double outer = cos(given->outer_cone_angle * PT_DEGREE);
    double steepness = 1 / fmax(cos(given->inner_cone_angle * PT_DEGREE) - outer, 1e-5);
    light->flags = spot ? PT_LIGHT_SPOT : PT_LIGHT_POINT;
    light->b = pt_narrow((pt_point){given->radius, steepness, -outer * steepness});
    if (given->range > 0)
        light->inverse_range_sq = (float)fmin(1 / (given->range * given->range), 1e30);
    return !spot || pt_light_direction(p, row, copy, step, &light->c, err);
}

/* The unit vector along an area light's width, in its parent's space. A light that shines along its
 * `up` has its width along X, or along Y if it shines along X. */
static pt_point width_axis(const pt_posing *p, const pt_graph_light *row, uint32_t step) {
    pt_point front = pt_point_unit(own_point(p, row, "direction", step, row->light->direction));
    pt_point up = own_point(p, row, "up", step, row->light->up);
    pt_point across = pt_point_cross(up, front);
    if (pt_point_length(across) > 1e-6 * pt_point_length(up))
        return pt_point_unit(across);
    across = fabs(front.x) < 0.9 ? (pt_point){1, 0, 0} : (pt_point){0, 1, 0};
    return pt_point_unit(pt_point_along(across, front, -pt_point_dot(across, front)));
}

double pt_spread_gain(double cot_half_spread) {
    return 1 / (1 - atan2(1, cot_half_spread) * cot_half_spread);
}

static bool shape_area(const pt_posing *p, const pt_graph_light *row, uint32_t copy, uint32_t step,
                       pt_light *light, pt_error *err) {
    const double least_spread = 0.1; /* Directions in floats cannot sample a narrower beam. */
    const pt_scene_light *given = row->light;
    pt_vec3 shines;
    if (!pt_light_direction(p, row, copy, step, &shines, err))
        return false;
    pt_point front = pt_point_unit(own_point(p, row, "direction", step, given->direction));
    pt_point across = width_axis(p, row, step);
    /* Half a turn leaves the shape as it is, but would collapse it between two motion steps. */
    if (pt_point_dot(across, width_axis(p, row, PT_STEP_NOW)) < 0)
        across = pt_point_scaled(across, -1);
    pt_transform world = space_of(p, row, copy, step);
    pt_point x = pt_transform_vector(&world, pt_point_scaled(across, given->size[0] / 2));
    pt_point y = pt_transform_vector(
        &world, pt_point_scaled(pt_point_cross(front, across), given->size[1] / 2));
    /* A parent's shear is left out, which keeps the plane and the area. */
    if (pt_point_dot(x, x) > 0)
        y = pt_point_along(y, x, -pt_point_dot(x, y) / pt_point_dot(x, x));
    light->flags = given->is_disc ? PT_LIGHT_DISC : PT_LIGHT_RECTANGLE;
    light->b = pt_narrow(x);
    light->c = pt_narrow(pt_point_scaled(y, pt_mirrors(&world) ? -1 : 1));
    double cotangent = tan((180 - fmax(given->spread, least_spread)) / 2 * PT_DEGREE);
    light->cot_half_spread = (float)cotangent;
    light->radiance = pt_scale(light->radiance, (float)pt_spread_gain(cotangent));
    return pt_point_length(x) + pt_point_length(y) <= 2 * PT_MAX_COORDINATE ||
           pt_fail(err, PT_E_INVALID_PARAMS, "lights.%.200s.size: it reaches further than %g",
                   given->element.key, (double)PT_MAX_COORDINATE);
}

bool pt_light_place(const pt_posing *p, const pt_graph_light *row, uint32_t copy, uint32_t step,
                    pt_light *light, pt_error *err) {
    const pt_scene_light *given = row->light;
    pt_transform world = space_of(p, row, copy, step);
    pt_point position = own_point(p, row, "position", step, given->position);
    *light = (pt_light){.a = pt_narrow(pt_transform_point(&world, position)),
                        .radiance = row->intensity};
    if (!(given->type == PT_AREA_LIGHT ? shape_area : shape_punctual)(p, row, copy, step, light,
                                                                      err))
        return false;
    return pt_length(light->a) <= 2 * PT_MAX_COORDINATE ||
           pt_fail(err, PT_E_INVALID_PARAMS, "lights.%s: it is too far from the origin",
                   given->element.key);
}
