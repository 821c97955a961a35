/* Windows BMP, through stb_image. stb_image misplaces the palette or the masks of some versions of
 * the header, and refuses a gap before the pixels. So every header is rewritten as version 4. */
#include "daemon/import/worker/image/stb.h"

#include "daemon/import/worker/bytes.h"
#include "daemon/import/worker/reader.h"

#include <stdlib.h>
#include <string.h>

/* Offsets in the file, for the headers of Windows. */
enum {
    PIXEL_OFFSET = 10,
    INFO = 14,
    WIDTH = 18,
    HEIGHT = 22,
    PLANES = 26,
    BITS = 28,
    COMPRESSION = 30,
    MASKS = 54,
    COLOR_SPACE = 70,
    PROFILE_OFFSET = 126,
    PROFILE_SIZE = 130
};
/* The versions of the header, by their sizes. */
enum { OS2_INFO = 12, V1_INFO = 40, V3_INFO = 56, V4_INFO = 108, V5_INFO = 124 };
enum { BI_RGB = 0, BI_BITFIELDS = 3, PROFILE_EMBEDDED = 0x4d424544 };
enum { PALETTE = INFO + V4_INFO, MOST_COLORS = 256 };

/* A field beyond the file's end is 0. */
static uint32_t field(const pt_decoding *d, size_t offset, size_t size) {
    return offset + size <= d->size
               ? (uint32_t)pt_load_uint(d->data + offset, size, PT_LITTLE_ENDIAN)
               : 0;
}

static void put(unsigned char *header, size_t offset, uint32_t value) {
    for (size_t i = 0; i < 4; i++)
        header[offset + i] = (unsigned char)(value >> 8 * i);
}

/* Fills all of the palette, since stb_image does not check a pixel's index against its length. */
static void copy_palette(const pt_decoding *d, size_t info_size, unsigned char *header) {
    size_t entry_size = info_size == OS2_INFO ? 3 : 4;
    for (size_t i = 0; i < MOST_COLORS; i++)
        put(header, PALETTE + 4 * i, field(d, INFO + info_size + i * entry_size, 3));
}

/* stb_image takes masks of up to 8 bits. */
static bool copy_masks(const pt_decoding *d, size_t info_size, unsigned char *header) {
    for (size_t i = 0; i < (info_size >= V3_INFO ? 4 : 3); i++) {
        uint32_t mask = field(d, MASKS + 4 * i, 4);
        if (__builtin_popcount(mask) > 8 || (mask && mask >> __builtin_ctz(mask) > UINT8_MAX))
            return false;
        put(header, MASKS + 4 * i, mask);
    }
    return true;
}

static void check_profile(pt_decoding *d) {
    size_t start = INFO + (size_t)field(d, PROFILE_OFFSET, 4), size = field(d, PROFILE_SIZE, 4);
    if (field(d, COLOR_SPACE, 4) == PROFILE_EMBEDDED && start + size <= d->size)
        pt_check_icc_profile(d, d->data + start, size);
}

bool pt_decode_bmp(pt_decoding *d, pt_error *err) {
    size_t info_size = field(d, INFO, 4), start = field(d, PIXEL_OFFSET, 4);
    bool is_os2 = info_size == OS2_INFO;
    if ((!is_os2 && info_size < V1_INFO) || INFO + info_size > start || start > d->size)
        return pt_bad_file(err, "a damaged BMP: its header cannot be read");
    uint32_t width = field(d, WIDTH, is_os2 ? 2 : 4);
    uint32_t height =
        is_os2 ? field(d, WIDTH + 2, 2) : field(d, HEIGHT, 4); /* Negative: top row first. */
    uint32_t bits = field(d, is_os2 ? WIDTH + 6 : BITS, 2);
    uint32_t compression = is_os2 ? BI_RGB : field(d, COMPRESSION, 4);
    if (compression != BI_RGB && compression != BI_BITFIELDS)
        return pt_bad_file(err, "a compressed BMP is not supported; convert it to PNG");
    unsigned char header[PALETTE + 4 * MOST_COLORS] = "BM";
    bool has_palette = bits == 1 || bits == 4 || bits == 8;
    if ((!has_palette && bits != 16 && bits != 24 && bits != 32) ||
        (compression == BI_BITFIELDS && !copy_masks(d, info_size, header)))
        return pt_bad_file(
            err, "this BMP of %u bits for each pixel is not supported; convert it to PNG", bits);
    if (!pt_decoding_set_size(d, width, (uint64_t)llabs((int32_t)height), 1, err))
        return false;
    size_t row_bits = (size_t)width * bits, padded_row = (row_bits + 31) / 32 * 4;
    if (padded_row * (d->result.height - 1) + (row_bits + 7) / 8 > d->size - start)
        return pt_bad_file(err, "a damaged BMP: it ends early");
    if (has_palette)
        copy_palette(d, info_size, header);
    if (info_size >= V5_INFO)
        check_profile(d);
    uint32_t header_size = has_palette ? sizeof header : PALETTE;
    put(header, PIXEL_OFFSET, header_size);
    put(header, INFO, V4_INFO);
    put(header, WIDTH, width);
    put(header, HEIGHT, height);
    put(header, PLANES, bits << 16 | 1);
    put(header, COMPRESSION, compression);
    return pt_stb_decode(d, "BMP", header, header_size, start, err);
}
