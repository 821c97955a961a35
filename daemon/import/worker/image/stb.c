/* The one copy of stb_image. Debian's has known faults, so only three loaders are compiled in, and
 * their callers check each header first. */
#include "daemon/import/worker/image/stb.h"

#include "daemon/import/worker/reader.h"

#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-function" /* The library has many that are not called. */
#ifndef __clang_analyzer__                         /* The library's code is not ours to analyse. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#endif
#define STBI_ONLY_BMP
#define STBI_ONLY_HDR
#define STBI_ONLY_TGA
#define STBI_NO_STDIO
#include <stb/stb_image.h>

/* stb_image reads zeros past the end of its data without an error, and its HDR loader never
 * finishes on zeros. So it gets the data through callbacks that notice the end, and that pad the
 * data with bytes that end every run. */
typedef struct {
    const unsigned char *header, *body;
    size_t header_size, size, at;
    bool overran;
} source;

static int read_bytes(void *context, char *out, int wanted) {
    source *s = context;
    size_t count = PT_MIN((size_t)wanted, s->size - s->at);
    size_t in_header = s->at < s->header_size ? PT_MIN(count, s->header_size - s->at) : 0;
    if (in_header)
        memcpy(out, s->header + s->at, in_header);
    if (count > in_header)
        memcpy(out + in_header, s->body + (s->at + in_header - s->header_size), count - in_header);
    s->at += count;
    memset(out + count, '\n', (size_t)wanted - count);
    s->overran |= wanted && !count;
    return count ? (int)count : wanted;
}

static void skip_bytes(void *context, int count) {
    source *s = context;
    s->at += PT_MIN((size_t)count, s->size - s->at);
}

static int never_ends(void *context) {
    (void)context;
    return 0;
}

bool pt_stb_decode(pt_decoding *d, const char *format, const void *header, size_t header_size,
                   size_t offset, pt_error *err) {
    static const stbi_io_callbacks callbacks = {
        .read = read_bytes, .skip = skip_bytes, .eof = never_ends};
    source s = {.header = header,
                .body = d->data + offset,
                .header_size = header_size,
                .size = header_size + d->size - offset};
    int width = 0, height = 0, channels = 0;
    if (d->result.floats)
        d->texels = stbi_loadf_from_callbacks(&callbacks, &s, &width, &height, &channels, 4);
    else
        d->texels = stbi_load_from_callbacks(&callbacks, &s, &width, &height, &channels, 4);
    if (s.overran)
        return pt_bad_file(err, "a damaged %s: it ends early", format);
    if (!d->texels)
        return pt_bad_file(err, "a damaged %s: %s", format, stbi_failure_reason());
    return ((uint32_t)width == d->result.width && (uint32_t)height == d->result.height) ||
           pt_bad_file(err, "a damaged %s: its header gives two sizes", format);
}
