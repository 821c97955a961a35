/* Colour tables in the .cube format, as Adobe specifies it and as Resolve writes it. */
#include "daemon/import/worker/image/image.h"

#include "base/text.h"
#include "daemon/import/worker/lines.h"
#include "daemon/import/worker/reader.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    pt_decoding *file;
    float low[3], high[3]; /* The domain of the table's inputs. */
    size_t filled, count;  /* Entries read so far, and entries stated. */
} table;

bool pt_looks_like_cube(const pt_decoding *d) {
    size_t at = pt_bom_length(d->data, d->size);
    for (bool in_comment = false; at < d->size; at++) {
        unsigned char letter = d->data[at];
        in_comment = letter == '#' || (in_comment && letter != '\n' && letter != '\r');
        if (!in_comment && !isspace(letter))
            break;
    }
    char word[8] = "";
    if (at < d->size)
        memcpy(word, d->data + at, PT_MIN(d->size - at, sizeof word - 1));
    return pt_starts_with(word, "TITLE") || pt_starts_with(word, "LUT_") ||
           pt_starts_with(word, "DOMAIN_");
}

static bool read_numbers(char *line, float *values, size_t count, pt_error *err) {
    bool valid = pt_take_floats(&line, values, count) == count && pt_line_is_over(line);
    for (size_t i = 0; valid && i < count; i++)
        valid = isfinite(values[i]);
    return valid || pt_bad_file(err, "expected %zu finite number%s", count, count > 1 ? "s" : "");
}

static bool read_size(table *t, char *line, bool is_3d, pt_error *err) {
    const float longest = is_3d ? 256 : 65536;
    float side = 0;
    if (t->count)
        return pt_bad_file(err,
                           "a second table, such as a 3D one after a shaper, is not supported");
    if (!read_numbers(line, &side, 1, err))
        return false;
    if (side < 2 || side > longest || side != floorf(side))
        return pt_bad_file(err, "the size must be a whole number from 2 to %g", longest);
    size_t width = (size_t)side, others = is_3d ? width : 1;
    t->count = width * others * others;
    return pt_decoding_allocate(t->file, width, others, others, err);
}

static bool read_range(table *t, char *line, pt_error *err) {
    float range[2];
    if (!read_numbers(line, range, 2, err))
        return false;
    for (int axis = 0; axis < 3; axis++) {
        t->low[axis] = range[0];
        t->high[axis] = range[1];
    }
    return true;
}

static bool read_keyword(table *t, char *line, pt_error *err) {
    const char *word = pt_take_word(&line);
    if (strcmp(word, "LUT_1D_SIZE") == 0 || strcmp(word, "LUT_3D_SIZE") == 0)
        return read_size(t, line, word[4] == '3', err);
    if (strcmp(word, "LUT_1D_INPUT_RANGE") == 0 || strcmp(word, "LUT_3D_INPUT_RANGE") == 0)
        return read_range(t, line, err);
    if (strcmp(word, "DOMAIN_MIN") == 0)
        return read_numbers(line, t->low, 3, err);
    if (strcmp(word, "DOMAIN_MAX") == 0)
        return read_numbers(line, t->high, 3, err);
    char shown[64];
    return pt_starts_with(word, "TITLE") || pt_bad_file(err, "the keyword %s is not supported",
                                                        pt_printable(word, shown, sizeof shown));
}

static bool read_entry(table *t, char *line, pt_error *err) {
    if (!t->count)
        return pt_bad_file(err, "LUT_1D_SIZE or LUT_3D_SIZE must come before the entries");
    if (t->filled == t->count)
        return pt_bad_file(err, "the table has only %zu entries", t->count);
    float *entry = (float *)t->file->texels + 4 * t->filled++;
    entry[3] = 1;
    return read_numbers(line, entry, 3, err);
}

static bool read_lines(table *t, const pt_asset *text, pt_error *err) {
    pt_lines lines = pt_lines_of(text, false);
    for (char *line; (line = pt_next_line(&lines));) {
        if (pt_line_is_over(line))
            continue;
        bool has_keyword = isupper((unsigned char)line[strspn(line, " \t")]);
        if (!(has_keyword ? read_keyword : read_entry)(t, line, err))
            return pt_fail_in(err, "line %zu", lines.number);
    }
    if (!t->count)
        return pt_bad_file(err, "it has no LUT_1D_SIZE or LUT_3D_SIZE");
    return t->filled == t->count || pt_bad_file(err, "line %zu: it ends after %zu of %zu entries",
                                                lines.number, t->filled, t->count);
}

static bool set_placement(const table *t, double placement[12], pt_error *err) {
    for (int axis = 0; axis < 3; axis++) {
        if (t->low[axis] >= t->high[axis])
            return pt_bad_file(err, "the domain from %g to %g is empty", t->low[axis],
                               t->high[axis]);
        placement[4 * axis] = (double)t->high[axis] - t->low[axis];
        placement[9 + axis] = t->low[axis];
    }
    return true;
}

bool pt_decode_cube(pt_decoding *d, pt_error *err) {
    /* The text is copied, because pt_next_line changes it in place. */
    pt_asset text = {.data = pt_alloc(d->size + 1, 1, err), .size = d->size};
    if (!text.data)
        return false;
    memcpy(text.data, d->data, d->size);
    table t = {.file = d, .high = {1, 1, 1}};
    bool decoded = read_lines(&t, &text, err);
    if (decoded)
        decoded = set_placement(&t, d->result.placement, err);
    free(text.data);
    return decoded;
}
