/* The light of a scene that comes from no surface: punctual and area lights, suns and the
 * environment. The members have the names, units and meanings of the keys of a scene document. */
#pragma once

#include "daemon/scene/color_space.h"
#include "daemon/scene/element.h"
#include "daemon/scene/transform.h"

typedef enum {
    PT_POINT_LIGHT,
    PT_SPOT_LIGHT,
    PT_SUN_LIGHT,
    PT_AREA_LIGHT,
    PT_DOME_LIGHT
} pt_light_type;

typedef struct {
    pt_element element;
    pt_light_type type;
    const char *parent; /* A key, or NULL. */
    bool visible, is_disc;
    pt_visibility visibility;
    pt_point position, direction, up, color;
    double size[2], spread;
    double intensity, range, radius, angle, inner_cone_angle, outer_cone_angle;
    const struct pt_scene_environment *dome; /* Only for PT_DOME_LIGHT. */
} pt_scene_light;

typedef enum {
    PT_ENVIRONMENT_NONE,
    PT_ENVIRONMENT_AUTO,
    PT_ENVIRONMENT_COLOR,
    PT_ENVIRONMENT_LATLONG,    /* From files[0]. */
    PT_ENVIRONMENT_CUBE,       /* All faces in files[0]. */
    PT_ENVIRONMENT_CUBE_FACES, /* A face in each of `files`. */
    PT_ENVIRONMENT_SKY,
    PT_ENVIRONMENT_STUDIO,
} pt_environment_kind;

typedef struct pt_scene_environment {
    const char *key; /* For error messages. */
    pt_environment_kind kind;
    pt_point color;
    double intensity, rotation;
    const pt_model *files[6];
    const pt_color_space *color_space; /* NULL if none is stated. */
    struct {
        double sun_elevation, sun_azimuth, sun_angle, haze;
        pt_point ground_color;
        bool sun;
    } sky;
} pt_scene_environment;
