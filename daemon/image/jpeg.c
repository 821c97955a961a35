/* JPEG through TurboJPEG, in strips on all cores. Strips share the standard tables, so they join
 * into one image with a restart marker between each two (ITU-T T.81, E.1.4). */
#include "daemon/image/image.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <stdlib.h>
#include <turbojpeg.h>

enum { BLOCK = 16, STRIP_ROWS = 4 * BLOCK };
enum {
    START_OF_FRAME = 0xc0,
    RESTART = 0xd0,
    END_OF_IMAGE = 0xd9,
    START_OF_SCAN = 0xda,
    RESTART_INTERVAL = 0xdd
};

typedef struct {
    unsigned char *data;
    unsigned long size;
} strip;

typedef struct {
    const pt_image *image;
    int quality;
    strip *strips;
} encoding;

static void encode_strip(void *context, size_t begin, size_t end) {
    const encoding *e = context;
    strip *s = &e->strips[begin / STRIP_ROWS];
    tjhandle jpeg = tjInitCompress();
    if (!jpeg)
        return;
    if (tjCompress2(jpeg, (const unsigned char *)e->image->pixels + begin * e->image->width * 3,
                    (int)e->image->width, 0, (int)(end - begin), TJPF_RGB, &s->data, &s->size,
                    TJSAMP_420, e->quality, TJFLAG_ACCURATEDCT) != 0)
        s->size = 0;
    tjDestroy(jpeg);
}

static size_t after_segment(const strip *s, size_t at) {
    return at + 2 + ((size_t)s->data[at + 2] << 8 | s->data[at + 3]);
}

static size_t find_segment(const strip *s, unsigned char marker) {
    size_t at = 2;
    while (s->data[at + 1] != marker && s->data[at + 1] != START_OF_SCAN)
        at = after_segment(s, at);
    return at;
}

/* Appends the first strip's header, with the whole image's height, and with a restart interval of
 * one strip. */
static void append_header(pt_buffer *file, const strip *first, const pt_image *image) {
    size_t frame = find_segment(first, START_OF_FRAME), scan = find_segment(first, START_OF_SCAN);
    uint32_t blocks = (image->width + BLOCK - 1) / BLOCK * (STRIP_ROWS / BLOCK);
    first->data[frame + 5] = (unsigned char)(image->height >> 8);
    first->data[frame + 6] = (unsigned char)image->height;
    pt_buffer_append(file, first->data, scan);
    pt_buffer_append(file,
                     (const unsigned char[]){0xff, RESTART_INTERVAL, 0, 4,
                                             (unsigned char)(blocks >> 8), (unsigned char)blocks},
                     6);
    pt_buffer_append(file, first->data + scan, after_segment(first, scan) - scan);
}

void pt_encode_jpeg(const pt_image *image, int quality, pt_buffer *file) {
    size_t count = (image->height + STRIP_ROWS - 1) / STRIP_ROWS;
    encoding e = {.image = image, .quality = quality, .strips = calloc(count, sizeof(strip))};
    if (!e.strips) {
        file->failed = true;
        return;
    }
    pt_parallel_for(image->height, STRIP_ROWS, encode_strip, &e);
    for (size_t i = 0; i < count; tjFree(e.strips[i++].data)) {
        const strip *s = &e.strips[i];
        file->failed |= s->size == 0;
        if (file->failed)
            continue;
        if (i == 0)
            append_header(file, s, image);
        size_t start = after_segment(s, find_segment(s, START_OF_SCAN));
        pt_buffer_append(file, s->data + start, s->size - 2 - start);
        pt_buffer_append(file,
                         (const unsigned char[]){
                             0xff, (unsigned char)(i + 1 < count ? RESTART + i % 8 : END_OF_IMAGE)},
                         2);
    }
    free(e.strips);
}
