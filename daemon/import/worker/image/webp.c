/* Still WebP images, through libwebp. */
#include "daemon/import/worker/image/image.h"

#include "daemon/import/worker/bytes.h"
#include "daemon/import/worker/reader.h"

#include <string.h>
#include <webp/decode.h>

/* A RIFF chunk is a name, a little-endian size, and data that is padded to an even size. */
static void check_chunks(pt_decoding *d) {
    enum { FILE_HEADER = 12, CHUNK_HEADER = 8 };
    for (size_t at = FILE_HEADER; at + CHUNK_HEADER <= d->size;) {
        const unsigned char *chunk = d->data + at;
        size_t size = pt_load_uint(chunk + 4, 4, PT_LITTLE_ENDIAN);
        if (size > d->size - at - CHUNK_HEADER)
            return;
        if (memcmp(chunk, "ICCP", 4) == 0)
            pt_check_icc_profile(d, chunk + CHUNK_HEADER, size);
        if (memcmp(chunk, "EXIF", 4) == 0)
            pt_check_exif(d, chunk + CHUNK_HEADER, size);
        at += CHUNK_HEADER + size + size % 2;
    }
}

bool pt_decode_webp(pt_decoding *d, pt_error *err) {
    WebPBitstreamFeatures header;
    if (WebPGetFeatures(d->data, d->size, &header) != VP8_STATUS_OK)
        return pt_bad_file(err, "a damaged WebP: its header cannot be read");
    if (header.has_animation)
        return pt_bad_file(err, "an animated WebP is not supported");
    if (!pt_decoding_allocate(d, (uint32_t)header.width, (uint32_t)header.height, 1, err))
        return false;
    check_chunks(d);
    return WebPDecodeRGBAInto(d->data, d->size, d->texels, pt_decoded_size(d), header.width * 4) ||
           pt_bad_file(err, "a damaged WebP: its pixels cannot be decoded");
}
