/* The structs of denoising that cross between host and device: the guides, and the params of the
 * kernels in denoise_guides.h, denoise.h and denoise_tiles.h. */
#pragma once

#include "gpu/kernel/job.h"

/* A denoiser's input for one pixel: the noisy colour, and the guides that show its edges. */
typedef struct PT_ALIGNED {
    pt_vec4 color; /* With alpha in w. */
    pt_vec3 normal;
    float depth;
    pt_vec3 albedo;
    uint32_t fixed; /* The pixel shows a light or the background, which must not be blurred. */
} pt_guide;

/* The guides of a film's area, row by row. */
typedef struct {
    const pt_guide *guides;
    uint32_t width, height;
    uint32_t picture_height; /* Of the whole picture, as a measure of the size of a pixel. */
} pt_guide_image;

/* ---- Guides. An item is a slot. ---- */

typedef struct {
    pt_job job;       /* The slice gives the samples whose camera rays are traced again. */
    uint32_t samples; /* How many samples each active pixel has. */
    /* A mirror takes the albedo of what it reflects, or else that would be taken for noise. */
    uint32_t follows_mirrors;
    pt_guide *guides;
} pt_denoise_guides_params;

typedef struct {
    pt_kernel_film film;
    uint32_t samples;
    const uint32_t *retired_at;
    const pt_guide *input;
    pt_guide *output; /* May be `input`. */
} pt_denoise_shadow_guides_params;

/* ---- The built-in denoiser. An item is a slot. ---- */

/* The constants that depend on how many samples the picture has. */
typedef struct {
    float normal, albedo; /* How strongly a difference in these stops the filter. */
    float shared_detail;  /* How much of the guides' detail is discounted from the noise. */
    /* In the blend: how much the noise counts for the filtered colour, and how much the guides'
     * detail and the residual's correlation count for the raw colour. */
    float noise, detail, correlation;
    /* Likewise for an edge in the albedo. A guide of fewer samples than the colour has jagged
     * edges, which remodulation would print on the picture. */
    float albedo_edge;
} pt_denoise_strengths;

typedef struct {
    float deviation; /* In proportion to the colour's relative noise; negative if it is unknown. */
    float detail;    /* The mean square of the guides' second differences. */
    float albedo_edge; /* The same for the albedo alone, and never averaged over pixels. */
} pt_noise_estimate;

typedef struct {
    pt_guide_image image;
    pt_denoise_strengths strengths;
    pt_vec4 *colors; /* The demodulated colour, with the brightness around it in w. */
    pt_noise_estimate *samples;
} pt_denoise_prepare_params;

typedef struct {
    pt_guide_image image;
    const pt_noise_estimate *samples;
    pt_noise_estimate *noise;
    pt_vec4 *colors; /* w becomes the variance that the filter allows for. */
} pt_denoise_variance_params;

typedef struct {
    pt_guide_image image;
    pt_denoise_strengths strengths;
    int32_t step_x, step_y; /* One of the two sides of the lattice's cell. */
    uint32_t is_last;       /* The output is then that of pt_denoise_remodulate. */
    const pt_vec4 *input;
    pt_vec4 *output;
} pt_denoise_filter_params;

typedef struct {
    pt_guide_image image;
    pt_denoise_strengths strengths;
    const pt_noise_estimate *noise;
    const pt_vec4 *input; /* From the filter's last level. */
    pt_vec4 *output;
} pt_denoise_blend_params;

/* ---- Open Image Denoise on the device ---- */

#define PT_EXPOSURE_BIN_SIDE 16u

/* An item is a square bin of pixels, counted from the left of the first row of bins. */
typedef struct {
    pt_guide_image image;
    uint32_t first_row; /* Of bins. */
    float *luminances;  /* The mean of each bin. */
} pt_denoise_exposure_params;

/* An item is a pixel of `interior`. Both rectangles are within the film's area. */
typedef struct {
    pt_rectangle tile, interior;
    uint32_t area_width;
    const pt_vec3 *input; /* The tile's colours. */
    pt_vec4 *output;      /* For each slot. */
} pt_denoise_store_tile_params;

PT_PIN(pt_guide, 48, albedo, 32);
