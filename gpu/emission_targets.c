/* Clusters the pilot's glossy points by weighted k-means. */
#include "gpu/emission_targets.h"

enum { CLUSTERS = PT_EMISSION_TARGETS - 1, ROUNDS = 4, MOST_POINTS = 1024 };

/* The share of light paths that are not aimed, for what the pilot has missed. */
static const float UNAIMED = 0.3f;

static float distance_sq(pt_vec3 a, pt_vec3 b) {
    return pt_dot(pt_sub(a, b), pt_sub(a, b));
}

static size_t nearest(const pt_emission_target *clusters, size_t count, pt_vec3 point) {
    size_t best = 0;
    for (size_t k = 1; k < count; k++)
        if (distance_sq(clusters[k].center, point) < distance_sq(clusters[best].center, point))
            best = k;
    return best;
}

/* Each centre starts at the point that is glossiest and farthest from the earlier centres. */
static void seed_centers(pt_emission_target *clusters, const pt_pilot_path *paths, size_t count) {
    for (size_t k = 0; k < CLUSTERS; k++) {
        float best = -1;
        for (const pt_pilot_path *path = paths; path < paths + count; path++) {
            pt_vec3 center = clusters[nearest(clusters, k, path->caster)].center;
            float score =
                pt_square(path->gloss) * (k ? sqrtf(distance_sq(center, path->caster)) : 1);
            if (score > best) {
                best = score;
                clusters[k].center = path->caster;
            }
        }
    }
}

/* Moves each centre to the mean of its points, and sets its probability to their weight. */
static void move_centers(pt_emission_target *clusters, const pt_pilot_path *paths, size_t count) {
    pt_vec3 offsets[CLUSTERS] = {0};
    float weights[CLUSTERS] = {0};
    for (const pt_pilot_path *path = paths; path < paths + count; path++) {
        size_t k = nearest(clusters, CLUSTERS, path->caster);
        offsets[k] = pt_along(offsets[k], pt_sub(path->caster, clusters[k].center), path->gloss);
        weights[k] += path->gloss;
    }
    for (size_t k = 0; k < CLUSTERS; k++) {
        if (weights[k] > 0)
            clusters[k].center = pt_along(clusters[k].center, offsets[k], 1 / weights[k]);
        clusters[k].probability = weights[k];
    }
}

/* A sphere reaches a little beyond its farthest point, but outliers may not widen it to more than
 * twice the points' spread. */
static void set_radii(pt_emission_target *clusters, const pt_pilot_path *paths, size_t count) {
    float farthest_sq[CLUSTERS] = {0}, spread_sq[CLUSTERS] = {0};
    for (const pt_pilot_path *path = paths; path < paths + count; path++) {
        size_t k = nearest(clusters, CLUSTERS, path->caster);
        if (!(clusters[k].probability > 0))
            continue;
        float apart_sq = distance_sq(clusters[k].center, path->caster);
        farthest_sq[k] = pt_max(farthest_sq[k], apart_sq);
        spread_sq[k] += apart_sq * path->gloss / clusters[k].probability;
    }
    for (size_t k = 0; k < CLUSTERS; k++)
        clusters[k].radius = pt_min(1.3f * sqrtf(farthest_sq[k]), 2 * sqrtf(spread_sq[k]));
}

void pt_emission_targets_fit(const pt_kernel_scene *scene, const pt_pilot_path *paths, size_t count,
                             pt_emission_target targets[PT_EMISSION_TARGETS]) {
    for (size_t k = 0; k < PT_EMISSION_TARGETS; k++)
        targets[k] = (pt_emission_target){.center = scene->center, .radius = scene->radius};
    /* An even choice of the paths is enough, and bounds the time. */
    pt_pilot_path chosen[MOST_POINTS];
    size_t glossy = 0, kept = 0;
    for (size_t i = 0; i < count; i++)
        glossy += paths[i].gloss > 0;
    for (size_t i = 0, seen = 0, step = glossy / MOST_POINTS + 1; i < count; i++)
        if (paths[i].gloss > 0 && seen++ % step == 0)
            chosen[kept++] = paths[i];
    paths = chosen;
    count = kept;
    pt_emission_target *clusters = targets + 1;
    seed_centers(clusters, paths, count);
    for (int round = 0; round < ROUNDS; round++)
        move_centers(clusters, paths, count);
    set_radii(clusters, paths, count);
    float total = 0;
    for (size_t k = 0; k < CLUSTERS; k++) {
        /* A cluster of one point says nothing of its object's size. */
        bool has_size = clusters[k].radius > 1e-6f * scene->radius;
        clusters[k].radius = has_size ? pt_min(clusters[k].radius, scene->radius) : scene->radius;
        clusters[k].probability = has_size ? sqrtf(clusters[k].probability) : 0;
        total += clusters[k].probability;
    }
    targets->probability = total > 0 ? UNAIMED : 1;
    for (size_t k = 0; total > 0 && k < CLUSTERS; k++)
        clusters[k].probability *= (1 - UNAIMED) / total;
}

void pt_emission_targets_reweigh(pt_emission_target targets[PT_EMISSION_TARGETS],
                                 const pt_pilot_light_path *paths, size_t count, uint32_t rate) {
    const double kept = 0.3; /* Of the old probabilities, since a few splats decide the new. */
    double best[PT_EMISSION_TARGETS] = {0}, total = 0;
    for (size_t i = 0; i < count; i++)
        best[paths[i].target] += paths[i].moments[rate];
    for (size_t k = 0; k < PT_EMISSION_TARGETS; k++) {
        best[k] = sqrt(best[k] * targets[k].probability);
        total += best[k];
    }
    for (size_t k = 0; isnormal(total) && k < PT_EMISSION_TARGETS; k++)
        targets[k].probability =
            (float)(kept * targets[k].probability + (1 - kept) * best[k] / total);
}
