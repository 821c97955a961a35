/* Parses NumPy's NPY format, versions 1 to 3, for arrays, images and grids alike. The items come
 * out as doubles in C order, whatever their type, byte order and memory order in the file. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define PT_NPY_SIGNATURE "\x93NUMPY"
#define PT_ZIP_SIGNATURE "PK\x03\x04"
#define PT_NPZ_ADVICE "it is a ZIP archive, such as an .npz; save each array with numpy.save"

enum {
    PT_NPY_MAX_RANK = 64, /* NumPy's own limit. */
    PT_NPY_BLOCK = 1024   /* A number of items to read at a time that stays in the CPU's cache. */
};

typedef struct {
    const unsigned char *items; /* In the file's bytes, and maybe unaligned. */
    size_t count, item_size;    /* The file is known to hold all `count` items. */
    char type;                  /* NumPy's letter: b (boolean), f, i or u. */
    bool big_endian, fortran_order;
    size_t rank;
    uint64_t shape[PT_NPY_MAX_RANK];
} pt_npy;

/* Any rank is accepted here: each use checks the shape for itself. */
bool pt_npy_parse(const void *data, size_t size, pt_npy *npy, pt_error *err);
/* Reads `count` items, from the one at `first` in C order. Any thread may call this. */
void pt_npy_read(const pt_npy *npy, size_t first, size_t count, double *out);

/* For messages. */
typedef struct {
    char text[160];
} pt_npy_text;

/* The shape as Python prints it, such as "(4, 3)". */
pt_npy_text pt_npy_shape_text(const pt_npy *npy);
/* The value and the place of the item at `index` in C order, such as "-1 at [7, 2]". */
pt_npy_text pt_npy_item_text(const pt_npy *npy, size_t index);
