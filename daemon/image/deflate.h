#pragma once

/* A zlib stream, to be released with free; or NULL. The signature is that of stb_image_write's
 * hook. */
unsigned char *pt_deflate_strips(const unsigned char *data, int size, int *compressed_size,
                                 int quality);
