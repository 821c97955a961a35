/* The utility kernels: all device work other than tracing paths. Each runs once for each item of a
 * launch, in any order: see pt_launch in gpu/backend.h.
 *
 * A kernel NAME is a line of PT_UTILITY_KERNELS, the struct pt_NAME_params in this file or in a
 * header of its subject, and a function in a header that kernels.h includes:
 *
 *     PT_KERNEL_FN void pt_NAME_kernel(const pt_NAME_params *params, size_t item)
 *
 * The pointers in the structs are addresses on the device. */
#pragma once

#include "gpu/kernel/bvh/refit_types.h"
#include "gpu/kernel/job.h"
#include "gpu/kernel/util/texture.h"

#define PT_UTILITY_KERNELS(X)                                                                      \
    X(film_carry)                                                                                  \
    X(film_gather)                                                                                 \
    X(film_resolve)                                                                                \
    X(pass_trace)                                                                                  \
    X(cryptomatte_trace)                                                                           \
    X(cryptomatte_survey)                                                                          \
    X(cryptomatte_rank)                                                                            \
    X(label_trace)                                                                                 \
    X(label_edges)                                                                                 \
    X(adaptive_check)                                                                              \
    X(adaptive_retire)                                                                             \
    X(denoise_guides)                                                                              \
    X(denoise_shadow_guides)                                                                       \
    X(denoise_prepare)                                                                             \
    X(denoise_variance)                                                                            \
    X(denoise_filter)                                                                              \
    X(denoise_blend)                                                                               \
    X(denoise_exposure)                                                                            \
    X(denoise_store_tile)                                                                          \
    X(query_pick)                                                                                  \
    X(query_medium)                                                                                \
    X(query_paths)                                                                                 \
    X(query_light_paths)                                                                           \
    X(light_grid_fit)                                                                              \
    X(query_rays)                                                                                  \
    X(query_texels)                                                                                \
    X(bvh_refit)                                                                                   \
    X(bvh_prune)                                                                                   \
    X(attributes_write)

#define PT_UTILITY_CONSTANT(name) PT_UTILITY_##name,
typedef enum { PT_UTILITY_KERNELS(PT_UTILITY_CONSTANT) } pt_utility_kernel;
#undef PT_UTILITY_CONSTANT

/* ---- Films: film/film.h, film/variance.h and film/resolve.h ---- */

/* An item is a slot. */
typedef struct {
    pt_kernel_film film;
} pt_film_carry_params;

/* An item is one channel of one pixel of the slice. */
typedef struct {
    pt_kernel_film sample_sums; /* Has a slot for each sample of the slice. */
    pt_kernel_film film;
    pt_film_area area;
    const uint32_t *pixels; /* As in pt_job. */
    pt_slice slice;
    uint32_t covers_area; /* `sample_sums` has slots for all of the area, in the film's order. */
} pt_film_gather_params;

/* An item is a pixel of the target's region. */
typedef struct {
    pt_kernel_film film;
    pt_film_area area;
    const uint32_t *retired_at;     /* See film/adaptive.h. NULL without adaptive sampling. */
    const pt_vec4 *denoised;        /* For each slot, a colour that replaces the film's; or NULL. */
    const pt_vec4 *denoised_shadow; /* Likewise, with a caught shadow's alpha in x. */
    pt_resolve_target target;
    uint32_t has_backdrop; /* This share of the colour includes what shadow catchers show. */
} pt_film_resolve_params;

/* ---- Passes: film/passes.h ---- */

/* An item is a pixel of the target's region. */
typedef struct {
    pt_kernel_scene scene;
    pt_kernel_settings settings;
    pt_resolve_target target;
    const pt_kernel_object *objects; /* Only for the passes in PT_PASSES_OF_OBJECTS. */
    pt_kernel_batch batch;
} pt_pass_trace_params;

/* ---- Cryptomatte: film/cryptomatte.h ---- */

/* What the three kernels share while they work on a strip of whole rows of the region. */
typedef struct {
    pt_job job;          /* Its slice has the first sample, and the count to trace of each pixel. */
    pt_rectangle strip;  /* In the whole picture. */
    pt_rectangle margin; /* The strip and the pixels next to it. */
    uint32_t *edges;     /* The strip's pixels that show several things, as indices in the strip. */
    uint32_t *submeshes; /* What each sample has hit, or PT_NONE. A pixel's are consecutive. */
    uint32_t *ranks[2];  /* The strip's pixels of the passes for objects and materials. */
} pt_cryptomatte_strip;

/* An item is a sample of a pixel of `edges`; or without those, of the margin. */
typedef pt_cryptomatte_strip pt_cryptomatte_trace_params;

/* An item is a pixel of the strip. */
typedef struct {
    pt_cryptomatte_strip strip;
    uint32_t *edge_count; /* Starts zeroed. */
} pt_cryptomatte_survey_params;

/* An item is a pixel of `edges`. */
typedef pt_cryptomatte_strip pt_cryptomatte_rank_params;

/* ---- Labels: film/labels.h ---- */

/* The words of a pixel's list: the label that the pixel shows, or PT_NONE; how many labels its ray
 * meets; and those labels. If the count exceeds the room, the list is incomplete. */
enum { PT_LABEL_LIST_VISIBLE, PT_LABEL_LIST_COUNT, PT_LABEL_LIST_LABELS };

/* A list for each pixel of a strip of whole columns. The pixels run down each column in turn. */
typedef struct {
    uint32_t *words;
    uint32_t first_column, height, pixel_count;
    uint32_t room; /* For labels in each list. With 0, only the visible label is found. */
} pt_label_lists;

/* An item is a pixel of the strip. */
typedef struct {
    pt_kernel_scene scene;
    pt_kernel_settings settings;
    const pt_kernel_object *objects;
    pt_label_lists lists;
    pt_rectangle region;   /* Nothing is visible outside it. */
    int32_t left, top;     /* Where the lists' column 0 and row 0 are in the whole picture. */
    float alpha_threshold; /* As in pt_resolve_params. */
} pt_label_trace_params;

/* A label has two masks: the visible one, and then the amodal one. */
#define PT_MASK_OF(label, is_amodal) (2 * (label) + ((is_amodal) ? 1 : 0))

/* A mask begins or ends at the top of this pixel. Every run ends within its column. */
typedef struct {
    uint32_t mask, column, row;
} pt_mask_edge;

typedef struct {
    uint32_t count; /* Of the edges, with those that had no room. */
    uint32_t lists_overflow;
} pt_edges_found;

/* An item is the top of a pixel of the strip, or the bottom of a column. */
typedef struct {
    pt_label_lists lists;
    pt_edges_found *found; /* Starts zeroed. The edges follow it, in any order. */
    uint32_t edge_room;
} pt_label_edges_params;

/* ---- Adaptive sampling: film/adaptive.h. An item is an active pixel. ---- */

typedef struct {
    pt_kernel_film film;
    pt_film_area area;
    const uint32_t *pixels; /* As in pt_job. */
    uint32_t samples;       /* How many samples each active pixel has. */
    float noise;            /* The target for the standard error, as a share of the brightness. */
    uint32_t *converged_at;
} pt_adaptive_check_params;

typedef struct {
    pt_film_area area;
    uint32_t samples;
    const uint32_t *pixels;
    const uint32_t *converged_at;
    uint32_t *retired_at;
    uint32_t *still_active; /* A count, which starts at 0, and then the pixels, in any order. */
} pt_adaptive_retire_params;

/* ---- The host's queries: queries.h ---- */

/* The surface at a pixel's centre. */
typedef struct {
    pt_vec3 position, normal;
    float distance, depth;
    uint32_t object, material; /* Indices; PT_NONE for a miss. */
} pt_picked;

/* There is one item. */
typedef struct {
    pt_kernel_scene scene;
    pt_kernel_settings settings;
    uint32_t pixel;        /* An index in the whole picture. */
    float alpha_threshold; /* As in pt_resolve_params. */
    pt_picked *picked;
} pt_query_pick_params;

#define PT_MEDIUM_QUERY_DIRECTIONS 4

/* An item is one of the PT_MEDIUM_QUERY_DIRECTIONS, from the camera of one picture. */
typedef struct {
    pt_kernel_scene scene;
    pt_vec3 position;                   /* Of a single picture's camera. */
    const pt_kernel_settings *pictures; /* Of a batch, or NULL. */
    uint32_t *found;                    /* A medium for each item. Starts zeroed. */
} pt_query_medium_params;

/* What one of the pilot's camera paths has found: see gpu/pilot.c. */
typedef struct {
    pt_vec3 caster; /* A point of the path on a glossy surface. */
    float gloss;    /* How sharp and strong that surface's caustics are; 0 if there is none. */
    float radiance; /* The mean of the channels, as are the next two. */
    /* The squares of what the light samples brought, from distant lights and from the others. */
    float distant_squares, local_squares;
    float distance; /* To the first hit, or 0. */
    uint32_t rays, shadow_rays, blocked_rays;
} pt_pilot_path;

#define PT_PILOT_TILES 8 /* Along each side of the picture. */

/* For each tile of the picture, the factor that makes its radiance relative. */
typedef struct {
    float scales[PT_PILOT_TILES * PT_PILOT_TILES];
} pt_pilot_tiles;

#define PT_LIGHT_CELL_SUM_ONE 0x1p24f

/* What a cell of the light grid has learned. The sums are integers, so their order does not matter.
 */
typedef struct {
    uint64_t samples;
    /* For each cluster, of the relative light that its samples brought, in 1 /
     * PT_LIGHT_CELL_SUM_ONE. */
    uint64_t squares[PT_LIGHT_CLUSTERS];
} pt_light_cell_sums;

/* An item is a slot of the job's film. */
typedef struct {
    pt_job job;
    pt_pilot_path *found;     /* Or NULL. It needs a slot for each sample. */
    pt_light_cell_sums *sums; /* For each cell; or NULL. */
    pt_pilot_tiles tiles;     /* Only with `sums`. */
} pt_query_paths_params;

/* An item is a cell. */
typedef struct {
    const pt_light_cell_sums *sums;
    pt_light_cell *cells;
    uint32_t first_cluster, end_cluster; /* The clusters that have lights. */
    float distant_probability;           /* As in pt_kernel_scene. */
    float worthy_moment; /* A second moment that is worth a shadow ray at every vertex. */
} pt_light_grid_fit_params;

#define PT_PILOT_RATES 9
/* Rate 0 is no light tracing. The others are 1/64, 1/32 and so on of a light path for each pixel.
 */
#define PT_PILOT_RATE(index) ((index) ? (float)(1u << (index)) / 128.0f : 0.0f)

/* What one of the pilot's light paths has found. */
typedef struct {
    /* At each rate, the path's estimate of the second moment of the light that it splatted. */
    float moments[PT_PILOT_RATES];
    uint32_t rays;
    uint32_t target; /* That the path was aimed at. */
} pt_pilot_light_path;

/* An item is a light path. */
typedef struct {
    pt_job job;
    pt_pilot_tiles tiles;
    pt_pilot_light_path *found;
} pt_query_light_paths_params;

/* An item is a ray. */
typedef struct {
    pt_kernel_scene scene;
    const pt_ray *rays;
    pt_hit *hits;
} pt_query_rays_params;

typedef struct {
    pt_texture_handle texture;
    pt_vec3 point;
    uint32_t kind, layer, unused;
} pt_texture_query;

/* An item is a query. */
typedef struct {
    const pt_texture_query *queries;
    pt_vec4 *texels;
} pt_query_texels_params;

/* ---- Edits: bvh/refit.h ---- */

/* An item is a node. One launch has the nodes of one height in all the subtrees. */
typedef struct {
    const pt_refit_subtree *subtrees;
    const pt_shape *shapes;
    const uint32_t *starts;         /* The first item of each subtree, and then the count. */
    const uint32_t *first_in_order; /* For each subtree, where its `order` has this height. */
    uint32_t subtree_count;
    pt_node *nodes;
    pt_primitive *primitives;
    pt_refit_sums *sums;      /* For each node of each subtree. */
    pt_refit_result *results; /* For each subtree. */
} pt_bvh_refit_params;

/* An item is a node of the source. */
typedef struct {
    pt_kernel_bvh source;
    const pt_submesh_range *ranges; /* For each node. */
    const uint32_t *alive_before;   /* For each submesh and one more, how many before it stay. */
    pt_node *nodes;
    pt_primitive *primitives;
} pt_bvh_prune_params;

/* An item is PT_ATTRIBUTE_CHUNK vertices and triangles of a task. */
typedef struct {
    const pt_attribute_task *tasks;
    const uint32_t *starts; /* The first item of each task. */
    uint32_t task_count;
} pt_attributes_write_params;

PT_PIN(pt_picked, 40, object, 32);
PT_PIN(pt_texture_query, 32, kind, 20);
