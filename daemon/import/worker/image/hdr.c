/* Radiance HDR. stb_image decodes the scanlines. The header is read here, since stb_image ignores
 * the exposure, and knows only one of the eight orientations. */
#include "daemon/import/worker/image/stb.h"

#include "base/text.h"
#include "daemon/import/worker/lines.h"
#include "daemon/import/worker/reader.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 256 };

typedef struct {
    pt_decoding *file;
    size_t at;
    bool has_format;
    double multipliers[3]; /* What the file's writer has multiplied each channel by. */
} header;

/* Copies the start of the next line. Returns false if no whole line is left. */
static bool take_line(header *h, char line[LONGEST_LINE]) {
    const unsigned char *start = h->file->data + h->at;
    const unsigned char *end = memchr(start, '\n', h->file->size - h->at);
    if (!end)
        return false;
    size_t length = PT_MIN((size_t)(end - start), LONGEST_LINE - 1);
    memcpy(line, start, length);
    line[length] = '\0';
    line[strcspn(line, "\r")] = '\0';
    h->at += (size_t)(end - start) + 1;
    return true;
}

/* EXPOSURE has one number and COLORCORR three. Each may appear many times, and all count. */
static void read_multipliers(header *h, char *text, size_t count) {
    float values[3];
    bool valid = pt_take_floats(&text, values, count) == count;
    for (size_t i = 0; valid && i < count; i++)
        valid = values[i] > 0 && isfinite(values[i]);
    if (!valid)
        pt_decoding_omit(h->file, PT_OMITS_EXPOSURE);
    for (size_t i = 0; valid && i < 3; i++)
        h->multipliers[i] *= values[i % count];
}

/* Photoshop writes zeros for primaries that it does not know. */
static void check_primaries(pt_decoding *d, char *text) {
    float values[8] = {0};
    double xy[8];
    pt_take_floats(&text, values, 8);
    for (int i = 0; i < 8; i++)
        xy[i] = values[i];
    if (xy[0] != 0 && !pt_are_rec709_primaries(xy))
        pt_decoding_omit(d, PT_OMITS_PRIMARIES);
}

static bool read_variable(header *h, char *line, pt_error *err) {
    char *value = strchr(line, '=');
    if (!value++)
        return true;
    if (pt_starts_with(line, "EXPOSURE="))
        read_multipliers(h, value, 1);
    if (pt_starts_with(line, "COLORCORR="))
        read_multipliers(h, value, 3);
    if (pt_starts_with(line, "PRIMARIES="))
        check_primaries(h->file, value);
    if (pt_starts_with(line, "GAMMA=") && strtod(value, NULL) != 1)
        pt_decoding_omit(h->file, PT_OMITS_PRIMARIES);
    if (!pt_starts_with(line, "FORMAT="))
        return true;
    h->has_format = true;
    return strstr(value, "32-bit_rle_rgbe") ||
           pt_bad_file(err, "only an HDR of RGBE pixels is supported; convert it with: ra_xyze -r");
}

/* Takes a direction and a count, such as "-Y 512". */
static bool take_axis(char **line, const char **axis, uint64_t *count) {
    *axis = pt_take_word(line);
    *count = strtoull(pt_take_word(line), NULL, 10);
    return strlen(*axis) == 2 && strchr("+-", (*axis)[0]) && strchr("XY", (*axis)[1]);
}

/* The first axis steps from one scanline to the next, and the second along a scanline. Y is up. */
static bool read_resolution(pt_decoding *d, char *line, pt_orientation *orientation,
                            pt_error *err) {
    const char *across = NULL, *along = NULL;
    uint64_t scanlines = 0, length = 0;
    if (!take_axis(&line, &across, &scanlines) || !take_axis(&line, &along, &length) ||
        across[1] == along[1])
        return pt_bad_file(err, "a damaged HDR: its size is not like \"-Y 512 +X 1024\"");
    bool transposed = across[1] == 'X';
    *orientation = (pt_orientation){.transposed = transposed,
                                    .right_to_left = (transposed ? across : along)[0] == '-',
                                    .bottom_to_top = (transposed ? along : across)[0] == '+'};
    return pt_decoding_set_size(d, length, scanlines, 1, err);
}

static void undo_exposure(pt_decoding *d, const double multipliers[3]) {
    if (multipliers[0] == 1 && multipliers[1] == 1 && multipliers[2] == 1)
        return;
    float *texel = d->texels;
    for (size_t left = (size_t)d->result.width * d->result.height; left--; texel += 4)
        for (int i = 0; i < 3; i++)
            texel[i] = pt_decoding_clamp(d, texel[i] / multipliers[i]);
}

bool pt_decode_hdr(pt_decoding *d, pt_error *err) {
    header h = {.file = d, .multipliers = {1, 1, 1}};
    char line[LONGEST_LINE];
    while (take_line(&h, line) && line[0])
        if (!read_variable(&h, line, err))
            return false;
    if (!take_line(&h, line))
        return pt_bad_file(err, "a damaged HDR: it ends early");
    pt_orientation orientation;
    if (!read_resolution(d, line, &orientation, err))
        return false;
    d->is_new_kind = !h.has_format || orientation.transposed || orientation.right_to_left ||
                     orientation.bottom_to_top;
    int length = snprintf(line, sizeof line, "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %u +X %u\n",
                          d->result.height, d->result.width);
    /* A run is 2 bytes for at most 127 values of one channel. */
    if ((uint64_t)d->result.width * d->result.height / 16 > d->size - h.at)
        return pt_bad_file(err, "a damaged HDR: it ends early");
    if (!pt_stb_decode(d, "HDR", line, (size_t)length, h.at, err))
        return false;
    undo_exposure(d, h.multipliers);
    return pt_texels_make_upright(d, orientation, err);
}
