/* The structs of materials, which cross between host and device. */
#pragma once

#include "gpu/kernel/util/vector.h"

/* A CUDA texture object, or the address of a pt_cpu_texture; 0 for none. */
typedef uint64_t pt_texture_handle;

typedef struct PT_ALIGNED {
    pt_texture_handle handle; /* For UDIM tiles, the address of a table of pt_texture_tile. */
    float uv_map[2][3]; /* The rows of the affine transform from the mesh's UVs to the texture's. */
} pt_texture_use;

/* A table of UDIM tiles has an entry for each, row by row, and then one for all that lies outside.
 * That last entry also fills the gaps. */
enum { PT_TILE_COLUMNS = 10, PT_TILE_ROWS = 100, PT_TILE_COUNT = PT_TILE_COLUMNS * PT_TILE_ROWS };

typedef struct PT_ALIGNED {
    pt_texture_handle handle;
    float texel_u, texel_v; /* 1 over the width and the height. */
} pt_texture_tile;

/* A material's maps: constant, name in a document, and whether it holds sRGB colours. */
#define PT_MAPS(X)                                                                                 \
    X(BASE_COLOR, base_color, true)                                                                \
    X(METALLIC_ROUGHNESS, metallic_roughness, false)                                               \
    X(EMISSIVE, emissive, true)                                                                    \
    X(ALPHA, alpha, false)                                                                         \
    X(NORMAL, normal, false)                                                                       \
    X(METALLIC, metallic, false)                                                                   \
    X(ROUGHNESS, roughness, false)                                                                 \
    X(GLOSSINESS, glossiness, false)                                                               \
    X(SPECULAR, specular, false)                                                                   \
    X(SPECULAR_COLOR, specular_color, true)                                                        \
    X(TRANSMISSION, transmission, false)                                                           \
    X(TRANSLUCENCY, diffuse_transmission, false)                                                   \
    X(TRANSLUCENCY_COLOR, diffuse_transmission_color, true)                                        \
    X(COAT, clearcoat, false)                                                                      \
    X(COAT_ROUGHNESS, clearcoat_roughness, false)                                                  \
    X(COAT_NORMAL, clearcoat_normal, false)                                                        \
    X(SHEEN_COLOR, sheen_color, true)                                                              \
    X(SHEEN_ROUGHNESS, sheen_roughness, false)                                                     \
    X(BUMP, bump, false)                                                                           \
    X(ANISOTROPY, anisotropy, false)                                                               \
    X(THIN_FILM, iridescence, false)                                                               \
    X(THIN_FILM_THICKNESS, iridescence_thickness, false)

#define PT_MAP_CONSTANT(constant, name, srgb) PT_MAP_##constant,
enum { PT_MAPS(PT_MAP_CONSTANT) PT_MAP_COUNT };
#undef PT_MAP_CONSTANT

/* pt_material.base.flags */
enum {
    /* Bit i says that maps[i] is in use, for the maps before this one. The rest share one bit. */
    PT_FIRST_RARE_MAP = PT_MAP_ANISOTROPY,
    PT_MATERIAL_RARE_MAPS = 1 << PT_FIRST_RARE_MAP,
    PT_MATERIAL_MAPS = 2 * PT_MATERIAL_RARE_MAPS - 1,
    PT_MATERIAL_TILES = 1 << 20, /* A map has UDIM tiles. */
    PT_MATERIAL_LAMBERT = 1 << 21,
    PT_MATERIAL_EMITS = 1 << 22,
    PT_MATERIAL_DOUBLE_SIDED = 1 << 23,
    PT_MATERIAL_SOLID = 1 << 24, /* The surface bounds a solid, which has a medium inside. */
    PT_MATERIAL_MASK = 1 << 25,
    PT_MATERIAL_BLEND = 1 << 26,
    /* Light may pass in a straight line, so shadow rays go through. */
    PT_MATERIAL_PASS_THROUGH = 1 << 27,
    PT_MATERIAL_SINGLE_SCATTERING = 1 << 28,
    PT_MATERIAL_RICH = 1 << 29, /* The material needs `rich`, or a map after the emissive map. */
    PT_MATERIAL_SECOND_UVS = 1 << 30,
    /* Only a rich material has these, so a kernel for the others clears them to drop their code. */
    PT_MATERIAL_RICH_FLAGS = PT_MATERIAL_RICH | PT_MATERIAL_SECOND_UVS | PT_MATERIAL_TILES |
                             1 << PT_MAP_NORMAL | 1 << PT_MAP_BUMP,
};

/* The material transmits, or bounds a solid. An enum cannot hold this bit. */
#define PT_MATERIAL_GLASS (1u << 31)

/* The classes of material, each of which has a shading kernel of its own on a card. */
enum { PT_CLASS_LAMBERT, PT_CLASS_OPAQUE, PT_CLASS_RICH, PT_CLASS_GLASS, PT_CLASS_COUNT };

PT_KERNEL_FN uint32_t pt_material_class(uint32_t flags) {
    return flags & PT_MATERIAL_GLASS     ? PT_CLASS_GLASS
           : flags & PT_MATERIAL_RICH    ? PT_CLASS_RICH
           : flags & PT_MATERIAL_LAMBERT ? PT_CLASS_LAMBERT
                                         : PT_CLASS_OPAQUE;
}

/* pt_rich_material.flags */
enum { PT_RICH_UNLIT = 1, PT_RICH_CATCHER = 2, PT_RICH_HAIR = 4, PT_RICH_SUBSURFACE = 8 };
/* pt_material.alpha.flags */
enum {
    PT_ALPHA_IN_GREEN = 1,        /* The alpha map has its alpha in the green channel. */
    PT_ALPHA_MEDIUM_BOUNDARY = 2, /* The surface only bounds a medium, so the passes skip it. */
    PT_ALPHA_FRONT_ONLY = 4,      /* Rays pass through the back. Needs PT_FEATURE_RICH_ALPHA. */
};

typedef struct PT_ALIGNED {
    pt_vec3 color;
    uint32_t flags;
} pt_material_base;

typedef struct PT_ALIGNED {
    float metallic, roughness, specular, ior;
} pt_material_lobes;

/* The parameters that few materials use, mostly from glTF's extensions. */
typedef struct PT_ALIGNED {
    pt_vec3 specular_color;
    uint32_t flags;
    pt_vec3 sheen;
    float sheen_roughness;
    pt_vec3 translucency_color;
    float translucency;
    float coat, coat_roughness, normal_scale, coat_normal_scale;
    float thin_film, thin_film_ior, thin_film_min_nm, thin_film_max_nm;
    float anisotropy, anisotropy_cos, anisotropy_sin, unused;
} pt_rich_material;

typedef struct PT_ALIGNED {
    pt_vec3 radius; /* The mean free path. */
    float weight, anisotropy;
    float unused[3];
} pt_material_subsurface;

/* The fields are grouped into 16-byte loads by when the kernels read them. */
typedef struct PT_ALIGNED {
    pt_material_base base;
    pt_material_lobes lobes;
    struct PT_ALIGNED {
        float transmission;
        uint32_t medium;     /* The index of the medium inside a solid, or 0. */
        uint32_t second_uvs; /* Bit i: maps[i] uses the second UV set. */
        uint32_t id;         /* For the material_id pass. */
    } more;
    struct PT_ALIGNED {
        pt_vec3 radiance;
        float gloss; /* How sharp and strong a caustic the material can cast, from 0 to 1. */
    } emission;
    struct PT_ALIGNED {
        float value, cutoff;
        uint32_t flags, unused;
    } alpha;
    pt_texture_use maps[PT_MAP_COUNT];
    pt_rich_material rich;
    struct PT_ALIGNED {
        uint32_t in_use, tiled; /* Bit i is about maps[i]. */
        uint32_t unused[2];
    } map_bits;
    struct PT_ALIGNED {
        float height;
        uint32_t is_relative;   /* The height is in sides of the texture, and not in scene units. */
        float texel_u, texel_v; /* As in pt_texture_tile, for a bump map without tiles. */
    } bump;
    struct PT_ALIGNED {
        float radial_roughness;
        float cuticle_angle; /* In radians. */
        float unused[2];
    } hair;
    pt_material_subsurface subsurface;
} pt_material;

/* The homogeneous medium that fills a solid. */
typedef struct PT_ALIGNED {
    pt_vec3 extinction; /* Per unit of length. */
    float ior;
    pt_vec3 albedo;
    float anisotropy;
    float dispersion; /* Cauchy's B: the index grows by this times 1 / nanometres squared. */
    float unused[3];
} pt_medium_coefficients;

/* A pt_medium_stack has 16 bits for each medium. */
#define PT_MAX_MEDIUM_INDEX 0xffffu

/* Textures made at build time by gpu/generate/albedo_table_maker.c: see closure/albedo.h. */
typedef struct {
    pt_texture_handle microfacets, glass, anisotropic, spectrum;
} pt_shading_tables;

static_assert(PT_MATERIAL_MAPS < PT_MATERIAL_TILES, "the flags start after the maps' bits");
static_assert(PT_MAP_COUNT <= 32, "a word has a bit for each map");
PT_PIN(pt_texture_tile, 16, texel_u, 8);
PT_PIN(pt_texture_use, 32, uv_map, 8);
PT_PIN(pt_rich_material, 96, thin_film, 64);
PT_PIN(pt_material_subsurface, 32, weight, 12);
PT_PIN(pt_material, 960, maps, 80);
PT_PIN(pt_medium_coefficients, 48, dispersion, 32);
