/* The box, cylinder, cone and capsule as meshes. Each is centred on the origin, with its axis along
 * Y, and has its vertices on the exact surface. */
#pragma once

#include "daemon/scene/geometry.h"

typedef enum { PT_BOX, PT_CYLINDER, PT_CONE, PT_CAPSULE, PT_SOLID_KIND_COUNT } pt_solid_kind;

/* As a document names them. */
extern const char *const pt_solid_keys[PT_SOLID_KIND_COUNT];

typedef struct {
    pt_solid_kind kind;
    pt_point size;         /* Of a box. */
    double radius, height; /* Of the others. A capsule's caps are added to its height. */
} pt_solid;

/* The digest that its geometry has. */
pt_digest pt_solid_digest(const pt_solid *solid);
pt_geometry *pt_geometry_solid(const pt_solid *solid, pt_error *err);
