/* Finds the paths in a scene document by its schema, so that a new key needs no change here. */
#pragma once

#include "protocol/json.h"

/* Gets a JSON string, whose text it may replace. Returns false to stop the walk. */
typedef bool (*pt_document_path_fn)(void *context, cJSON *path);

/* Calls `visit` for each string where the schema has "format": "path", and returns false if that
 * stopped it. The document may be a patch, or invalid: what the schema does not know is skipped. */
bool pt_document_visit_paths(cJSON *document, pt_document_path_fn visit, void *context);
