#include "gpu/film_cryptomatte.h"

#include "base/memory.h"

enum {
    /* No more than adaptive sampling gives every pixel, since a pixel of the margin may lie outside
     * the film. */
    SURVEY_SAMPLES = 16,
    MOST_SAMPLES = 1024,
    FEWEST_ROWS = 8, /* Each strip also traces the rows above and below it. */
    PIXEL_WORDS = 2 * PT_CRYPTOMATTE_RANKS,
};

/* The stages of a strip. */
enum { SURVEY, EDGES };

static uint32_t step_rays(const pt_resolve_job *job) {
    return job->film->device->backend->step_items / 2;
}

static uint32_t strip_rows(const pt_resolve_job *job) {
    const pt_rectangle *region = &job->how->region;
    uint32_t fitting = step_rays(job) / SURVEY_SAMPLES / region->width;
    return PT_MIN(PT_MAX(fitting, FEWEST_ROWS), region->height);
}

static size_t strip_pixels(const pt_resolve_job *job) {
    return (size_t)strip_rows(job) * job->how->region.width;
}

static uint32_t edge_samples(const pt_resolve_job *job) {
    return PT_MIN(job->how->samples, MOST_SAMPLES);
}

static uint32_t edges_in_a_step(const pt_resolve_job *job) {
    return (uint32_t)PT_CLAMP(step_rays(job) / edge_samples(job), 1, strip_pixels(job));
}

/* The working memory has the two passes, the list of edges, and then the submeshes. */
static size_t working_bytes(const pt_resolve_job *job) {
    size_t surveyed = (size_t)(strip_rows(job) + 2) * (job->how->region.width + 2) * SURVEY_SAMPLES;
    size_t submeshes = PT_MAX(surveyed, (size_t)edges_in_a_step(job) * edge_samples(job));
    return sizeof(uint32_t) * (strip_pixels(job) * (2 * PIXEL_WORDS + 1) + submeshes);
}

static pt_cryptomatte_strip current_strip(const pt_resolve_job *job,
                                          const pt_resolve_progress *progress, uint32_t samples) {
    uint32_t *words = progress->memory;
    size_t pixels = strip_pixels(job);
    pt_rectangle rows = job->how->region;
    rows.top += progress->next;
    rows.height = PT_MIN(strip_rows(job), rows.height - progress->next);
    pt_cryptomatte_strip strip = {
        .job = pt_film_job(job->film, job->scene, job->settings),
        .strip = rows,
        .margin = pt_rectangle_with_border(rows, job->settings->width, job->settings->height),
        .ranks = {words, words + pixels * PIXEL_WORDS},
        .edges = words + pixels * 2 * PIXEL_WORDS,
        .submeshes = words + pixels * (2 * PIXEL_WORDS + 1)};
    strip.job.slice = (pt_slice){.first_sample = job->how->first_sample, .sample_count = samples};
    return strip;
}

static bool launch(const pt_resolve_job *job, pt_launch launch, pt_error *err) {
    launch.stream_index = job->film->shape.stream_index;
    return pt_device_launch(job->film->device, &launch, err);
}

static bool survey(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    uint32_t samples = PT_MIN(job->how->samples, SURVEY_SAMPLES);
    pt_cryptomatte_survey_params params = {.strip = current_strip(job, progress, samples)};
    pt_cryptomatte_trace_params all = params.strip;
    all.edges = NULL;
    pt_launch trace = {PT_UTILITY(cryptomatte_trace, &all),
                       .items = all.margin.width * all.margin.height * samples};
    pt_launch compare = {PT_UTILITY(cryptomatte_survey, &params),
                         .items = all.strip.width * all.strip.height,
                         .output = {.host = &progress->edges_left,
                                    .bytes = sizeof progress->edges_left,
                                    .params_field = &params.edge_count}};
    progress->stage = EDGES;
    return launch(job, trace, err) && launch(job, compare, err);
}

/* Ranks the last of the edges that are left. */
static bool rank_edges(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    uint32_t samples = edge_samples(job),
             count = PT_MIN(edges_in_a_step(job), progress->edges_left);
    pt_cryptomatte_strip params = current_strip(job, progress, samples);
    progress->edges_left -= count;
    params.edges += progress->edges_left;
    pt_launch trace = {PT_UTILITY(cryptomatte_trace, &params), .items = count * samples};
    pt_launch rank = {PT_UTILITY(cryptomatte_rank, &params), .items = count, .item_cost = samples};
    return launch(job, trace, err) && launch(job, rank, err);
}

static bool deliver_strip(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    pt_cryptomatte_strip strip = current_strip(job, progress, 0);
    size_t row_bytes = sizeof(uint32_t) * PIXEL_WORDS * strip.strip.width;
    bool is_object = job->how->pass == PT_PASS_CRYPTOMATTE_OBJECT;
    char *outputs[] = {is_object ? job->output : job->other_cryptomatte,
                       is_object ? job->other_cryptomatte : job->output};
    for (size_t kind = 0; kind < PT_COUNT(outputs); kind++)
        if (outputs[kind] &&
            !pt_device_copy(job->film->device, outputs[kind] + progress->next * row_bytes,
                            strip.ranks[kind], strip.strip.height * row_bytes, err))
            return false;
    progress->stage = SURVEY;
    progress->next += strip.strip.height;
    progress->is_done = progress->next == job->how->region.height;
    return true;
}

bool pt_cryptomatte_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err) {
    if (!pt_resolve_progress_allocate(progress, job->film->device, working_bytes(job), err))
        return false;
    if (progress->stage == SURVEY)
        return survey(job, progress, err);
    return progress->edges_left ? rank_edges(job, progress, err)
                                : deliver_strip(job, progress, err);
}
