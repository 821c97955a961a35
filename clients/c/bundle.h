/* A local model or scene document, with all the local files that it refers to. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/memory.h"

typedef struct {
    const char *path; /* Absolute, with no "..", and with links as they were written. */
    bool is_library;
} pt_bundled_file;

/* Starts zeroed. */
typedef struct {
    pt_buffer files;   /* pt_bundled_file, the model first */
    pt_buffer skipped; /* const char *: files that are outside the folders */
    size_t shared; /* The length of the folder that all paths start with, up to its last slash. */
    pt_buffer folders; /* const char * */
    pt_map seen;
    pt_arena arena;
} pt_bundle;

/* Takes files only from the model's folder and from `folders`, which ends with NULL or is NULL, so
 * that a model from a stranger cannot send off private files. Free the result either way. */
bool pt_bundle_gather(pt_bundle *bundle, const char *model, const char *const *folders,
                      pt_error *err);
void pt_bundle_free(pt_bundle *bundle);

typedef struct {
    const char *data;
    size_t size;
} pt_mapped_file;

bool pt_map_file(const char *path, pt_mapped_file *file, pt_error *err);
void pt_unmap_file(pt_mapped_file *file);
