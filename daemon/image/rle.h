/* A mask as COCO's compressed run-length encoding, which pycocotools reads: the lengths of the runs
 * outside and inside the mask in turn, column by column, as ASCII text. */
#pragma once

#include "base/buffer.h"

/* Set `text`, and zero the rest. Pixels are numbered down each column in turn. */
typedef struct {
    pt_buffer *text;
    uint64_t start, end; /* The mask's last run so far, which may still grow. */
    uint64_t written;    /* The pixels that the text covers. */
    uint64_t count;      /* Of the lengths in the text. */
    int64_t lengths[2];  /* The last two, by the parity of their place. */
} pt_rle;

/* Adds the pixels from `start` up to `end`, which lie after all that were added before. */
void pt_rle_add(pt_rle *rle, uint64_t start, uint64_t end);
void pt_rle_finish(pt_rle *rle, uint64_t pixel_count);
