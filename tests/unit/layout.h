/* Reads fields of the shared structs by name. The C compiler and nvcc each compile this header, and
 * a test compares what the two read from the same bytes. */
#pragma once

#include "gpu/kernel/job.h"

typedef struct {
    pt_node node;
    pt_primitive primitive;
    pt_vertex vertex;
    pt_instance instance;
    pt_material material;
    pt_light light;
    pt_light_node light_node;
    pt_volume volume;
    pt_medium_coefficients coefficients;
    pt_job job;
    pt_resolve_params resolve;
} layout_structs;

#define LAYOUT_FIELDS(X)                                                                           \
    X(node.origin.z)                                                                               \
    X(node.contents)                                                                               \
    X(node.planes[2].high[1])                                                                      \
    X(primitive.rows[1].word)                                                                      \
    X(primitive.rows[2].c)                                                                         \
    X(vertex.color)                                                                                \
    X(vertex.v)                                                                                    \
    X(instance.to_world.rows[2].w)                                                                 \
    X(instance.first_submesh)                                                                      \
    X(material.base.color.y)                                                                       \
    X(material.base.flags)                                                                         \
    X(material.lobes.ior)                                                                          \
    X(material.more.id)                                                                            \
    X(material.rich.anisotropy_sin)                                                                \
    X(instance.bvh.step_stride)                                                                    \
    X(volume.cells[2])                                                                             \
    X(volume.ramp_scale)                                                                           \
    X(coefficients.dispersion)                                                                     \
    X(material.emission.radiance.x)                                                                \
    X(material.alpha.cutoff)                                                                       \
    X(material.maps[2].uv_map[1][2])                                                               \
    X(light.flags)                                                                                 \
    X(light.c.z)                                                                                   \
    X(light.probability)                                                                           \
    X(light_node.axis.y)                                                                           \
    X(light_node.child)                                                                            \
    X(job.scene.environment.glow.z)                                                                \
    X(job.scene.features)                                                                          \
    X(job.settings.camera.poses[3].up.x)                                                           \
    X(job.settings.camera.distortion[4])                                                           \
    X(job.settings.sampler)                                                                        \
    X(job.slice.sample_count)                                                                      \
    X(resolve.look.start.z)                                                                        \
    X(resolve.origin.y)                                                                            \
    X(resolve.as_bytes)

enum { LAYOUT_ROOM = 64 };

PT_KERNEL_FN void layout_read(const layout_structs *structs, uint32_t *words) {
#define LAYOUT_READ(field) memcpy(words++, &structs->field, sizeof *words);
    LAYOUT_FIELDS(LAYOUT_READ)
}
