#include "daemon/image/rle.h"

/* Writes the length of the run up to `end`. From the fourth on, a length is stored as its
 * difference from the length two before. Each character has five bits of that signed number, lowest
 * first, and a sixth that says that more follow. */
static void write_run(pt_rle *rle, uint64_t end) {
    int64_t length = (int64_t)(end - rle->written), *earlier = &rle->lengths[rle->count % 2];
    int64_t rest = length - (rle->count > 2 ? *earlier : 0);
    *earlier = length;
    rle->written = end;
    rle->count++;
    for (bool has_more = true; has_more;) {
        int bits = (int)(rest & 0x1f);
        rest = (rest - bits) / 32;
        has_more = rest != (bits & 0x10 ? -1 : 0);
        pt_buffer_append(rle->text, &(char){(char)('0' + bits + (has_more ? 0x20 : 0))}, 1);
    }
}

static void flush(pt_rle *rle) {
    if (rle->end > rle->start) {
        write_run(rle, rle->start);
        write_run(rle, rle->end);
    }
}

void pt_rle_add(pt_rle *rle, uint64_t start, uint64_t end) {
    if (start != rle->end) {
        flush(rle);
        rle->start = start;
    }
    rle->end = end;
}

void pt_rle_finish(pt_rle *rle, uint64_t pixel_count) {
    flush(rle);
    if (rle->written < pixel_count)
        write_run(rle, pixel_count);
}
