/* PNG, through libspng. Every kind of PNG becomes 8-bit RGBA. */
#include "daemon/import/worker/image/image.h"

#include "daemon/import/worker/reader.h"

#include <spng.h>

bool pt_decode_png(pt_decoding *d, pt_error *err) {
    spng_ctx *png = spng_ctx_new(0);
    struct spng_ihdr header = {0};
    int status = png ? spng_set_png_buffer(png, d->data, d->size) : SPNG_EMEM;
    if (!status)
        status = spng_get_ihdr(png, &header);
    bool allocated = !status && pt_decoding_allocate(d, header.width, header.height, 1, err);
    if (allocated)
        status =
            spng_decode_image(png, d->texels, pt_decoded_size(d), SPNG_FMT_RGBA8, SPNG_DECODE_TRNS);
    if (status)
        pt_error_set(err, PT_E_BAD_FILE, "a damaged PNG: %s", spng_strerror(status));
    spng_ctx_free(png);
    return allocated && !status;
}
