/* Parses --frames and --fps, and fills in the number in a file's name. */
#include "frames.h"

#include "base/map.h"
#include "output.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FRAMES = 1000000, MAX_FRAME_NUMBER = 1000000000 };

typedef struct {
    int64_t first, last, step;
} range;

/* Moves past `word` and the blanks before it, if that is what comes next. */
static bool accept_word(const char **cursor, const char *word) {
    const char *at = *cursor + strspn(*cursor, " \t");
    if (strncmp(at, word, strlen(word)) != 0)
        return false;
    *cursor = at + strlen(word);
    return true;
}

static bool read_number(const char **cursor, int64_t *number) {
    const char *at = *cursor + strspn(*cursor, " \t");
    if (!isdigit((unsigned char)at[at[0] == '-']))
        return false;
    char *end = NULL;
    *number = strtoll(at, &end, 10);
    *cursor = end;
    return *number >= -MAX_FRAME_NUMBER && *number <= MAX_FRAME_NUMBER;
}

static bool read_range(const char **cursor, range *r) {
    *r = (range){0};
    if (!read_number(cursor, &r->first))
        return false;
    r->last = r->first;
    r->step = 1;
    if (!accept_word(cursor, "-") && !accept_word(cursor, ".."))
        return true;
    if (!read_number(cursor, &r->last))
        return false;
    if ((accept_word(cursor, ":") || accept_word(cursor, "x")) && !read_number(cursor, &r->step))
        return false;
    if (r->last < r->first)
        r->step = -llabs(r->step);
    return r->step > 0 || (r->step < 0 && r->last <= r->first);
}

/* `listed` counts repeated frames too, so that a list of many equal ranges cannot take long. */
static bool add_range(const range *r, int64_t *listed, pt_map *seen, pt_buffer *frames,
                      pt_error *err) {
    int64_t count = (r->last - r->first) / r->step + 1;
    *listed += count;
    if (*listed > MAX_FRAMES)
        return pt_fail(err, PT_E_INVALID_PARAMS, "frames: one command takes at most %d",
                       MAX_FRAMES);
    for (int64_t i = 0; i < count; i++) {
        int32_t frame = (int32_t)(r->first + i * r->step);
        char key[16];
        snprintf(key, sizeof key, "%" PRId32, frame);
        if (pt_map_get(seen, key) == PT_MAP_MISSING)
            pt_buffer_append(frames, &frame, sizeof frame);
        if (!pt_map_put(seen, key, 0, err))
            return false;
    }
    return pt_buffer_check(frames, err);
}

bool ctl_frames_parse(const char *text, pt_buffer *frames, pt_error *err) {
    pt_map seen = {0};
    int64_t listed = 0;
    bool good = true;
    for (const char *at = text; good; at++) {
        const char *start = at;
        range r;
        bool is_range = read_range(&at, &r);
        at += strspn(at, " \t");
        good = is_range && (!*at || *at == ',')
                   ? add_range(&r, &listed, &seen, frames, err)
                   : pt_fail(err, PT_E_INVALID_PARAMS,
                             "frames: \"%.*s\" is not N, FIRST-LAST or FIRST-LAST:STEP, with whole "
                             "numbers up to %d and a step that leads to the last",
                             (int)fmin((double)strcspn(start, ","), 100), start, MAX_FRAME_NUMBER);
        if (!*at)
            break;
    }
    pt_map_free(&seen);
    return good;
}

bool ctl_rate_parse(const char *text, double *rate, pt_error *err) {
    char *end = NULL;
    *rate = strtod(text, &end);
    if (*end == '/')
        *rate /= strtod(end + 1, &end);
    return (!*end && isfinite(*rate) && *rate > 0) ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "fps: \"%.100s\" is not a positive number, or a fraction such as 24000/1001",
                   text);
}

typedef struct {
    const char *start, *end; /* NULL if the name has no placeholder. */
    int digits;
} placeholder;

/* Only the file's name is searched, so that a folder's name may contain # or %. */
static placeholder find_placeholder(const char *pattern) {
    placeholder last = {0};
    const char *slash = strrchr(pattern, '/');
    for (const char *at = slash ? slash : pattern; (at = strpbrk(at, "#%"));) {
        size_t hashes = strspn(at, "#"), digits = strspn(at + 1, "0123456789");
        if (hashes)
            last = (placeholder){.start = at, .end = at + hashes, .digits = (int)hashes};
        else if (digits <= 3 && at[1 + digits] == 'd')
            last = (placeholder){
                .start = at, .end = at + digits + 2, .digits = (int)strtol(at + 1, NULL, 10)};
        at += hashes ? hashes : 1;
    }
    return last;
}

bool ctl_pattern_check(const char *const *patterns, size_t count, pt_error *err) {
    for (; count > 1 && *patterns; patterns++)
        if (!ctl_output_is_stdout(*patterns) && !find_placeholder(*patterns).start)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "%.500s: for %zu frames, the file's name needs #### or %%04d", *patterns,
                           count);
    return true;
}

bool ctl_pattern_fill(const char *pattern, const int32_t *number, char path[PATH_MAX],
                      pt_error *err) {
    placeholder p = number ? find_placeholder(pattern) : (placeholder){0};
    int length = p.start ? snprintf(path, PATH_MAX, "%.*s%0*" PRId32 "%s", (int)(p.start - pattern),
                                    pattern, p.digits, *number, p.end)
                         : snprintf(path, PATH_MAX, "%s", pattern);
    return length < PATH_MAX ||
           pt_fail(err, PT_E_INVALID_PARAMS, "%.200s: the path is too long", pattern);
}
