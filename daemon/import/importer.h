/* Reads files in a child process, in a sandbox and under limits on memory and time, so that a
 * parser's bug cannot harm the daemon. These functions block: call them on any thread but the
 * loop's. */
#pragma once

#include "base/memory.h"
#include "daemon/import/model.h"

#include <stdatomic.h>

/* The kind says what to read the file as, and so which part of its pt_model is filled:
 *   "model"     meshes, nodes, materials and the rest
 *   "document"  a scene document, as JSON
 *   "picture"   one image, grid or colour table, whichever the file holds; an NPY is an image
 *   "grid"      as "picture", but an NPY is a grid of shape (z, y, x)
 *   "floats"    an NPY of rank 1 to 3, as an array of float
 *   "indices"   the same, as an array of uint32_t below PT_NO_INDEX
 *   "resolve"   no file, but the result of asset.resolve for policy->resolve_request, as JSON */
typedef struct {
    const char *path;
    const char *kind;
} pt_import_file;

/* The result of one run of the child, which owns all that its models point to. Starts zeroed. */
typedef struct {
    pt_model *models; /* One for each file, in order. */
    cJSON *manifest;
    void *mapping;
    size_t mapping_size;
    pt_arena arena;
    size_t heap_bytes; /* An estimate, of the manifest and the arena. */
} pt_imported;

/* Relative paths are tried in `folder`, if it is not NULL, and then in each root. A file that
 * cannot be read is no failure here: its model has the error. Free the result either way. */
bool pt_import(const pt_import_policy *policy, const char *folder, const pt_import_file *files,
               size_t count, const atomic_bool *cancelled, pt_imported *result, pt_error *err);
/* The host memory that a result holds. */
size_t pt_imported_bytes(const pt_imported *imported);
void pt_imported_free(pt_imported *imported);

/* If both of the next two are true, importing the same path, kind and folder again, under the same
 * roots and limits, would give the same model. Either may be false needlessly. */

/* Whether an import under policy->uploads would find the same uploads as this model's did. It makes
 * one pass over the uploads and never touches the disk. */
bool pt_model_uploads_unchanged(const pt_model *model, const pt_import_policy *policy);
/* Whether each path on disk that the import tried is as it was. Also false if one had changed just
 * before the import, when a later write could share its timestamp (git's "racily clean"). */
bool pt_model_disk_unchanged(const pt_model *model);

/* The rest is between the daemon and its child. */

/* photond starts itself with this argument to be the child, and must then call pt_import_child. */
#define PT_IMPORT_ARGUMENT "--import-child"
/* The child finds its request in this descriptor, and leaves its reply there. */
#define PT_IMPORT_DESCRIPTOR 3
/* The child's exit status if it could not enter its sandbox, and so has read nothing. */
#define PT_IMPORT_EXIT_UNCONFINED 77
/* The child's main function. Returns the exit status. */
int pt_import_child(void);
/* Imports the request's files in this process, and writes the reply to an empty file. */
bool pt_import_answer(const cJSON *request, const pt_import_policy *policy, int descriptor);

/* Says that an import ran out of memory, and names the limit that it ran into. Returns false. */
bool pt_import_out_of_memory(const pt_import_policy *policy, pt_error *err);

/* Checks the reply about `files` and fills in result->models, which point into the reply. A reply
 * is arrays, then the JSON manifest, then the manifest's size in 8 bytes. */
bool pt_import_read_reply(const void *reply, size_t size, const pt_import_file *files, size_t count,
                          pt_imported *result, pt_error *err);
