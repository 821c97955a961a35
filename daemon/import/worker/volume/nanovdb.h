/* What the two halves of the NanoVDB reader share. The library's header gives the layout, but its
 * functions trust every offset in a file, so they are not used. */
#pragma once

#include "daemon/import/worker/image/image.h"

#define PNANOVDB_C
#include <nanovdb/PNanoVDB.h>
#include <string.h>

/* A file's numbers are little-endian, and need not be aligned. */
#define PT_READ_AS(type, bytes) (*(type *)memcpy(&(type){0}, bytes, sizeof(type)))

#define pt_damaged_nanovdb(err, why) pt_fail(err, PT_E_BAD_FILE, "a damaged NanoVDB file: " why)

bool pt_nanovdb_holds_floats(uint32_t grid_type);
/* Decodes one uncompressed NanoVDB grid into a dense array of voxels. */
bool pt_decode_nanovdb_grid(pt_decoding *d, const unsigned char *grid, size_t size, pt_error *err);
