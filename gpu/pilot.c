/* Making a sampling plan. A few thousand camera paths show what share of the light samples the
 * distant lights deserve, and where the glossy surfaces are. Light paths aimed at those show how
 * many light paths give the least error for the time. If many shadow rays are blocked, a long
 * render then learns a light grid from more camera paths. */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "gpu/emission_targets.h"

/* A pilot's pixel has two stratified groups of samples, whose difference shows the variance that
 * stratification leaves. */
enum { TILES = PT_PILOT_TILES * PT_PILOT_TILES, GROUP = 4, SAMPLES = 2 * GROUP };

/* A light path's ray takes about this many times as long as a camera path's. */
static const double LIGHT_RAY_COST = 2;
/* A light grid is learned if at least this share of the shadow rays is blocked. */
static const float LEAST_BLOCKED_SHARE = 0.5f;

typedef struct {
    pt_device *device;
    pt_sampling_plan *plan;
    pt_job job;    /* For the whole picture. */
    uint32_t side; /* The pilot samples a square grid of pixels. */
    pt_arena arena;
    pt_pilot_path *paths;
    double variance, rays; /* Of a camera sample: relative, and without its fireflies. */
} pilot;

static bool has_lights(const pt_kernel_scene *scene) {
    return scene->light_count || scene->distant_probability > 0;
}

static bool has_both_kinds_of_light(const pt_kernel_scene *scene) {
    return scene->light_count && scene->distant_probability > 0;
}

/* Only a small light makes fireflies. */
static bool may_have_small_lights(const pt_kernel_scene *scene) {
    return scene->light_count || scene->sun_count || scene->environment.contrast > 100;
}

bool pt_scene_suits_light_tracing(const pt_kernel_scene *scene, uint32_t choice) {
    return choice != PT_LIGHT_TRACING_NEVER && scene->radius > 0 && has_lights(scene) &&
           !(scene->traits & PT_TRAIT_RAY_VISIBILITY) &&
           (choice == PT_LIGHT_TRACING_ALWAYS ||
            (scene->traits & (PT_TRAIT_GLOSSY | PT_TRAIT_SPECULAR)));
}

static bool may_trace_light(const pt_job *job) {
    return job->settings.max_bounces > 1 && !job->camera_medium &&
           pt_scene_suits_light_tracing(&job->scene, job->settings.light_tracing);
}

/* The lowest of the PT_PILOT_RATES that may be chosen. No camera path finds a point light by way of
 * a mirror, so such a scene needs light paths in every sample. */
static uint32_t least_rate(const pt_job *job) {
    enum { A_QUARTER = 5, NEEDS = PT_TRAIT_SPECULAR | PT_TRAIT_UNHITTABLE };
    if (!may_trace_light(job))
        return 0;
    if (job->settings.light_tracing == PT_LIGHT_TRACING_ALWAYS)
        return A_QUARTER;
    return (job->scene.traits & NEEDS) == NEEDS ? 1 : 0;
}

static uint32_t tile_of(const pilot *p, uint32_t pixel) {
    return pixel / p->side * PT_PILOT_TILES / p->side * PT_PILOT_TILES +
           pixel % p->side * PT_PILOT_TILES / p->side;
}

/* Traces samples of a square grid of pixels, into a film that is thrown away. The results go to
 * `found` if that is not NULL, and to whatever else the params name. */
static bool trace_camera_paths(pilot *p, pt_query_paths_params *params, uint32_t samples,
                               pt_pilot_path *found, pt_error *err) {
    uint32_t side = p->side, count = side * side * samples;
    uint32_t *pixels = pt_arena_alloc(&p->arena, (size_t)side * side, sizeof *pixels, err);
    if (!pixels)
        return false;
    pt_job *job = &params->job;
    uint32_t width = job->settings.width, height = job->settings.height;
    for (uint32_t i = 0; i < side * side; i++)
        pixels[i] = (2 * (i / side) + 1) * height / (2 * side) * width +
                    (2 * (i % side) + 1) * width / (2 * side);
    size_t slots = (size_t)count * pt_count_bits(job->film.layers);
    pt_allocations memory = {.device = p->device, .is_outside_budget = true};
    job->pixels = pt_upload(&memory, pixels, (size_t)side * side * sizeof *pixels, err);
    job->film.low = (uint64_t *)pt_upload(&memory, NULL, pt_film_bytes(slots), err);
    bool done = !memory.failed;
    if (done) {
        job->film.high = job->film.low + 3 * slots;
        job->film.slots = count;
        job->slots_are_for = PT_SLOTS_FOR_SLICE;
        job->slice = (pt_slice){.pixel_count = side * side, .sample_count = samples};
        pt_launch launch = {PT_UTILITY(query_paths, params),
                            .items = count,
                            .item_cost = 16,
                            .diverges = true,
                            .stream_index = job->stream_index,
                            .output = {.host = found,
                                       .bytes = count * sizeof *found,
                                       .params_field = &params->found}};
        done = pt_device_launch(p->device, &launch, err);
    }
    pt_allocations_free(&memory);
    return done;
}

/* Errors count relative to the brightness of their tile, or to half of the picture's in the dark.
 * The picture's is the geometric mean, which a lamp in view does not dominate. */
static void measure_tiles(pilot *p) {
    double means[TILES] = {0}, logs = 0, lit = 0;
    uint32_t pixels = p->side * p->side;
    for (uint32_t pixel = 0; pixel < pixels; pixel++) {
        double sum = 0;
        for (size_t i = 0; i < SAMPLES; i++)
            sum += p->paths[(size_t)pixel * SAMPLES + i].radiance;
        means[tile_of(p, pixel)] += sum * TILES / (pixels * SAMPLES);
    }
    for (size_t tile = 0; tile < TILES; tile++) {
        logs += means[tile] > 0 ? log(means[tile]) : 0;
        lit += means[tile] > 0;
    }
    double dark = lit > 0 ? 0.5 * exp(logs / lit) : 1;
    for (size_t tile = 0; tile < TILES; tile++)
        p->plan->tiles.scales[tile] = (float)(1 / hypot(means[tile], dark));
}

static void measure_rays(pilot *p) {
    uint32_t count = p->side * p->side * SAMPLES;
    double shadows = 0, blocked = 0, logs = 0, hits = 0;
    for (const pt_pilot_path *path = p->paths; path < p->paths + count; path++) {
        p->rays += path->rays;
        shadows += path->shadow_rays;
        blocked += path->blocked_rays;
    }
    for (size_t i = 0; i < count; i += SAMPLES) {
        logs += p->paths[i].distance > 0 ? logf(p->paths[i].distance) : 0;
        hits += p->paths[i].distance > 0;
    }
    p->rays /= count;
    p->plan->blocked_share = (float)(blocked / fmax(shadows, 1));
    p->plan->hit_distance = (float)exp(logs / fmax(hits, 1));
}

/* Also gives the distant lights the share of the light samples that makes the sum of the two kinds'
 * second moments least. Squares are capped, so that no one path decides. */
static void measure_variance(pilot *p) {
    const double most_variance = 10, most_square = 100;
    uint32_t pixels = p->side * p->side;
    double distant = 0, local = 0;
    for (uint32_t pixel = 0; pixel < pixels; pixel++) {
        const pt_pilot_path *paths = &p->paths[(size_t)pixel * SAMPLES];
        double weight = pow(p->plan->tiles.scales[tile_of(p, pixel)], 2), difference = 0;
        for (size_t i = 0; i < SAMPLES; i++) {
            difference += i < GROUP ? paths[i].radiance : -paths[i].radiance;
            distant += PT_MIN(weight * paths[i].distant_squares, most_square);
            local += PT_MIN(weight * paths[i].local_squares, most_square);
        }
        p->variance += fmin(weight * difference * difference / SAMPLES, most_variance) / pixels;
    }
    p->plan->variance_for_a_ray = (float)(p->variance / p->rays);
    p->plan->distant_probability = p->job.scene.distant_probability;
    /* Neither kind gets less than this, which is more if BSDF samples cannot make up for it. */
    double least = p->job.scene.traits & PT_TRAIT_UNHITTABLE ? 1.0 / 32 : 1.0 / 256;
    if (has_both_kinds_of_light(&p->job.scene) && distant + local > 0)
        p->plan->distant_probability =
            (float)PT_CLAMP(sqrt(distant) / (sqrt(distant) + sqrt(local)), least, 1 - least);
}

static float pixel_area(const pt_kernel_settings *settings) {
    const pt_kernel_camera *camera = &settings->camera;
    double window = camera->projection == PT_PANORAMIC
                        ? 2 * M_PI * M_PI
                        : fabs(4.0 * camera->half_width * camera->half_height);
    return (float)(window / settings->width / settings->height);
}

pt_job pt_job_of_light_paths(const pt_job *job) {
    pt_job light_job = *job;
    light_job.scene.features ^= PT_FEATURE_LIGHT_TRACING | PT_FEATURE_FROM_LIGHT;
    if (job->scene.traits & PT_TRAIT_FRONT_ONLY) /* Light paths pass through such surfaces. */
        light_job.scene.features |= PT_FEATURE_MEDIUM_STACK;
    light_job.pixels = NULL;
    light_job.pass_film.layers = 0;
    /* A light path must not have the random numbers of the pixel with its number. */
    light_job.settings.seed[0] ^= 0x6a09e667u;
    light_job.settings.seed[1] ^= 0xbb67ae85u;
    return light_job;
}

/* The one of PT_PILOT_RATES with the least product of variance and time. */
static uint32_t best_rate(const pilot *p, const pt_pilot_light_path *paths, uint32_t count) {
    double moments[PT_PILOT_RATES] = {0}, rays = 0, least = INFINITY;
    for (const pt_pilot_light_path *path = paths; path < paths + count; path++) {
        rays += path->rays;
        for (size_t rate = 0; rate < PT_PILOT_RATES; rate++)
            moments[rate] += path->moments[rate];
    }
    rays /= count;
    uint32_t best = least_rate(&p->job);
    for (uint32_t rate = best; rate < PT_PILOT_RATES; rate++) {
        /* Over many samples, stratification removes about half as much again. */
        double variance = 0.5 * p->variance + moments[rate] / count;
        /* Light tracing also slows the camera paths a little, and must win clearly. */
        double time = (rate ? 1.2 : 1) * p->rays + LIGHT_RAY_COST * PT_PILOT_RATE(rate) * rays;
        if (variance * time < least) {
            least = variance * time;
            best = rate;
        }
    }
    return best;
}

static bool plan_light_tracing(pilot *p, pt_error *err) {
    pt_job *job = &p->job;
    uint32_t side = 3 * p->side, count = side * side;
    job->scene.distant_probability = p->plan->distant_probability;
    job->scene.features |= PT_FEATURE_LIGHT_TRACING;
    job->light_tracing = (pt_light_tracing){
        .path_count = job->film.slots, .grid_side = side, .pixel_area = pixel_area(&job->settings)};
    pt_emission_targets_fit(&job->scene, p->paths, (size_t)p->side * p->side * SAMPLES,
                            job->light_tracing.targets);
    pt_query_light_paths_params params = {.job = pt_job_of_light_paths(job),
                                          .tiles = p->plan->tiles};
    params.job.slice = (pt_slice){.pixel_count = count, .sample_count = 1};
    pt_pilot_light_path *paths = pt_arena_alloc(&p->arena, count, sizeof *paths, err);
    pt_launch launch = {
        PT_UTILITY(query_light_paths, &params),
        .items = count,
        .item_cost = 16,
        .diverges = true,
        .stream_index = job->stream_index,
        .output = {.host = paths, .bytes = count * sizeof *paths, .params_field = &params.found}};
    if (!paths || !pt_device_launch(p->device, &launch, err))
        return false;
    uint32_t rate = best_rate(p, paths, count);
    pt_light_tracing *tracing = &p->plan->light_tracing;
    *tracing = job->light_tracing;
    pt_emission_targets_reweigh(tracing->targets, paths, count, rate);
    double wanted = fmin((double)PT_PILOT_RATE(rate) * job->film.slots, 1 << 30);
    tracing->grid_side = (uint32_t)ceil(sqrt(wanted));
    tracing->path_count = tracing->grid_side * tracing->grid_side;
    return true;
}

static bool make_plan(pilot *p, pt_error *err) {
    /* The camera paths are about an eighth of a sample for each pixel, within these limits. */
    double tile_side = sqrt(p->job.film.slots / (8.0 * SAMPLES)) / PT_PILOT_TILES;
    p->side = PT_PILOT_TILES * (uint32_t)PT_CLAMP(tile_side, 2, 5);
    /* The longest path decides how long so few take, and later bounces change little. */
    p->job.settings.max_bounces = PT_MIN(p->job.settings.max_bounces, 8);
    p->paths =
        pt_arena_alloc(&p->arena, (size_t)p->side * p->side * SAMPLES, sizeof *p->paths, err);
    pt_query_paths_params params = {.job = p->job};
    if (!p->paths || !trace_camera_paths(p, &params, SAMPLES, p->paths, err))
        return false;
    measure_tiles(p);
    measure_rays(p);
    measure_variance(p);
    p->plan->is_made = !may_trace_light(&p->job) || plan_light_tracing(p, err);
    return p->plan->is_made;
}

/* How many camera paths a light grid learns from. */
static uint32_t learning_paths(const pt_device *device) {
    return PT_MIN(device->backend->sample_slots / 8, 1u << 17);
}

static bool make_light_grid(pilot *p, pt_error *err) {
    pt_sampling_plan *plan = p->plan;
    const pt_kernel_scene *scene = &p->job.scene;
    /* A shadow ray pays if its second moment exceeds the variance that a ray costs elsewhere. The
     * tenth allows for how rough both estimates are. */
    pt_light_grid_fit_params fit = {.first_cluster = !(scene->distant_probability > 0),
                                    .end_cluster = scene->cluster_count + 1,
                                    .distant_probability = scene->distant_probability,
                                    .worthy_moment =
                                        pt_max(0.1f * plan->variance_for_a_ray, 1e-6f)};
    pt_light_cell even = {0};
    for (uint32_t k = fit.first_cluster; k < PT_LIGHT_CLUSTERS; k++)
        even.cumulative[k] = (uint32_t)PT_LIGHT_CELL_ONE *
                             (PT_MIN(k + 1, fit.end_cluster) - fit.first_cluster) /
                             (fit.end_cluster - fit.first_cluster);
    pt_allocations scratch = {.device = p->device, .is_outside_budget = true};
    pt_query_paths_params params = {.job = p->job, .tiles = plan->tiles};
    params.job.scene.features |= PT_FEATURE_LIGHT_GRID;
    params.job.light_grid = (pt_light_grid){.cells = pt_upload(&scratch, &even, sizeof even, err),
                                            .nearest = plan->hit_distance,
                                            .is_learning = true};
    fit.sums = params.sums = (pt_light_cell_sums *)pt_upload(
        &scratch, NULL, PT_LIGHT_GRID_CELLS * sizeof *params.sums, err);
    plan->memory = (pt_allocations){.device = p->device, .is_outside_budget = true};
    fit.cells = (pt_light_cell *)pt_upload(&plan->memory, NULL,
                                           PT_LIGHT_GRID_CELLS * sizeof *fit.cells, err);
    /* A pixel that the grid of pixels met twice would repeat its samples. */
    uint32_t count = learning_paths(p->device);
    p->side = PT_MIN((uint32_t)sqrt((double)count / GROUP),
                     PT_MIN(p->job.settings.width, p->job.settings.height));
    pt_launch launch = {PT_UTILITY(light_grid_fit, &fit), .items = PT_LIGHT_GRID_CELLS,
                        .stream_index = p->job.stream_index};
    bool done = !scratch.failed && !plan->memory.failed &&
                trace_camera_paths(p, &params, count / (p->side * p->side), NULL, err) &&
                pt_device_launch(p->device, &launch, err);
    pt_allocations_free(&scratch);
    if (done)
        plan->light_grid =
            (pt_light_grid){.cells = fit.cells, .nearest = params.job.light_grid.nearest};
    else
        pt_plan_free(plan);
    return done;
}

/* Runs one of the two steps above, on a job for the whole picture that leaves the film alone. */
static bool run(bool (*step)(pilot *, pt_error *), pt_device *device, pt_sampling_plan *plan,
                const pt_job *job, pt_error *err) {
    uint32_t width = job->settings.width, height = job->settings.height;
    pilot p = {.device = device, .plan = plan, .job = *job};
    p.job.film =
        (pt_kernel_film){.slots = width * height, .layers = job->film.layers & PT_PATH_LAYERS};
    p.job.area = (pt_film_area){.width = width, .height = height, .picture_width = width};
    p.job.retired_at = NULL;
    p.job.pass_film.layers = 0;
    pt_seed_expand(0x70696c6f74, p.job.settings.seed);
    bool done = step(&p, err);
    pt_arena_free(&p.arena);
    return done;
}

/* The least power of two of samples for each pixel that makes this many in all. */
static uint32_t samples_for(const pt_job *job, double total) {
    double pixels = (double)job->settings.width * job->settings.height;
    return (uint32_t)exp2(ceil(log2(fmax(total / pixels, 1))));
}

/* The first sample index that a plan is worth making for. The pilot takes a few milliseconds, as
 * long as a whole small picture may, but every sample before the plan may bring fireflies. */
static uint32_t earliest_start(const pt_device *device, const pt_job *job) {
    uint32_t brief = samples_for(job, device->backend->info.brief_samples);
    return brief <= 32 ? 0 : brief;
}

/* Whether sample index `first` is at or after `start`. If not, lowers *count to end there. */
static bool has_reached(uint32_t first, uint32_t start, uint32_t *count) {
    if (first < start)
        *count = PT_MIN(*count, start - first);
    return first >= start;
}

/* The light grid is put off until the picture has taken far longer than learning it will. */
static uint32_t grid_start(const pt_device *device, const pt_job *job) {
    return samples_for(job, 96.0 * learning_paths(device));
}

/* The first sample index that follows the plan. */
static uint32_t plan_start(const pt_device *device, const pt_job *job) {
    if (!has_lights(&job->scene) || !job->settings.max_bounces)
        return UINT32_MAX;
    bool is_urgent = has_both_kinds_of_light(&job->scene) ||
                     (may_trace_light(job) && may_have_small_lights(&job->scene));
    return least_rate(job) ? 0 : is_urgent ? earliest_start(device, job) : grid_start(device, job);
}

bool pt_needs_sampling_plan(const pt_device *device, const pt_kernel_scene *scene,
                            const pt_kernel_settings *settings, uint32_t end_sample) {
    /* A camera in the air gets its plan no later than one in a solid. */
    return plan_start(device, &(pt_job){.scene = *scene, .settings = *settings}) < end_sample;
}

bool pt_plan_apply(pt_device *device, pt_sampling_plan *plan, pt_job *job, uint32_t first,
                   uint32_t *count, pt_error *err) {
    if (!has_reached(first, plan_start(device, job), count))
        return true;
    assert(!job->batch.pictures);
    if (!plan->is_made && !run(make_plan, device, plan, job, err))
        return false;
    job->scene.distant_probability = plan->distant_probability;
    job->light_tracing = plan->light_tracing;
    job->scene.features |= job->light_tracing.path_count ? PT_FEATURE_LIGHT_TRACING : 0;
    if (plan->blocked_share < LEAST_BLOCKED_SHARE)
        return true;
    if (!has_reached(first, grid_start(device, job), count))
        return true;
    if (!plan->light_grid.cells && !run(make_light_grid, device, plan, job, err))
        return false;
    job->light_grid = plan->light_grid;
    job->scene.features |= PT_FEATURE_LIGHT_GRID;
    return true;
}

void pt_plan_free(pt_sampling_plan *plan) {
    pt_allocations_free(&plan->memory);
    *plan = (pt_sampling_plan){0};
}
