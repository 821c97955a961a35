/* Collects, in the child, the dependencies of one model. A path that is tried again is recorded
 * once, as it was first seen. */
#pragma once

#include "base/map.h"
#include "daemon/import/model.h"
#include "daemon/import/worker/reply_store.h"

/* Starts zeroed. */
typedef struct {
    pt_buffer items; /* pt_dependency */
    pt_buffer strings;
    pt_map seen[PT_DEPENDENCY_KIND_COUNT];
} pt_dependency_log;

/* A path's stamp, and whether the path had changed so recently that the next change might leave the
 * same stamp. */
typedef struct {
    pt_file_stamp stamp;
    bool is_recent;
} pt_disk_state;

/* Call this straight after taking the stamp, and before reading the file or listing the folder. */
pt_disk_state pt_disk_observe(pt_file_stamp stamp);

/* `real_path` is where the path's links led, or "" if the model does not depend on that. */
void pt_dependency_log_disk(pt_dependency_log *log, const char *path, const char *real_path,
                            pt_disk_state state);
/* Records that a path on disk could not be followed, with the errno. */
void pt_dependency_log_failure(pt_dependency_log *log, const char *path, int error);
/* Records a look-up among the uploads. `stored_file` is "" unless the kind is PT_DEPENDS_UPLOAD. */
void pt_dependency_log_upload(pt_dependency_log *log, pt_dependency_kind kind, const char *path,
                              const char *stored_file);

/* Moves the log into the reply, and returns its entry for the manifest. */
cJSON *pt_dependency_log_finish(pt_dependency_log *log, pt_reply_store *store);
