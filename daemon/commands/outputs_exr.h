/* Turns a frame's images into an EXR: its channels' names, its Cryptomatte layers and its header.
 */
#pragma once

#include "daemon/commands/outputs.h"

/* `layers` has one unnamed layer for each of the output's pictures. */
bool pt_output_encode_exr(const pt_output *output, const pt_frame *frame, const pt_image *layers,
                          pt_buffer *file, pt_error *err);

/* Fills in the header's attributes for the camera. */
void pt_exr_describe_camera(const pt_frame *frame, pt_exr_header *header);

enum { PT_CRYPTOMATTE_LAYERS = PT_CRYPTOMATTE_RANKS / 2 };

/* The ids and names of one Cryptomatte pass. Starts zeroed, and is freed by the caller
 * even after a failure. */
typedef struct {
    const char *name;
    uint32_t *ids; /* By the number of an object or a material. */
    uint32_t id_count;
    pt_buffer manifest;
} pt_cryptomatte;

bool pt_cryptomatte_create(pt_cryptomatte *matte, const pt_graph *graph, bool is_object,
                           pt_error *err);
void pt_cryptomatte_free(pt_cryptomatte *matte);
