/* The materials of an OBJ file. */
#pragma once

#include "base/map.h"
#include "daemon/import/reader.h"

/* Starts zeroed. */
typedef struct {
    pt_map materials; /* By name. */
    pt_map pictures;  /* By the file's path. */
    uint32_t material_count;
    bool incomplete; /* A library could not be read. */
} pt_mtl_library;

/* `names` is the rest of an mtllib line. A missing library is a warning. */
bool pt_mtl_read(pt_reader *reader, pt_mtl_library *library, char *names, pt_error *err);
/* The material's index; it is made, with a warning, if no library defines it. */
bool pt_mtl_find(pt_reader *reader, pt_mtl_library *library, const char *name, uint32_t *index,
                 pt_error *err);
void pt_mtl_library_free(pt_mtl_library *library);
