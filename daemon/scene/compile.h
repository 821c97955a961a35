/* From a source to the flat arrays that kernels read. */
#pragma once

#include "daemon/scene/source.h"
#include "gpu/bvh/bvh.h"
#include "gpu/device.h"

/* Set the first three fields and zero the rest. */
typedef struct {
    const pt_source *source;
    uint64_t max_triangles;
    const atomic_bool *cancelled;

    pt_scene_data data;
    uint64_t triangles;  /* As in the files, with instances counted. */
    uint64_t degenerate; /* Stored triangles that were left out for having no area, */
    uint64_t not_finite; /* and for a corner that is not a number, or is too far away. */
    pt_box bounds;

    pt_arena arena;
    pt_material *materials;
    bool *material_used;
    pt_buffer lights;   /* pt_light */
    pt_buffer textures; /* pt_texture_data */
    pt_map texture_numbers;
    pt_forest forest;
} pt_compiled;

/* The result points into the source. Free it either way. */
bool pt_compile(pt_compiled *compiled, pt_error *err);
void pt_compiled_free(pt_compiled *compiled);

/* The steps of pt_compile. */
bool pt_compile_materials(pt_compiled *compiled, pt_error *err);
bool pt_compile_environment(pt_compiled *compiled, pt_error *err);
bool pt_compile_geometry(pt_compiled *compiled, pt_error *err);
/* Makes lights of the document's and of the emitters among `world`, and marks those. */
bool pt_compile_lights(pt_compiled *compiled, pt_primitive *world, size_t count, pt_error *err);

/* Gives a material its textures, and the scene its features. One that nothing shows costs neither.
 */
bool pt_use_material(pt_compiled *compiled, uint32_t number, pt_error *err);
/* The handle of a texture, which is shared by all who sample a picture the same way. */
bool pt_compile_texture(pt_compiled *compiled, const pt_picture *picture, bool srgb,
                        pt_texture_sampling sampling, pt_texture_handle *handle, pt_error *err);
