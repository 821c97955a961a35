#include "gpu/film_denoise.h"

#include "base/memory.h"
#include "gpu/kernel/film/film.h"
#include "gpu/oidn/oidn.h"

#include <stdlib.h>

/* How many of a pixel's camera rays make its guide for the built-in denoiser. */
enum { BUILT_IN_GUIDE_SAMPLES = 4 };

/* The steps of the built-in filter's levels. Each lattice is turned against the others, since taps
 * that line up would spread a bright pixel into a grid. */
static const struct { int32_t x, y; } level_steps[] = {{1, 0}, {2, 1}, {3, -2}, {7, 2}, {11, -7}};
enum { FILTER_LEVELS = PT_COUNT(level_steps) };

/* A tile's pixels this near to its edge are not kept, because Open Image Denoise's network would
 * have looked further. Tiles start at multiples of the network's coarsest step. */
enum { TILE_OVERLAP = 112, TILE_ALIGNMENT = 16 };

uint32_t pt_denoise_round_count(const pt_resolve_job *job) {
    if (!job->oidn && !(job->how->denoise && pt_layers_for_pass(job->how->pass)))
        return 0;
    return pt_guide_set_count(job->how, pt_film_has_layer(&job->film->sums, PT_LAYER_CAUGHT));
}

/* ---- Tiles ---- */

/* The side of a tile's interior. A tile is a step, and bounds the library's working memory. It
 * takes a few milliseconds, since smaller tiles would spend much of their time on the overlap. */
static uint32_t tile_side(const pt_film *film) {
    const pt_rectangle *area = &film->shape.area;
    uint32_t most_pixels = PT_MAX(film->device->backend->step_items / 2, 1u << 20);
    uint32_t side = pt_oidn_test_tile_side();
    if (!side && film->sums.slots <= most_pixels)
        return PT_MAX(area->width, area->height);
    if (!side)
        side = (uint32_t)sqrt(most_pixels) - 2 * TILE_OVERLAP;
    return PT_MAX(side - side % TILE_ALIGNMENT, TILE_ALIGNMENT);
}

static size_t most_tile_pixels(const pt_film *film) {
    uint32_t side = tile_side(film) + 2 * TILE_OVERLAP;
    return (size_t)PT_MIN(side, film->shape.area.width) * PT_MIN(side, film->shape.area.height);
}

/* The interior with its overlap, as far as that lies in the area. */
static pt_rectangle tile_around(pt_rectangle interior, const pt_rectangle *area) {
    uint32_t left = interior.left - PT_MIN(interior.left, TILE_OVERLAP),
             top = interior.top - PT_MIN(interior.top, TILE_OVERLAP);
    uint32_t right = PT_MIN(interior.left + interior.width + TILE_OVERLAP, area->width),
             bottom = PT_MIN(interior.top + interior.height + TILE_OVERLAP, area->height);
    return (pt_rectangle){.left = left, .top = top, .width = right - left, .height = bottom - top};
}

/* ---- Working memory ----
 *
 * For the host's denoiser it is a guide for each slot and round. Otherwise it is a guide for each
 * slot, then a result for each slot and round, and then the denoiser's scratch space. */

static size_t working_bytes(const pt_resolve_job *job) {
    size_t slots = job->film->sums.slots, rounds = pt_denoise_round_count(job);
    if (job->oidn == PT_OIDN_ON_HOST)
        return slots * rounds * sizeof(pt_guide);
    size_t scratch = job->oidn ? most_tile_pixels(job->film) * sizeof(pt_vec3)
                               : slots * (sizeof(pt_vec4) + 2 * sizeof(pt_noise_estimate));
    return slots * (sizeof(pt_guide) + rounds * sizeof(pt_vec4)) + scratch;
}

pt_vec4 *pt_denoise_result(const pt_resolve_job *job, const pt_resolve_progress *progress,
                           uint32_t round) {
    size_t slots = job->film->sums.slots;
    return (pt_vec4 *)((pt_guide *)progress->memory + slots) + round * slots;
}

static void *scratch_space(const pt_resolve_job *job, const pt_resolve_progress *progress) {
    return pt_denoise_result(job, progress, pt_denoise_round_count(job));
}

static pt_guide_image guide_image(const pt_resolve_job *job, const pt_resolve_progress *progress) {
    return (pt_guide_image){.guides = progress->memory,
                            .width = job->film->shape.area.width,
                            .height = job->film->shape.area.height,
                            .picture_height = job->settings->height};
}

/* ---- Stages ---- */

/* Records that `count` more of the stage's `total` slots, rows or tiles are done. */
static void advance(pt_resolve_progress *progress, uint32_t count, uint32_t total) {
    progress->next = (progress->next + count) % total;
    progress->stage += progress->next == 0;
}

/* Runs a stage's kernel on the next slots. `cost` is roughly an item's time, in rays. */
static bool launch_on_slots(const pt_film *film, pt_launch launch, uint32_t cost,
                            pt_resolve_progress *progress, pt_error *err) {
    launch.first_item = progress->next;
    launch.items =
        PT_MIN(film->sums.slots - progress->next, film->device->backend->step_items / cost);
    launch.item_cost = cost;
    launch.stream_index = film->shape.stream_index;
    advance(progress, launch.items, film->sums.slots);
    return pt_device_launch(film->device, &launch, err);
}

/* How many of each pixel's camera rays are traced again. Open Image Denoise needs only the albedo
 * and the normal, which a film may have already. */
static uint32_t guide_samples(const pt_resolve_job *job) {
    if (!job->oidn)
        return PT_MIN(job->how->samples, BUILT_IN_GUIDE_SAMPLES);
    bool has_layers = (job->film->sums.layers & PT_GUIDE_LAYERS) == PT_GUIDE_LAYERS;
    return has_layers ? 0 : PT_MIN(job->how->samples, PT_OIDN_GUIDE_SAMPLES);
}

static bool color_guides_step(const pt_resolve_job *job, pt_resolve_progress *progress,
                              pt_error *err) {
    const pt_film *film = job->film;
    uint32_t traced = guide_samples(job);
    pt_denoise_guides_params params = {.job = pt_film_job(film, job->scene, job->settings),
                                       .samples = job->how->samples,
                                       .follows_mirrors = !job->oidn,
                                       .guides = progress->memory};
    params.job.slice = (pt_slice){.first_sample = job->how->first_sample, .sample_count = traced};
    return launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_guides, &params)},
                           PT_MAX(traced, 1), progress, err);
}

static bool shadow_guides_step(const pt_resolve_job *job, pt_resolve_progress *progress,
                               pt_error *err) {
    const pt_film *film = job->film;
    pt_guide *guides = progress->memory;
    pt_denoise_shadow_guides_params params = {
        .film = film->sums,
        .samples = job->how->samples,
        .retired_at = pt_film_retired_at(film),
        .input = guides,
        .output = job->oidn == PT_OIDN_ON_HOST ? guides + film->sums.slots : guides};
    return launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_shadow_guides, &params)}, 1,
                           progress, err);
}

/* Adds the next rows of bins to the picture's log-average luminance (Reinhard et al. 2002). Open
 * Image Denoise would measure each tile by itself, and the tiles would not match. */
static bool exposure_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    const uint32_t side = PT_EXPOSURE_BIN_SIDE;
    const pt_film *film = job->film;
    uint32_t columns = (film->shape.area.width + side - 1) / side,
             all_rows = (film->shape.area.height + side - 1) / side;
    uint32_t fitting = film->device->backend->step_items / (columns * side * side);
    uint32_t rows = PT_CLAMP(fitting, 1, all_rows - progress->next), bins = rows * columns;
    float *luminances = pt_alloc(bins, sizeof *luminances, err);
    if (!luminances)
        return false;
    pt_denoise_exposure_params params = {.image = guide_image(job, progress),
                                         .first_row = progress->next};
    pt_launch launch = {PT_UTILITY(denoise_exposure, &params), .items = bins,
                        .item_cost = side * side, .stream_index = film->shape.stream_index,
                        .output = {.host = luminances,
                                   .bytes = bins * sizeof *luminances,
                                   .params_field = &params.luminances}};
    bool done = pt_device_launch(film->device, &launch, err);
    for (uint32_t i = 0; i < bins && done; i++) {
        if (luminances[i] > 1e-8f) {
            progress->log_luminance += log2f(luminances[i]);
            progress->lit_bins++;
        }
    }
    free(luminances);
    advance(progress, rows, all_rows);
    return done;
}

static bool tile_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    const pt_film *film = job->film;
    const pt_rectangle *area = &film->shape.area;
    uint32_t side = tile_side(film), columns = (area->width + side - 1) / side,
             rows = (area->height + side - 1) / side;
    pt_rectangle interior = {.left = progress->next % columns * side,
                             .top = progress->next / columns * side};
    interior.width = PT_MIN(side, area->width - interior.left);
    interior.height = PT_MIN(side, area->height - interior.top);
    pt_rectangle outer = tile_around(interior, area);
    double average = progress->lit_bins ? exp2(progress->log_luminance / progress->lit_bins) : 0.18;
    pt_oidn_tile tile = {.guides = (const pt_guide *)progress->memory +
                                   (size_t)outer.top * area->width + outer.left,
                         .width = outer.width,
                         .height = outer.height,
                         .row_pixels = area->width,
                         .exposure = (float)(0.18 / average),
                         .output = scratch_space(job, progress)};
    while (!pt_oidn_denoise_on_device(&tile, err))
        if (!pt_device_reclaim(film->device, UINT64_MAX, err))
            return false;
    pt_denoise_store_tile_params params = {.tile = outer,
                                           .interior = interior,
                                           .area_width = area->width,
                                           .input = tile.output,
                                           .output =
                                               pt_denoise_result(job, progress, progress->round)};
    pt_launch launch = {PT_UTILITY(denoise_store_tile, &params),
                        .items = interior.width * interior.height,
                        .stream_index = film->shape.stream_index};
    advance(progress, 1, columns * rows);
    return pt_device_launch(film->device, &launch, err);
}

/* The stages of a round. Every denoiser begins with the guides, which are all that the host's
 * takes.
 */
enum { GUIDES };
enum { EXPOSURE = GUIDES + 1, TILES, OIDN_STAGES };
enum {
    PREPARE = GUIDES + 1,
    VARIANCE,
    FIRST_FILTER,
    BLEND = FIRST_FILTER + FILTER_LEVELS,
    BUILT_IN_STAGES
};

/* The more samples a picture has, the more of what varies in it is detail. Beyond a thousand or so
 * the filter fades out altogether. */
static pt_denoise_strengths strengths_for(const pt_resolve_job *job) {
    float samples = (float)job->how->samples, n = samples / 16;
    bool has_albedo = pt_film_has_layer(&job->film->sums, PT_LAYER_ALBEDO);
    float untraced_share = has_albedo ? 0 : 1 - (float)guide_samples(job) / samples;
    return (pt_denoise_strengths){.normal = 6.0f * powf(n, 0.6f),
                                  .albedo = 5.0f * powf(n, 0.5f),
                                  .shared_detail = 11.5f * powf(n, 0.68f),
                                  .noise =
                                      28.0f * powf(n, -0.24f) / (1 + pt_square(samples / 1024)),
                                  .detail = 0.00075f * powf(n, 1.5f),
                                  .correlation = 600.0f * powf(n, 0.94f),
                                  .albedo_edge = 0.1f * powf(n, 0.73f) * untraced_share};
}

static bool built_in_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    enum { COST = 2 };
    static_assert(FILTER_LEVELS % 2 == 1,
                  "the last level must leave the result free for the blend");
    const pt_film *film = job->film;
    pt_guide_image image = guide_image(job, progress);
    pt_denoise_strengths strengths = strengths_for(job);
    /* The filter's levels alternate between these. */
    pt_vec4 *colors[] = {pt_denoise_result(job, progress, progress->round),
                         scratch_space(job, progress)};
    pt_noise_estimate *samples = (pt_noise_estimate *)(colors[1] + film->sums.slots),
                      *noise = samples + film->sums.slots;
    if (progress->stage == PREPARE) {
        pt_denoise_prepare_params params = {
            .image = image, .strengths = strengths, .colors = colors[0], .samples = samples};
        return launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_prepare, &params)}, COST,
                               progress, err);
    }
    if (progress->stage == VARIANCE) {
        pt_denoise_variance_params params = {
            .image = image, .samples = samples, .noise = noise, .colors = colors[0]};
        return launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_variance, &params)}, COST,
                               progress, err);
    }
    if (progress->stage == BLEND) {
        pt_denoise_blend_params params = {.image = image,
                                          .strengths = strengths,
                                          .noise = noise,
                                          .input = colors[1],
                                          .output = colors[0]};
        return launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_blend, &params)}, COST,
                               progress, err);
    }
    uint32_t level = progress->stage - FIRST_FILTER;
    pt_denoise_filter_params params = {.image = image,
                                       .strengths = strengths,
                                       .step_x = level_steps[level].x,
                                       .step_y = level_steps[level].y,
                                       .is_last = level + 1 == FILTER_LEVELS,
                                       .input = colors[level % 2],
                                       .output = colors[1 - level % 2]};
    return launch_on_slots(film, (pt_launch){PT_UTILITY(denoise_filter, &params)}, COST, progress,
                           err);
}

static bool stage_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    if (progress->stage == GUIDES)
        return progress->round ? shadow_guides_step(job, progress, err)
                               : color_guides_step(job, progress, err);
    if (!job->oidn)
        return built_in_step(job, progress, err);
    return progress->stage == EXPOSURE ? exposure_step(job, progress, err)
                                       : tile_step(job, progress, err);
}

static uint32_t stage_count(const pt_resolve_job *job, uint32_t round) {
    /* The alpha pass shows no colour, but its shadow's guides are made from the colour's. */
    if (job->oidn == PT_OIDN_ON_HOST || (job->how->pass == PT_PASS_ALPHA && round == 0))
        return GUIDES + 1;
    return job->oidn ? OIDN_STAGES : BUILT_IN_STAGES;
}

bool pt_denoise_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    if (!pt_resolve_progress_allocate(progress, job->film->device, working_bytes(job), err))
        return false;
    if (!stage_step(job, progress, err))
        return false;
    if (progress->stage == stage_count(job, progress->round)) {
        progress->round++;
        progress->stage = GUIDES;
        progress->log_luminance = 0;
        progress->lit_bins = 0;
    }
    return true;
}
