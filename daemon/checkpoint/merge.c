/* Merging the parts of one picture. Each part covers an extent: a region of pixels, times a range
 * of samples. The extents must not overlap, and must fill the extent around them all. */
#include "daemon/checkpoint/checkpoint.h"

#include "daemon/store/checkpoint_directory.h"
#include "gpu/kernel/film/film.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ACROSS, DOWN, SAMPLES, AXES };

typedef struct {
    uint64_t begin[AXES], end[AXES];
} extent;

/* An adaptive part stops when its pixels have converged, and so covers all later samples too. Its
 * range of samples therefore counts as one unit. */
static extent extent_of(const pt_checkpoint *part) {
    const pt_settings *s = &part->settings;
    pt_rectangle r = pt_settings_region(s);
    return (extent){.begin = {r.left, r.top, s->first_sample},
                    .end = {r.left + r.width, r.top + r.height,
                            s->noise > 0 ? 1 : (uint64_t)s->first_sample + part->spp}};
}

static bool overlap(const extent *a, const extent *b) {
    for (int axis = 0; axis < AXES; axis++)
        if (a->begin[axis] >= b->end[axis] || b->begin[axis] >= a->end[axis])
            return false;
    return true;
}

static uint64_t volume(const extent *b) {
    return (b->end[ACROSS] - b->begin[ACROSS]) * (b->end[DOWN] - b->begin[DOWN]) *
           (b->end[SAMPLES] - b->begin[SAMPLES]);
}

/* cJSON_Compare would take numbers that differ in the last digit as equal. Either may be NULL. */
static bool same_json(const cJSON *a, const cJSON *b) {
    if (!a || !b)
        return a == b;
    if (cJSON_IsNumber(a))
        return cJSON_IsNumber(b) && a->valuedouble == b->valuedouble;
    if (!a->child || !b->child)
        return cJSON_Compare(a, b, true);
    if (cJSON_IsObject(a) != cJSON_IsObject(b) || cJSON_GetArraySize(a) != cJSON_GetArraySize(b))
        return false;
    for (const cJSON *p = a->child, *q = b->child; p; p = p->next, q = q->next)
        if (!same_json(p, cJSON_IsObject(a) ? pt_json_get(b, p->string) : q))
            return false;
    return true;
}

static bool same_key(const pt_checkpoint *a, const pt_checkpoint *b, const char *key) {
    return same_json(pt_json_get(a->header, key), pt_json_get(b->header, key));
}

/* A part that photond 0.1.0 began has no clipping planes. It still fits a later part of the same
 * request, whose planes came from a file: they seldom cut anything, and the merge is not `exact`.
 */
static bool same_camera(const pt_checkpoint *a, const pt_checkpoint *b) {
    unsigned given = a->provenance.camera_keys.given | b->provenance.camera_keys.given;
    if (!(given & PT_CAMERA_UNBOUNDED) || (given & (PT_CAMERA_NEAR | PT_CAMERA_FAR)))
        return same_key(a, b, "camera");
    const cJSON *other = pt_json_get(b->header, "camera"), *member = NULL;
    cJSON_ArrayForEach (member, pt_json_get(a->header, "camera"))
        if (strcmp(member->string, "near") != 0 && strcmp(member->string, "far") != 0 &&
            !(pt_json_get(other, member->string) &&
              same_json(member, pt_json_get(other, member->string))))
            return false;
    return true;
}

/* The name of something that differs between the two parts and forbids a merge, or NULL. */
static const char *find_difference(const pt_checkpoint *first, const pt_checkpoint *part) {
    if (!same_key(first, part, "hash") || !same_key(first, part, "catches_shadows"))
        return "scene";
    /* Two cameras may agree at `time`, yet differ during the shutter if only one is animated. */
    if (!same_camera(first, part) ||
        (first->settings.shutter > 0 && !same_key(first, part, "camera_keys")))
        return "camera";
    /* The settings are applied one by one, so that the error can name the first that matters. */
    pt_settings settings = first->settings;
    const cJSON *setting = NULL;
    cJSON_ArrayForEach (setting, pt_json_get(part->header, "settings")) {
        if (strcmp(setting->string, "region") == 0 || strcmp(setting->string, "first_sample") == 0)
            continue;
        cJSON alone = *setting;
        alone.next = NULL;
        pt_settings_merge(&settings, &(cJSON){.type = cJSON_Object, .child = &alone});
        if (!pt_settings_same_samples(&first->settings, &settings))
            return setting->string;
    }
    settings = part->settings;
    settings.region = first->settings.region;
    settings.first_sample = first->settings.first_sample;
    return pt_settings_same_samples(&first->settings, &settings) ? NULL : "settings";
}

static bool read_part(pt_checkpoint *part, const char *path, uint64_t max_pixels, bool unpack,
                      pt_error *err) {
    pt_buffer file = {0};
    bool done = pt_read_stored_file(path, SIZE_MAX, &file, err);
    done = done && pt_checkpoint_open(part, &file, max_pixels, err);
    if (done && unpack)
        done = pt_checkpoint_unpack(part, &file, err);
    pt_buffer_free(&file);
    return done;
}

/* Checks that the part fits those before it, and adds its counts to `whole`. */
static bool admit_part(pt_checkpoint *whole, const pt_checkpoint *part, extent *extents,
                       size_t number, pt_error *err) {
    const char *difference = find_difference(whole, part);
    if (difference)
        return pt_fail(err, PT_E_CONFLICT, "its %s is not that of films[0]", difference);
    extents[number] = extent_of(part);
    for (size_t i = 0; i < number; i++)
        if (overlap(&extents[i], &extents[number]))
            return pt_fail(
                err, PT_E_CONFLICT,
                "it overlaps films[%zu]: they have some samples of some pixels in common", i);
    whole->provenance.mixed |= part->provenance.mixed || strcmp(part->provenance.fingerprint,
                                                                whole->provenance.fingerprint) != 0;
    whole->spp = PT_MAX(whole->spp, part->spp);
    whole->settings.spp = PT_MAX(whole->settings.spp, part->settings.spp);
    whole->rays += part->rays;
    whole->seconds += part->seconds;
    return true;
}

/* Gives `whole` the extent around all parts. Fails unless the parts fill that extent. */
static bool enclose_parts(pt_checkpoint *whole, const extent *extents, size_t count,
                          pt_error *err) {
    extent all = extents[0];
    uint64_t filled = 0;
    for (const extent *b = extents; b < extents + count; b++) {
        filled += volume(b);
        for (int axis = 0; axis < AXES; axis++) {
            all.begin[axis] = PT_MIN(all.begin[axis], b->begin[axis]);
            all.end[axis] = PT_MAX(all.end[axis], b->end[axis]);
        }
    }
    pt_settings *s = &whole->settings;
    s->region = (pt_rectangle){.left = (uint32_t)all.begin[ACROSS],
                               .top = (uint32_t)all.begin[DOWN],
                               .width = (uint32_t)(all.end[ACROSS] - all.begin[ACROSS]),
                               .height = (uint32_t)(all.end[DOWN] - all.begin[DOWN])};
    uint64_t samples = all.end[SAMPLES] - all.begin[SAMPLES];
    if (filled != volume(&all))
        return pt_fail(err, PT_E_CONFLICT,
                       "films: a part is missing; they hold %.4g%% of the region [%u, %u, %u, %u] "
                       "with %" PRIu64 " samples from %" PRIu64,
                       100.0 * (double)filled / (double)volume(&all), s->region.left, s->region.top,
                       s->region.width, s->region.height, s->noise > 0 ? whole->spp : samples,
                       all.begin[SAMPLES]);
    if (samples > 1u << 31)
        return pt_fail(err, PT_E_LIMIT, "films: together they have more samples than spp allows");
    if (s->region.width == pt_settings_whole(s).width &&
        s->region.height == pt_settings_whole(s).height)
        s->region = (pt_rectangle){0};
    s->first_sample = (uint32_t)all.begin[SAMPLES];
    if (!(s->noise > 0))
        whole->spp = s->spp = (uint32_t)samples;
    return true;
}

static bool contains(const pt_rectangle *r, uint32_t x, uint32_t y) {
    return x - r->left < r->width && y - r->top < r->height;
}

static void add_slot(const pt_film_copy *to, uint32_t slot, const pt_film_copy *from,
                     uint32_t own) {
    for (size_t layer = 0; layer < pt_film_layer_count(&to->sums); layer++)
        for (size_t channel = 0; channel < 3; channel++) {
            size_t target = 3 * (layer * to->sums.slots + slot) + channel,
                   source = 3 * (layer * from->sums.slots + own) + channel;
            /* Adaptive parts overlap only in the border around the whole region, where they hold
             * the same samples. So their sums are copied, not added. */
            to->sums.low[target] =
                (to->history ? 0 : to->sums.low[target]) + from->sums.low[source];
            to->sums.high[target] =
                (to->history ? 0 : to->sums.high[target]) + from->sums.high[source];
            pt_film_carry(&to->sums, target);
        }
    for (size_t half = 0; to->history && from->history && half < 2; half++)
        to->history[half * to->sums.slots + slot] = from->history[half * from->sums.slots + own];
}

static bool add_part(pt_checkpoint *whole, const pt_checkpoint *part, pt_error *err) {
    const pt_film_copy *from = &part->film, *to = &whole->film;
    pt_rectangle own = pt_settings_region(&part->settings),
                 all = pt_settings_region(&whole->settings), area = from->shape.area,
                 whole_area = to->shape.area;
    if (from->sums.layers != to->sums.layers || from->sums.group_count != to->sums.group_count ||
        from->shape.adaptive != to->shape.adaptive)
        return pt_fail(err, PT_E_CONFLICT, "it changed while it was read");
    for (uint32_t slot = 0; slot < from->sums.slots; slot++) {
        uint32_t x = area.left + slot % area.width, y = area.top + slot / area.width;
        if (!contains(&whole_area, x, y) || (!contains(&own, x, y) && contains(&all, x, y)))
            continue;
        if (from->history && !from->history[from->sums.slots + slot] && part->spp < whole->spp)
            return pt_fail(err, PT_E_CONFLICT,
                           "it stopped at %u samples with noise left, and another has %u",
                           part->spp, whole->spp);
        add_slot(to, (y - whole_area.top) * whole_area.width + x - whole_area.left, from, slot);
    }
    return true;
}

/* Reads all headers first, and then the sums part by part, so that only one part at a time is in
 * memory beside the whole. */
static bool merge(pt_checkpoint *whole, const char *const *paths, extent *extents, size_t count,
                  uint64_t max_pixels, pt_error *err) {
    if (!read_part(whole, paths[0], max_pixels, false, err))
        return pt_fail_in(err, "films[0]");
    extents[0] = extent_of(whole);
    for (size_t i = 1; i < count; i++) {
        pt_checkpoint part = {0};
        bool good = read_part(&part, paths[i], max_pixels, false, err) &&
                    admit_part(whole, &part, extents, i, err);
        pt_checkpoint_free(&part);
        if (!good)
            return pt_fail_in(err, "films[%zu]", i);
    }
    if (!enclose_parts(whole, extents, count, err))
        return false;
    pt_film_shape shape = pt_checkpoint_shape(whole);
    if (!pt_film_copy_create(&whole->film, &shape, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        pt_checkpoint part = {0};
        bool good =
            read_part(&part, paths[i], max_pixels, true, err) && add_part(whole, &part, err);
        if (!i) {
            whole->document = part.document;
            part.document = (pt_buffer){0};
        }
        pt_checkpoint_free(&part);
        if (!good)
            return pt_fail_in(err, "films[%zu]", i);
    }
    return true;
}

bool pt_checkpoint_merge(pt_checkpoint *whole, const char *const *paths, size_t count,
                         uint64_t max_pixels, pt_error *err) {
    if (count == 1)
        return read_part(whole, paths[0], max_pixels, true, err);
    extent *extents = pt_alloc(count, sizeof *extents, err);
    bool done = extents && merge(whole, paths, extents, count, max_pixels, err);
    free(extents);
    return done;
}
