/* The arrays of a batch: their shapes, and where they lie. */
#pragma once

#include "daemon/commands/outputs.h"

enum { PT_MAX_BATCH = 65536 };

typedef struct {
    uint32_t count, width, height;
    pt_outputs outputs; /* It has no files. Its specs have the offsets of the first picture. */
    uint32_t channels[PT_MAX_OUTPUT_SPECS];    /* By the index of the spec. */
    size_t picture_bytes[PT_MAX_OUTPUT_SPECS]; /* Likewise. */
    size_t bytes;                              /* Of all the passes' arrays, with their padding. */
} pt_batch_layout;

/* `settings` are the request's own. */
bool pt_batch_layout_read(pt_batch_layout *layout, const pt_call *call, const pt_settings *settings,
                          uint64_t count, pt_error *err);
/* Fails unless a variant with these settings gives pictures of the layout's shapes. */
bool pt_batch_layout_check(const pt_batch_layout *layout, const pt_settings *settings,
                           pt_error *err);
/* The outputs of the pictures from number `first` on. */
pt_outputs pt_batch_layout_outputs(const pt_batch_layout *layout, uint32_t first,
                                   pt_destination *destination);
/* A result with `count`, `width`, `height`, `arrays` and `array_bytes`. */
cJSON *pt_batch_layout_describe(const pt_batch_layout *layout);
