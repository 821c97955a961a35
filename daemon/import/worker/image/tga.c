/* Truevision TGA, through stb_image. What stb_image leaves out of the format is done here: rows
 * that run from right to left, and the meaning of the alpha channel. */
#include "daemon/import/worker/image/stb.h"

#include "daemon/import/worker/bytes.h"
#include "daemon/import/worker/reader.h"

#include <string.h>

/* Offsets in the header. */
enum {
    ID_SIZE,
    HAS_MAP,
    TYPE,
    MAP_FIRST,
    MAP_COUNT = 5,
    MAP_BITS = 7,
    WIDTH = 12,
    HEIGHT = 14,
    BITS = 16,
    DESCRIPTOR,
    HEADER_SIZE
};
enum { TYPE_MAPPED = 1, TYPE_COLOR, TYPE_GREY, TYPE_RLE = 8 };
enum { DESCRIPTOR_ALPHA_BITS = 15, DESCRIPTOR_RIGHT_TO_LEFT = 16 };

static size_t field(const pt_decoding *d, size_t offset) {
    return pt_load_uint(d->data + offset, 2, PT_LITTLE_ENDIAN);
}

static bool is_color_depth(unsigned bits) {
    return bits == 15 || bits == 16 || bits == 24 || bits == 32;
}

bool pt_looks_like_tga(const pt_decoding *d) {
    if (d->size < HEADER_SIZE || d->data[HAS_MAP] > 1)
        return false;
    unsigned type = d->data[TYPE] & ~TYPE_RLE, bits = d->data[BITS];
    if (type == TYPE_COLOR)
        return is_color_depth(bits);
    bool has_map = d->data[HAS_MAP] && is_color_depth(d->data[MAP_BITS]) && field(d, MAP_COUNT);
    return (type == TYPE_GREY || (type == TYPE_MAPPED && has_map)) && (bits == 8 || bits == 16);
}

/* TGA 2.0 ends in a footer that points to an extension area, whose last field tells this. */
static bool is_premultiplied(const pt_decoding *d) {
    enum { FOOTER_SIZE = 26, FOOTER_SIGNATURE = 8, ATTRIBUTES_TYPE = 494, PREMULTIPLIED = 4 };
    if (d->size < HEADER_SIZE + FOOTER_SIZE)
        return false;
    const unsigned char *footer = d->data + d->size - FOOTER_SIZE;
    size_t area = pt_load_uint(footer, 4, PT_LITTLE_ENDIAN);
    return memcmp(footer + FOOTER_SIGNATURE, "TRUEVISION-XFILE", 16) == 0 && area &&
           area + ATTRIBUTES_TYPE < d->size && d->data[area + ATTRIBUTES_TYPE] == PREMULTIPLIED;
}

/* For a header that declares no alpha bits. Many programs write alpha all the same, so the fourth
 * byte is taken as padding only if it is 0 everywhere. */
static void drop_unused_alpha(pt_decoding *d) {
    unsigned char *bytes = d->texels;
    size_t size = pt_decoded_size(d);
    for (size_t i = 3; i < size; i += 4)
        if (bytes[i])
            return;
    for (size_t i = 3; i < size; i += 4)
        bytes[i] = 255;
}

bool pt_decode_tga(pt_decoding *d, pt_error *err) {
    enum { LONGEST_RUN = 128 };
    if (!pt_decoding_set_size(d, field(d, WIDTH), field(d, HEIGHT), 1, err))
        return false;
    unsigned char header[HEADER_SIZE];
    memcpy(header, d->data, sizeof header);
    bool is_mapped = (header[TYPE] & ~TYPE_RLE) == TYPE_MAPPED;
    if (is_mapped && field(d, MAP_FIRST))
        return pt_bad_file(
            err, "a TGA whose colour map does not start at 0 is not supported; convert it to PNG");
    size_t map_size = header[HAS_MAP] ? field(d, MAP_COUNT) * ((header[MAP_BITS] + 7u) / 8) : 0;
    size_t start = HEADER_SIZE + header[ID_SIZE];
    size_t least = (size_t)d->result.width * d->result.height * ((header[BITS] + 7u) / 8);
    if (header[TYPE] & TYPE_RLE)
        least /= LONGEST_RUN;
    if (start + map_size + least > d->size)
        return pt_bad_file(err, "a damaged TGA: it ends early");
    /* stb_image refuses a colour map that the pixels do not use, so such a map is skipped. */
    header[ID_SIZE] = 0;
    header[HAS_MAP] = is_mapped;
    if (!pt_stb_decode(d, "TGA", header, sizeof header, start + (is_mapped ? 0 : map_size), err))
        return false;
    if (!(header[DESCRIPTOR] & DESCRIPTOR_ALPHA_BITS))
        drop_unused_alpha(d);
    if (is_premultiplied(d))
        pt_texels_unpremultiply(d);
    return pt_texels_make_upright(
        d, (pt_orientation){.right_to_left = header[DESCRIPTOR] & DESCRIPTOR_RIGHT_TO_LEFT}, err);
}
