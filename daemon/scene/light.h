/* The light of a scene that comes from no surface: punctual lights, suns and the environment. The
 * members have the names, units and meanings of the keys of a scene document. */
#pragma once

#include "daemon/scene/element.h"
#include "daemon/scene/transform.h"

typedef enum { PT_POINT_LIGHT, PT_SPOT_LIGHT, PT_SUN_LIGHT } pt_light_type;

typedef struct {
    pt_element element;
    pt_light_type type;
    const char *parent; /* A key, or NULL. */
    bool visible;
    pt_point position, direction, color;
    double intensity, range, radius, angle, inner_cone_angle, outer_cone_angle;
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

typedef struct {
    pt_environment_kind kind;
    pt_point color;
    double intensity, rotation;
    const pt_model *files[6];
    struct {
        double sun_elevation, sun_azimuth, sun_angle, haze;
        pt_point ground_color;
    } sky;
} pt_scene_environment;
