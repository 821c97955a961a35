/* Still WebP images, through libwebp. */
#include "daemon/import/worker/image/image.h"

#include "daemon/import/worker/reader.h"

#include <webp/decode.h>

bool pt_decode_webp(pt_decoding *d, pt_error *err) {
    WebPBitstreamFeatures header;
    if (WebPGetFeatures(d->data, d->size, &header) != VP8_STATUS_OK)
        return pt_bad_file(err, "a damaged WebP: its header cannot be read");
    if (header.has_animation)
        return pt_bad_file(err, "an animated WebP is not supported");
    if (!pt_decoding_allocate(d, (uint32_t)header.width, (uint32_t)header.height, 1, err))
        return false;
    return WebPDecodeRGBAInto(d->data, d->size, d->texels, pt_decoded_size(d), header.width * 4) ||
           pt_bad_file(err, "a damaged WebP: its pixels cannot be decoded");
}
