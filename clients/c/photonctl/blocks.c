/* Decodes a frame's PNG, and draws it with half-block characters and ANSI colours. */
#include "blocks.h"

#include "base/memory.h"

#include <math.h>
#include <spng.h>
#include <stdlib.h>
#include <string.h>

#define UPPER_HALF "\xe2\x96\x80"

enum { FOREGROUND = 38, BACKGROUND = 48, NO_COLOR = -1, MAX_BYTES = 1 << 28 };

static bool decode(spng_ctx *png, const void *bytes, size_t size, ctl_picture *picture) {
    struct spng_ihdr header;
    size_t needed = 0;
    if (spng_set_png_buffer(png, bytes, size) != 0 || spng_get_ihdr(png, &header) != 0)
        return false;
    if (spng_decoded_image_size(png, SPNG_FMT_RGBA8, &needed) != 0 || needed > MAX_BYTES)
        return false;
    *picture =
        (ctl_picture){.width = header.width, .height = header.height, .rgba = malloc(needed)};
    return picture->rgba && spng_decode_image(png, picture->rgba, needed, SPNG_FMT_RGBA8, 0) == 0;
}

bool ctl_picture_read_png(ctl_picture *picture, const void *bytes, size_t size, pt_error *err) {
    spng_ctx *png = spng_ctx_new(0);
    ctl_picture decoded = {0};
    bool good = png && decode(png, bytes, size, &decoded);
    spng_ctx_free(png);
    if (!good) {
        free(decoded.rgba);
        return pt_fail(err, PT_E_BAD_FILE, "a frame cannot be read as a PNG");
    }
    free(picture->rgba);
    *picture = decoded;
    return true;
}

static bool has_true_color(void) {
    const char *colorterm = getenv("COLORTERM");
    return colorterm && (strcmp(colorterm, "truecolor") == 0 || strcmp(colorterm, "24bit") == 0);
}

/* The nearest of xterm's 6 x 6 x 6 colours and 24 greys. */
static int palette_index(const int rgb[3]) {
    int cube = 0, cube_error = 0, grey_error = 0;
    int grey = PT_CLAMP((rgb[0] + rgb[1] + rgb[2] - 9) / 30, 0, 23);
    for (int c = 0; c < 3; c++) {
        int step = rgb[c] < 48 ? 0 : PT_MAX((rgb[c] - 35) / 40, 1);
        int off_cube = rgb[c] - (step ? 55 + 40 * step : 0), off_grey = rgb[c] - (8 + 10 * grey);
        cube = 6 * cube + step;
        cube_error += off_cube * off_cube;
        grey_error += off_grey * off_grey;
    }
    return grey_error < cube_error ? 232 + grey : 16 + cube;
}

typedef struct {
    const ctl_picture *picture;
    size_t width, height; /* As drawn, in half blocks. */
    bool true_color;
} layout;

/* The mean of the pixels under a half block, over black: 0xRRGGBB, or an index in xterm's
 * palette. */
static int color_at(const layout *l, size_t x, size_t y) {
    size_t width = l->picture->width, height = l->picture->height;
    size_t left = x * width / l->width, right = PT_MAX((x + 1) * width / l->width, left + 1);
    size_t top = y * height / l->height, bottom = PT_MAX((y + 1) * height / l->height, top + 1);
    double sums[3] = {0};
    for (size_t row = top; row < bottom; row++)
        for (size_t at = 4 * (row * width + left); at < 4 * (row * width + right); at += 4)
            for (size_t c = 0; c < 3; c++)
                sums[c] += l->picture->rgba[at + c] * l->picture->rgba[at + 3];
    int rgb[3];
    for (size_t c = 0; c < 3; c++)
        rgb[c] = (int)lround(sums[c] / 255 / (double)((right - left) * (bottom - top)));
    return l->true_color ? rgb[0] << 16 | rgb[1] << 8 | rgb[2] : palette_index(rgb);
}

static void set_color(pt_buffer *out, const layout *l, int sgr_code, int color, int *current) {
    if (color == *current)
        return;
    *current = color;
    if (l->true_color)
        pt_buffer_printf(out, "\033[%d;2;%d;%d;%dm", sgr_code, color >> 16, color >> 8 & 255,
                         color & 255);
    else
        pt_buffer_printf(out, "\033[%d;5;%dm", sgr_code, color);
}

void ctl_picture_draw(pt_buffer *out, const ctl_picture *picture, uint32_t columns, uint32_t rows,
                      const char *line_end) {
    if (!picture->rgba || !columns || !rows)
        return;
    double scale = fmin((double)columns / picture->width, 2.0 * rows / picture->height);
    layout l = {.picture = picture,
                .width = (size_t)fmax(round(scale * picture->width), 1),
                .height = (size_t)fmax(round(scale * picture->height), 1),
                .true_color = has_true_color()};
    for (size_t y = 0; y < l.height; y += 2) {
        int upper = NO_COLOR, lower = NO_COLOR;
        for (size_t x = 0; x < l.width; x++) {
            set_color(out, &l, FOREGROUND, color_at(&l, x, y), &upper);
            if (y + 1 < l.height)
                set_color(out, &l, BACKGROUND, color_at(&l, x, y + 1), &lower);
            pt_buffer_puts(out, UPPER_HALF);
        }
        /* In the last column, erasing to the end of the line would erase the last block too. */
        pt_buffer_printf(out, "\033[m%s", l.width < columns ? line_end : "\n");
    }
}
