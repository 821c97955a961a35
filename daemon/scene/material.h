/* A material of a scene: glTF's metallic-roughness parameters and its extensions. The members have
 * the names, units and meanings of the keys of a scene document. */
#pragma once

#include "daemon/scene/color_space.h"
#include "daemon/scene/element.h"
#include "gpu/kernel/util/texture.h"

/* An image on a surface. */
typedef struct {
    const pt_model *file;              /* NULL if the material has no such map. */
    uint32_t image;                    /* Among the file's. Of UDIM tiles, the first. */
    const pt_color_space *color_space; /* NULL if none is stated. */
    pt_texture_sampling sampling;
    bool second_uvs;
    float uv_map[2][3]; /* Rows of the affine map from the mesh's coordinates. */
} pt_material_map;

typedef enum { PT_ALPHA_OPAQUE, PT_ALPHA_MASK, PT_ALPHA_BLEND } pt_alpha_mode;

/* The parameters that are one number, and those that are a colour. */
#define PT_MATERIAL_NUMBERS(X)                                                                     \
    X(metallic)                                                                                    \
    X(roughness)                                                                                   \
    X(specular)                                                                                    \
    X(ior)                                                                                         \
    X(transmission)                                                                                \
    X(thickness)                                                                                   \
    X(scatter_anisotropy)                                                                          \
    X(dispersion)                                                                                  \
    X(diffuse_transmission)                                                                        \
    X(clearcoat)                                                                                   \
    X(clearcoat_roughness)                                                                         \
    X(sheen_roughness)                                                                             \
    X(anisotropy_strength)                                                                         \
    X(anisotropy_rotation)                                                                         \
    X(iridescence)                                                                                 \
    X(iridescence_ior)                                                                             \
    X(iridescence_thickness_minimum)                                                               \
    X(iridescence_thickness_maximum)                                                               \
    X(subsurface)                                                                                  \
    X(subsurface_anisotropy)                                                                       \
    X(hair_radial_roughness)                                                                       \
    X(hair_cuticle_angle)                                                                          \
    X(hair_melanin)                                                                                \
    X(hair_redness)                                                                                \
    X(alpha_cutoff)                                                                                \
    X(bump_height)                                                                                 \
    X(normal_scale)                                                                                \
    X(clearcoat_normal_scale)
#define PT_MATERIAL_COLORS(X)                                                                      \
    X(base_color)                                                                                  \
    X(specular_color)                                                                              \
    X(attenuation_color)                                                                           \
    X(scatter_albedo)                                                                              \
    X(diffuse_transmission_color)                                                                  \
    X(subsurface_radius)                                                                           \
    X(sheen_color)                                                                                 \
    X(emission)

#define PT_DECLARE_NUMBER(name) float name;
#define PT_DECLARE_COLOR(name) pt_vec3 name;

typedef struct {
    pt_element element;
    uint32_t id; /* Or PT_NO_INDEX. */
    PT_MATERIAL_NUMBERS(PT_DECLARE_NUMBER)
    PT_MATERIAL_COLORS(PT_DECLARE_COLOR)
    float alpha;
    pt_alpha_mode alpha_mode;
    double attenuation_distance; /* Infinite if nothing is absorbed. */
    bool multiple_scattering, hair, unlit, shadow_catcher, double_sided;
    bool front_only; /* For a shadow catcher: rays pass through its back. */
    bool
        bump_is_relative; /* `bump_height` is in sides of the texture, as it lies on the surface. */
    pt_material_map maps[PT_MAP_COUNT];
} pt_scene_material;

#undef PT_DECLARE_NUMBER
#undef PT_DECLARE_COLOR
