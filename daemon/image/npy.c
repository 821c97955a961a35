/* NumPy's NPY format, version 1.0. */
#include "daemon/image/image.h"

#include <stdio.h>

/* The header is padded, so that the data is aligned. */
void pt_encode_npy(const pt_image *image, pt_buffer *file) {
    enum { HEADER = 128, PREFIX = 10 };
    char description[HEADER], last_axis[16] = "";
    if (image->channels > 1)
        snprintf(last_axis, sizeof last_axis, ", %u", image->channels);
    snprintf(description, sizeof description,
             "{'descr': '<%c4', 'fortran_order': False, 'shape': (%u, %u%s), }",
             image->integers ? 'u' : 'f', image->height, image->width, last_axis);
    pt_buffer_append(
        file, (const char[PREFIX]){'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, HEADER - PREFIX, 0},
        PREFIX);
    pt_buffer_printf(file, "%-*s\n", HEADER - PREFIX - 1, description);
    pt_buffer_append(file, image->pixels,
                     (size_t)image->width * image->height * image->channels * sizeof(float));
}
