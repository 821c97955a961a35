/* The keys of an object that change what the importer makes of its file, as a USD stage's variants
 * do. They travel as a suffix of the file's path, as USD's own file format arguments do:
 *
 *   car.usd?{"variant":"/Car{paint=red}"}
 *
 * So whatever tells files apart by their paths, such as the cache and a checkpoint, also tells two
 * readings of one file apart. */
#pragma once

#include "protocol/json.h"

/* Whether the path, which may have options, names a USD stage. */
bool pt_is_stage_path(const char *path);
/* Whether this key of an object is an option of a stage. */
bool pt_is_import_option(const char *key);
/* Appends the `file` of a document's object, with the object's options if the file takes any. */
void pt_print_model_path(const cJSON *object, pt_buffer *path);
/* The length of a path without its options. What follows is "?" and a JSON object, or nothing. */
size_t pt_length_without_options(const char *path);
