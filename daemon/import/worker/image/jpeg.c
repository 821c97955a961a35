/* JPEG, through TurboJPEG. A warning from the library is an error only if the file is cut short. */
#include "daemon/import/worker/image/image.h"

#include "daemon/import/worker/reader.h"

#include <string.h>
#include <turbojpeg.h>

/* CMYK to RGBA, in place. The channels are inverted, as Adobe's programs store them: 255 is no ink.
 * Colour profiles are ignored. */
static void convert_cmyk(unsigned char *texels, size_t size) {
    for (unsigned char *texel = texels; texel < texels + size; texel += 4) {
        for (int i = 0; i < 3; i++)
            texel[i] = (unsigned char)((texel[i] * texel[3] + 127) / 255);
        texel[3] = 255;
    }
}

bool pt_decode_jpeg(pt_decoding *d, pt_error *err) {
    tjhandle jpeg = tjInitDecompress();
    int width = 0, height = 0, subsampling = 0, colorspace = 0;
    int status = jpeg ? tjDecompressHeader3(jpeg, d->data, d->size, &width, &height, &subsampling,
                                            &colorspace)
                      : -1;
    bool decoded = !status && pt_decoding_allocate(d, (uint32_t)width, (uint32_t)height, 1, err);
    bool is_cmyk = colorspace == TJCS_CMYK || colorspace == TJCS_YCCK;
    if (decoded)
        status =
            tjDecompress2(jpeg, d->data, d->size, d->texels, width, 0, height,
                          is_cmyk ? TJPF_CMYK : TJPF_RGBA, TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS);
    if (status && (!d->texels || tjGetErrorCode(jpeg) != TJERR_WARNING ||
                   strstr(tjGetErrorStr2(jpeg), "Premature")))
        decoded = pt_bad_file(err, "a damaged JPEG: %s", tjGetErrorStr2(jpeg));
    if (decoded && is_cmyk)
        convert_cmyk(d->texels, pt_decoded_size(d));
    if (jpeg)
        tjDestroy(jpeg);
    return decoded;
}
