/* Radiance HDR, through stb_image. */
#include "daemon/import/worker/image/image.h"

#include "daemon/import/worker/reader.h"

#include <limits.h>
#include <string.h>

/* Only the HDR loader is compiled in: Debian's stb_image has known faults in the others. */
#ifndef __clang_analyzer__ /* The library's code is not ours to analyse. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#endif
#define STBI_ONLY_HDR
#define STBI_NO_STDIO
#include <stb/stb_image.h>

/* stb_image reads zeros past the end of its data, on which its run-length decoder never finishes,
 * so it gets the data through callbacks that pad it with bytes that end every run. */
typedef struct {
    const pt_decoding *file;
    size_t at;
    bool overran;
} hdr_source;

static int read_hdr_bytes(void *context, char *out, int wanted) {
    hdr_source *source = context;
    size_t count = PT_MIN((size_t)wanted, source->file->size - source->at);
    memcpy(out, source->file->data + source->at, count);
    source->at += count;
    if (count)
        return (int)count;
    source->overran = true;
    memset(out, '\n', (size_t)wanted);
    return wanted;
}

static int hdr_never_ends(void *context) {
    (void)context;
    return 0;
}

bool pt_decode_hdr(pt_decoding *d, pt_error *err) {
    int width = 0, height = 0, channels = 0;
    hdr_source source = {.file = d};
    if (stbi_info_from_memory(d->data, (int)PT_MIN(d->size, INT_MAX), &width, &height, &channels)) {
        if (!pt_decoding_set_size(d, (uint32_t)width, (uint32_t)height, 1, err))
            return false;
        d->texels = stbi_loadf_from_callbacks(
            &(stbi_io_callbacks){.read = read_hdr_bytes, .eof = hdr_never_ends}, &source, &width,
            &height, &channels, 4);
    }
    if (d->texels && !source.overran)
        return true;
    return pt_bad_file(err, "a damaged HDR: %s",
                       source.overran ? "it ends early" : stbi_failure_reason());
}
