/* Parallel deflate, for PNG. */
#pragma once

/* Returns a zlib stream, to be released with free, or NULL if memory runs out. The signature is
 * that of stb_image_write's STBIW_ZLIB_COMPRESS, and `quality` is ignored. */
unsigned char *pt_deflate_strips(const unsigned char *data, int size, int *compressed_size,
                                 int quality);
