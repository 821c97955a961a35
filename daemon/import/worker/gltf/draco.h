/* The Draco decoder, which has no C interface of its own. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "base/memory.h"

#include <stdint.h>

typedef struct pt_draco_mesh pt_draco_mesh;

/* An attribute, tightly packed with one element for each vertex. Draco decides the order and the
 * number of the vertices. */
typedef struct {
    const unsigned char *values;
    uint32_t count, components;
    int component_type; /* As a glTF accessor's componentType. */
} pt_draco_attribute;

pt_draco_mesh *pt_draco_decode(const void *data, size_t size, pt_error *err);
bool pt_draco_read_attribute(const pt_draco_mesh *mesh, int id, pt_arena *arena,
                             pt_draco_attribute *attribute, pt_error *err);
const uint32_t *pt_draco_read_triangles(const pt_draco_mesh *mesh, pt_arena *arena, uint32_t *count,
                                        pt_error *err);
/* NULL is fine. */
void pt_draco_free(pt_draco_mesh *mesh);

#ifdef __cplusplus
}
#endif
