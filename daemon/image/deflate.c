/* Deflates strips on all cores. Each strip ends on a sync flush, so together they are one stream.
 * A noisy image has next to no repeats, so matching is limited to runs (Z_RLE). */
#include "daemon/image/deflate.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum { STRIP = 1 << 17, STRIP_ROOM = STRIP + STRIP / 64, HEADER = 2, CHECKSUM = 4 };

typedef struct {
    const unsigned char *data;
    size_t size;
    unsigned char *out;
    size_t *sizes; /* Of each compressed strip; 0 if compressing it failed. */
} strips;

static void deflate_strip(void *context, size_t begin, size_t end) {
    strips *s = context;
    z_stream z = {.next_in = s->data + begin,
                  .avail_in = (uInt)(end - begin),
                  .next_out = s->out + HEADER + begin / STRIP * STRIP_ROOM,
                  .avail_out = STRIP_ROOM};
    if (deflateInit2(&z, 1, Z_DEFLATED, -MAX_WBITS, 8, Z_RLE) != Z_OK)
        return;
    if (deflate(&z, end == s->size ? Z_FINISH : Z_SYNC_FLUSH) >= Z_OK && z.avail_out > 0)
        s->sizes[begin / STRIP] = z.total_out;
    deflateEnd(&z);
}

unsigned char *pt_deflate_strips(const unsigned char *data, int size, int *compressed_size,
                                 int quality) {
    (void)quality;
    size_t count = ((size_t)size + STRIP - 1) / STRIP, used = HEADER;
    strips s = {.data = data,
                .size = (size_t)size,
                .out = malloc(HEADER + count * STRIP_ROOM + CHECKSUM),
                .sizes = calloc(count, sizeof(size_t))};
    bool complete = s.out && s.sizes;
    if (complete)
        pt_parallel_for(s.size, STRIP, deflate_strip, &s);
    for (size_t i = 0; i < count && complete; used += s.sizes[i++]) {
        memmove(s.out + used, s.out + HEADER + i * STRIP_ROOM, s.sizes[i]);
        complete = s.sizes[i] > 0;
    }
    free(s.sizes);
    if (!complete) {
        free(s.out);
        return NULL;
    }
    uint32_t checksum = __builtin_bswap32(libdeflate_adler32(1, data, s.size));
    memcpy(s.out, (const unsigned char[]){0x78, 0x01}, HEADER);
    memcpy(s.out + used, &checksum, CHECKSUM);
    *compressed_size = (int)(used + CHECKSUM);
    return s.out;
}
