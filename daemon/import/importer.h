/* Reads files in a child process, under limits on memory and time. Any thread but the loop's. */
#pragma once

#include "base/memory.h"
#include "daemon/import/model.h"

#include <stdatomic.h>

/* photond starts itself with this argument to be the child, and must then call pt_import_child. */
#define PT_IMPORT_ARGUMENT "--import-child"
/* The child finds its request in this descriptor, and leaves its reply there. */
#define PT_IMPORT_DESCRIPTOR 3
int pt_import_child(void);
/* Its work, once it has set its limits: writes the reply to an empty file. */
bool pt_import_answer(const cJSON *request, const pt_import_policy *policy, int descriptor);

typedef struct {
    const char *path;
    const char *kind; /* "model", "picture" or "document" */
} pt_import_file;

/* Starts zeroed. */
typedef struct {
    pt_model *models; /* One for each file, in order. */
    cJSON *manifest;
    void *mapping;
    size_t mapping_size;
    pt_arena arena;
} pt_imported;

/* Relative paths are tried in `folder`, if it is not NULL, and then in each root. A file that
 * cannot be read is no failure here: its model has the error. Free the result either way. */
bool pt_import(const pt_import_policy *policy, const char *folder, const pt_import_file *files,
               size_t count, const atomic_bool *cancelled, pt_imported *result, pt_error *err);
void pt_imported_free(pt_imported *imported);

/* Says that an import ran out of memory, and names the limit that it ran into. Returns false. */
bool pt_import_out_of_memory(const pt_import_policy *policy, pt_error *err);

/* Checks a reply: arrays, then the JSON manifest, then the manifest's size in 8 bytes. */
bool pt_import_read_reply(const void *reply, size_t size, size_t count, pt_imported *result,
                          pt_error *err);
