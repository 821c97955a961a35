/* The files of a document, by path. Private to the codec. */
#pragma once

#include "daemon/scene/json/entry.h"

/* The importer reads a file differently for these kinds, so one path may lead to several files. */
typedef enum {
    PT_KIND_MODEL,
    PT_KIND_PICTURE,
    PT_KIND_GRID,
    PT_KIND_FLOATS,
    PT_KIND_INDICES,
    PT_FILE_KIND_COUNT
} pt_file_kind;

pt_file_kind pt_file_kind_for(pt_file_role role);
/* Whether the file was read, and holds what the role needs. */
bool pt_file_serves(const pt_file *file, pt_file_role role, pt_error *err);

/* Starts zeroed. */
typedef struct {
    pt_buffer references; /* pt_file_reference, whose paths the set owns. */
    pt_map numbers[PT_FILE_KIND_COUNT];
    pt_arena paths;
} pt_file_set;

/* Retains the file. The path must be new to the set. */
bool pt_file_set_add(pt_file_set *set, pt_file_reference reference, pt_error *err);
const pt_file *pt_file_set_find(const pt_file_set *set, const char *path, pt_file_role role);
void pt_file_set_free(pt_file_set *set);

/* All that follows from a document's files. Edits that change no path share it. */
typedef struct pt_file_index {
    pt_counted counted;
    pt_file_set set;  /* With those that could not be read. */
    pt_buffer models; /* const pt_model *: of those that were read, each path once. */
    pt_map model_numbers;
    pt_buffer hashes; /* The text that the scene's hash takes for the files. */
    pt_warnings warnings;
} pt_file_index;

pt_file_index *pt_file_index_create(const pt_graph *graph, pt_error *err);
