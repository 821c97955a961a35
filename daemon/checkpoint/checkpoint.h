/* From a frame to a film's bytes, and back. Not on the loop thread. */
#pragma once

#include "daemon/scheduler/frame.h"

/* Starts zeroed. */
typedef struct {
    cJSON *header; /* The rest may differ from it, after a merge. */
    pt_settings settings;
    pt_provenance provenance;
    uint32_t spp;
    uint64_t rays;
    double seconds;
    /* Once it is unpacked: */
    pt_buffer document;
    pt_film_copy film;
} pt_checkpoint;

/* The frame must have its film. `extras` are more keys for the header, or NULL. */
bool pt_checkpoint_encode(const pt_frame *frame, const cJSON *extras, pt_buffer *file,
                          pt_error *err);

/* Verifies the file and reads its header. Free the checkpoint either way. */
bool pt_checkpoint_open(pt_checkpoint *checkpoint, const pt_buffer *file, uint64_t max_pixels,
                        pt_error *err);
bool pt_checkpoint_unpack(pt_checkpoint *checkpoint, const pt_buffer *file, pt_error *err);
void pt_checkpoint_free(pt_checkpoint *checkpoint);
pt_film_shape pt_checkpoint_shape(const pt_checkpoint *checkpoint);

/* Fails, naming a file, unless the scene has the files that the checkpoint's had. */
bool pt_checkpoint_check_files(const pt_checkpoint *checkpoint, const pt_scene *scene,
                               pt_error *err);

/* Reads the files at these paths, and joins them. With several, an error names one as films[N]. */
bool pt_checkpoint_merge(pt_checkpoint *whole, const char *const *paths, size_t count,
                         uint64_t max_pixels, pt_error *err);
