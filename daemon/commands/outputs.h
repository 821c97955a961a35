/* The files that a request wants of one frame: reading its output keys, and encoding them. */
#pragma once

#include "daemon/commands/call.h"
#include "daemon/image/image.h"

#define PT_MAX_OUTPUTS 32

typedef struct {
    pt_format format;
    int quality;
    bool half;
    uint32_t passes;        /* A bit for each; several only in an EXR. */
    uint32_t first_picture; /* The index of its first pass among the specs, and in the frame. */
} pt_output;

typedef struct {
    pt_output files[PT_MAX_OUTPUTS];
    uint32_t count;
    bool listed; /* The request has `outputs`, so the reply lists the files too. */
    pt_attachment how;
    pt_output_specs specs; /* What must be read back from the device for them. */
} pt_outputs;

/* By pt_denoiser, and ending in NULL. */
extern const char *const pt_denoiser_names[];

/* `passes` is the setting of that name: an EXR with no `aov` holds those passes too. */
bool pt_outputs_read(pt_outputs *outputs, const pt_call *call, uint32_t passes, pt_error *err);
/* Builds the reply or event. It takes a while, so not on the loop thread. */
bool pt_outputs_encode(const pt_outputs *outputs, const pt_frame *frame, pt_reply *reply,
                       pt_error *err);
