/* The images of a scene's files, as textures on the device and for lookups on the host. */
#pragma once

#include "daemon/scene/material.h"
#include "daemon/scene/sync/cache.h"

/* What has to be done to an image's texels, beyond what the format of its texture does. Starts
 * zeroed, and has no padding, so that it can be hashed. */
typedef struct {
    uint32_t is_needed;
    /* A material wants straight colours, so a premultiplied image is divided. */
    uint32_t divides_by_alpha;
    uint32_t gives_heights;
    float gamma; /* As in pt_color_space. */
    uint32_t has_matrix;
    float to_rec709[3][3];
} pt_texel_conversion;

/* One of a file's images, sampled in one way; or else the first of its UDIM tiles, which stands for
 * all of them. */
typedef struct {
    const pt_model *model;
    const pt_image_data *picture;
    pt_texture_data data; /* Of the texels before the conversion. */
    pt_texel_conversion conversion;
    const pt_material_map *map; /* NULL unless it is a material's map, */
    int which_map;              /* and then its PT_MAP_*. */
} pt_texture_source;

#define PT_CLAMPED ((pt_texture_sampling){.wrap = {PT_WRAP_CLAMP, PT_WRAP_CLAMP, PT_WRAP_CLAMP}})

/* The texture's kind follows the image's: 2D, 3D, or 1D for a colour table that is a row. */
pt_texture_source pt_texture_from(const pt_model *model, size_t number, bool srgb,
                                  pt_texture_sampling sampling);
/* A file's one image as colours, in the space that is stated, or else in its own. */
pt_texture_source pt_texture_of_colors(const pt_model *model, const pt_color_space *stated,
                                       pt_texture_sampling sampling);
/* For a map (PT_MAP_*) that the material has. */
pt_texture_source pt_texture_of_map(const pt_scene_material *material, int map);
/* How many images it has, from `picture` on. */
uint32_t pt_texture_image_count(const pt_texture_source *texture);
/* Does the conversion, if one is needed. `picture` and `data` then describe floats in the arena,
 * and the source can no longer be hashed. */
bool pt_texture_convert(pt_texture_source *texture, pt_arena *arena, pt_error *err);
void pt_digester_add_texture(pt_digester *digester, const pt_texture_source *texture);
/* Finds the texture in the cache or uploads it, and lets `user` retain it. 0 on failure. */
pt_texture_handle pt_texture_obtain(pt_resource *user, const pt_texture_source *texture,
                                    pt_error *err);

/* The same for lookups on the host. The handle lasts while the arena and the file do. */
pt_texture_handle pt_texture_open_on_host(const pt_texture_source *texture, pt_arena *arena,
                                          pt_error *err);

typedef struct {
    pt_cpu_texture texture;
} pt_host_texture;

/* The handle, for lookups on the host, lasts while `host` and the texels do. */
pt_texture_handle pt_host_texture_open(pt_host_texture *host, const pt_texture_data *data);
