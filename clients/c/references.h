/* The paths that a model or a scene document names, as they are written in it. */
#pragma once

#include "base/buffer.h"

typedef enum {
    PT_REFERS_TO_DATA,    /* A buffer or a picture. */
    PT_REFERS_TO_LIBRARY, /* An MTL, whatever its name. */
    PT_REFERS_TO_FILE,    /* From a document: to anything, and with nothing forgiven. */
} pt_reference_kind;

/* Returns whether there is such a file. If not, another reading of the same text may follow. */
typedef bool (*pt_reference_fn)(void *context, const char *path, pt_reference_kind kind);

/* The name's extension tells the format. A broken file gives none: the daemon says what is wrong.
 * Fails only for want of memory. */
bool pt_find_references(const char *name, bool is_library, const char *data, size_t size,
                        pt_reference_fn found, void *context, pt_error *err);
