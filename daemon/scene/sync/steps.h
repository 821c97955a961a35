/* The parts of a device scene beside its geometry, and the steps that make them. Private to this
 * folder; sync.c runs the steps. */
#pragma once

#include "daemon/scene/sync/geometry.h"

/* ---- materials.c ---- */

typedef struct pt_material_table {
    pt_resource resource;
    pt_material *materials; /* On the host, by number. Those that nothing shows are zeros. */
    uint32_t count;
    uint32_t *used, used_count; /* Their numbers, in the order in which objects first show them. */
    const pt_material *resident;
    const pt_medium_coefficients *media; /* What fills solids, on the device. */
    uint32_t medium_count, features, traits;
    bool catches_shadows;
} pt_material_table;

/* The caller releases the result, which may be the last scene's. */
const pt_material_table *pt_sync_materials(const pt_sync_params *params, pt_error *err);
/* Whether the two tables ask the same of geometry: the same attributes, alpha tests and lights. */
bool pt_materials_bind_alike(const pt_material_table *a, const pt_material_table *b);

/* ---- environment.c ---- */

typedef struct pt_distant_light {
    pt_environment kernel;
    bool has_image; /* Or its backdrop has. */
    float power;    /* What sampling the image finds, as irradiance; 0 if it is not sampled. */
    pt_sun sun;     /* Of a sky. It has no irradiance otherwise. */
    const pt_backdrop *backdrop; /* On the device; or NULL. */
} pt_distant_light;

bool pt_sync_environment(pt_device_scene *scene, const pt_graph *graph, pt_error *err);
/* Adds the environment and the suns to a pose that has its other lights. */
bool pt_pose_distant_lights(const pt_posing *p, pt_error *err);

/* ---- lights.c ---- */

bool pt_pose_lights(const pt_posing *p, pt_error *err);

/* ---- light_shapes.c ---- */

/* A copy of a point, spot or area light at a motion step. */
bool pt_light_place(const pt_posing *p, const pt_graph_light *row, uint32_t copy, uint32_t step,
                    pt_light *light, pt_error *err);
/* By how much an area light's spread raises its radiance along its normal. */
double pt_spread_gain(double cot_half_spread);
/* The unit direction in which a copy of a light shines at a motion step. */
bool pt_light_direction(const pt_posing *p, const pt_graph_light *light, uint32_t copy,
                        uint32_t step, pt_vec3 *direction, pt_error *err);

/* ---- micromaps.c ---- */

bool pt_pose_micromaps(const pt_posing *p, pt_error *err);

/* ---- tags.c ---- */

uint32_t pt_tag_of_light(const pt_graph *graph, const pt_graph_light *row);
uint32_t pt_tag_of_environment(const pt_graph *graph);
uint32_t pt_tag_of_submesh(const pt_posing *p, uint32_t object, uint32_t number);
/* Gives NULL if all the tags are 0. */
const uint32_t *pt_tags_upload(pt_resource *owner, const uint32_t *tags, size_t count,
                               pt_error *err);
/* Adds the submeshes' tags and the light linking, and the features that all tags need. */
bool pt_pose_tags(const pt_posing *p, pt_error *err);

/* ---- volumes.c ---- */

typedef struct pt_volume_data {
    pt_volume kernel;       /* Without its transform. */
    pt_transform from_unit; /* From the unit cube to its parent's space. */
    bool fills_scene;       /* Then it has no from_unit. */
    float peak;             /* The largest value in its grid. */
} pt_volume_data;

bool pt_sync_volumes(pt_device_scene *scene, const pt_graph *graph, pt_error *err);
/* At rest, this also widens the pose's bounds to hold the volumes. */
bool pt_pose_volumes(const pt_posing *p, pt_error *err);
