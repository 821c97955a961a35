/* The files that a request wants of one frame: reading its output keys, and encoding them. */
#pragma once

#include "daemon/commands/call.h"
#include "daemon/image/image.h"

#define PT_MAX_OUTPUTS 32

typedef struct {
    pt_format format;
    int quality;
    bool half;
    uint32_t passes; /* A bit for each; several only in an EXR. */
    uint32_t first_picture;
} pt_output;

typedef struct {
    pt_output files[PT_MAX_OUTPUTS];
    uint32_t count;
    bool listed; /* They came as `outputs`, and go back that way. */
    pt_attachment how;
    pt_wishes wishes;
} pt_outputs;

/* `passes` is the setting, which an EXR holds unless it is told otherwise. */
bool pt_outputs_read(pt_outputs *outputs, const pt_call *call, uint32_t passes, pt_error *err);
/* Builds the reply or event. Any thread; it takes a while. */
bool pt_outputs_encode(const pt_outputs *outputs, const pt_frame *frame, pt_reply *reply,
                       pt_error *err);
