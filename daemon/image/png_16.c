/* PNG with 16 bits a channel, which stb_image_write lacks. It shares the parallel deflate and the
 * chunks of the 8-bit files. */
#include "daemon/image/image.h"

#include "daemon/image/deflate.h"
#include "daemon/image/png_chunks.h"

#include <stdlib.h>

/* Each row gets the filter Up: its big-endian bytes, less those of the row above. */
static void filter_rows(const pt_image *image, unsigned char *out) {
    enum { FILTER_UP = 2 };
    size_t length = (size_t)image->width * image->channels;
    const uint16_t *row = image->pixels;
    for (uint32_t y = 0; y < image->height; y++, row += length) {
        *out++ = FILTER_UP;
        for (size_t i = 0; i < length; i++) {
            unsigned above = y ? (row - length)[i] : 0;
            *out++ = (unsigned char)((row[i] >> 8) - (above >> 8));
            *out++ = (unsigned char)(row[i] - above);
        }
    }
}

static void append_header(const pt_image *image, pt_buffer *file) {
    enum { GREY = 0, RGB = 2, RGBA = 6, HEADER_BYTES = 13 };
    const struct {
        uint32_t width, height;
        uint8_t bit_depth, color_type, compression, filter, interlace;
    } header = {.width = __builtin_bswap32(image->width),
                .height = __builtin_bswap32(image->height),
                .bit_depth = 16,
                .color_type = image->channels == 1   ? GREY
                              : image->channels == 3 ? RGB
                                                     : RGBA};
    pt_buffer_puts(file, "\x89PNG\r\n\x1a\n");
    pt_append_png_chunk(file, "IHDR", &header, HEADER_BYTES);
}

void pt_encode_png_16(const pt_image *image, pt_buffer *file) {
    size_t size = (1 + (size_t)image->width * image->channels * sizeof(uint16_t)) * image->height;
    unsigned char *rows = malloc(size), *deflated = NULL;
    int deflated_size = 0;
    if (rows) {
        filter_rows(image, rows);
        deflated = pt_deflate_strips(rows, (int)size, &deflated_size, 0);
    }
    free(rows);
    file->failed |= !deflated;
    append_header(image, file);
    pt_append_png_chunks(image, file);
    pt_append_png_chunk(file, "IDAT", deflated, (size_t)deflated_size);
    pt_append_png_chunk(file, "IEND", "", 0);
    free(deflated);
}
