/* The compressions other than ZIP. OpenEXRCore 3.1 lacks DWA, so the C++ library does them all. */
#pragma once

#include "base/buffer.h"
#include "daemon/image/exr_header.h"

/* Writes a copy of an EXR with another compression. `file` must be empty. */
bool pt_exr_compress(const pt_buffer *source, pt_exr_compression compression, pt_buffer *file,
                     pt_error *err);

/* Writes into a file in memory, which grows as needed. Returns false if memory runs out. */
bool pt_exr_write_at(pt_buffer *file, const void *data, uint64_t size, uint64_t offset);
