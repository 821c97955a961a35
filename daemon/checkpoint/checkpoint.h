/* Checkpoints: a film's sums, with all that is needed to go on from them or to merge them. These
 * functions take long, so none runs on the loop thread. */
#pragma once

#include "daemon/scheduler/frame.h"

/* The key of the build fingerprint in a checkpoint's header. */
#define PT_FINGERPRINT_KEY "maker"

/* Starts zeroed. */
typedef struct {
    cJSON *header; /* After a merge, the first part's; the other members describe the whole. */
    pt_settings settings;
    pt_provenance provenance;
    uint32_t spp;
    uint64_t rays;
    double seconds;
    /* Set by pt_checkpoint_unpack: */
    pt_buffer document;
    pt_film_copy film;
} pt_checkpoint;

/* Makes the bytes of a checkpoint from a frame that has its film. `extras` are more keys for the
 * header, or NULL. */
bool pt_checkpoint_encode(const pt_frame *frame, const cJSON *extras, pt_buffer *file,
                          pt_error *err);

/* Verifies the file and reads its header. Free the checkpoint after a failure too. */
bool pt_checkpoint_open(pt_checkpoint *checkpoint, const pt_buffer *file, uint64_t max_pixels,
                        pt_error *err);
/* Reads only the header of the file at this path, and verifies no checksum. */
bool pt_checkpoint_peek(pt_checkpoint *checkpoint, const char *path, pt_error *err);
/* Decompresses the scene's document and the sums of an opened checkpoint. */
bool pt_checkpoint_unpack(pt_checkpoint *checkpoint, const pt_buffer *file, pt_error *err);
void pt_checkpoint_free(pt_checkpoint *checkpoint);
pt_film_shape pt_checkpoint_shape(const pt_checkpoint *checkpoint);

/* Fails, naming a file, unless the scene's files have the contents that the checkpoint records.
 * `fingerprint` is this build's. A checkpoint of another build may be of photond 0.1.0, which left
 * out some files that are now read, so it may match by their legacy hashes. */
bool pt_checkpoint_check_files(const pt_checkpoint *checkpoint, const pt_scene *scene,
                               const char *fingerprint, pt_error *err);

/* Reads and merges the checkpoints at these paths. If there are several, an error names the part at
 * fault as films[N]. */
bool pt_checkpoint_merge(pt_checkpoint *whole, const char *const *paths, size_t count,
                         uint64_t max_pixels, pt_error *err);
