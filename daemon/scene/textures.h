/* Pictures of a source's files, as textures on the device and for lookups on the host. */
#pragma once

#include "daemon/scene/kit.h"
#include "daemon/scene/source.h"

/* One of a file's pictures, sampled in one way. */
typedef struct {
    const pt_model *model; /* NULL for none. */
    const pt_picture *picture;
    pt_texture_data data;
} pt_texture_source;

#define PT_CLAMPED ((pt_texture_sampling){{PT_WRAP_CLAMP, PT_WRAP_CLAMP, PT_WRAP_CLAMP}, false})

/* Its kind follows the picture's: 2D, 3D, or 1D for a table that is a row. */
pt_texture_source pt_texture_from(const pt_model *model, size_t number, bool srgb,
                                  pt_texture_sampling sampling);
void pt_recipe_add_texture(pt_recipe *recipe, const pt_texture_source *texture);
/* 0 on failure. */
pt_texture_handle pt_kit_texture(pt_kit *kit, const pt_texture_source *texture, pt_error *err);

typedef struct {
    pt_cpu_texture texture;
    float byte_values[256];
} pt_host_texture;

/* The handle, for pt_lookup on the host, lasts while `host` and the texels do. */
pt_texture_handle pt_host_texture_open(pt_host_texture *host, const pt_texture_data *data);
