/* Writing PNG's chunks, and above all the ancillary ones sRGB, gAMA, cHRM and iTXt. */
#include "daemon/image/png_chunks.h"

#include <libdeflate.h>
#include <string.h>

enum { LENGTH_SIZE = 4, TYPE_SIZE = 4 };

static void append_number(pt_buffer *file, uint32_t number) {
    number = __builtin_bswap32(number);
    pt_buffer_append(file, &number, sizeof number);
}

/* Returns the offset of the chunk's data, from which end_chunk fills in the length and the CRC. */
static size_t begin_chunk(pt_buffer *file, const char *type) {
    append_number(file, 0);
    pt_buffer_append(file, type, TYPE_SIZE);
    return file->size;
}

static void end_chunk(pt_buffer *file, size_t start) {
    if (file->failed)
        return;
    size_t size = file->size - start;
    char *type = file->data + start - TYPE_SIZE;
    memcpy(type - LENGTH_SIZE, &(uint32_t){__builtin_bswap32((uint32_t)size)}, LENGTH_SIZE);
    append_number(file, libdeflate_crc32(0, type, TYPE_SIZE + size));
}

void pt_append_png_chunk(pt_buffer *file, const char *type, const void *data, size_t size) {
    size_t start = begin_chunk(file, type);
    pt_buffer_append(file, data, size);
    end_chunk(file, start);
}

static void append_numbers(pt_buffer *file, const char *type, const uint32_t *numbers,
                           size_t count) {
    size_t start = begin_chunk(file, type);
    for (size_t i = 0; i < count; i++)
        append_number(file, numbers[i]);
    end_chunk(file, start);
}

/* gAMA and cHRM have the values that the specification gives for readers that do not know sRGB. */
static void append_color_space(pt_buffer *file) {
    const char perceptual_intent = 0;
    pt_append_png_chunk(file, "sRGB", &perceptual_intent, 1);
    append_numbers(file, "gAMA", (const uint32_t[]){45455}, 1);
    append_numbers(file, "cHRM",
                   (const uint32_t[]){31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000}, 8);
}

static void append_settings(pt_buffer *file, const char *settings) {
    /* The zeros end the keyword, and ask for no compression, language or translation. */
    static const char keyword[sizeof "photond" + 4] = "photond";
    size_t start = begin_chunk(file, "iTXt");
    pt_buffer_append(file, keyword, sizeof keyword);
    pt_buffer_puts(file, settings);
    end_chunk(file, start);
}

void pt_append_png_chunks(const pt_image *image, pt_buffer *file) {
    if (!image->is_data)
        append_color_space(file);
    if (image->settings)
        append_settings(file, image->settings);
}
