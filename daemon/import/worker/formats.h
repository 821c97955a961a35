/* The formats of models, by the extension of a file's name. */
#pragma once

#include "daemon/import/worker/reader.h"

typedef struct {
    const char *extension;
    bool (*read)(pt_reader *reader, const pt_asset *file, pt_error *err);
    bool has_references; /* Whether a file may name side files. */
    bool y_up;           /* As in pt_model. */
    /* If set, loads a library that `read` needs. The sandbox would hide the library's file. */
    void (*load_library)(void);
} pt_model_format;

/* NULL for a path that names no model. */
const pt_model_format *pt_model_format_of(const char *path);
/* The error for such a path, which lists the extensions. Returns false. */
bool pt_model_format_fail(pt_error *err);
/* Loads the library that this path's format needs, if any. */
void pt_model_format_load_library(const char *path);
