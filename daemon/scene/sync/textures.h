/* The images of a scene's files, as textures on the device and for lookups on the host. */
#pragma once

#include "daemon/scene/material.h"
#include "daemon/scene/sync/cache.h"

/* One of a file's images, sampled in one way. */
typedef struct {
    const pt_model *model;
    const pt_image_data *picture;
    pt_texture_data data;
    /* A material wants straight colours, so a premultiplied image is divided as it is uploaded. */
    bool divides_by_alpha;
} pt_texture_source;

#define PT_CLAMPED ((pt_texture_sampling){.wrap = {PT_WRAP_CLAMP, PT_WRAP_CLAMP, PT_WRAP_CLAMP}})

/* The texture's kind follows the image's: 2D, 3D, or 1D for a colour table that is a row. */
pt_texture_source pt_texture_from(const pt_model *model, size_t number, bool srgb,
                                  pt_texture_sampling sampling);
/* For a map (PT_MAP_*) that the material has. */
pt_texture_source pt_texture_of_map(const pt_scene_material *material, int map);
void pt_digester_add_texture(pt_digester *digester, const pt_texture_source *texture);
/* Finds the texture in the cache or uploads it, and lets `user` retain it. 0 on failure. */
pt_texture_handle pt_texture_obtain(pt_resource *user, const pt_texture_source *texture,
                                    pt_error *err);

typedef struct {
    pt_cpu_texture texture;
} pt_host_texture;

/* The handle, for lookups on the host, lasts while `host` and the texels do. */
pt_texture_handle pt_host_texture_open(pt_host_texture *host, const pt_texture_data *data);
