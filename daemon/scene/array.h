/* Bulk data of a scene: a list with a row for each vertex or face, whether it was written in a
 * document or came from an NPY file. Arrays are immutable and counted, so edits share them. */
#pragma once

#include "daemon/scene/counted.h"
#include "daemon/scene/digest.h"

#include <stdint.h>

typedef enum { PT_FLOAT32, PT_UINT32 } pt_dtype;

/* Whoever makes an array sets how it is destroyed, and so where its data lives. */
typedef struct {
    pt_counted counted;
    pt_digest digest;
    pt_dtype type;
    uint32_t count, width; /* Rows, and numbers in each row. */
    const void *data;
} pt_array;
