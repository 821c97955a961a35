/* The files that a request wants of one frame: reading its output keys, and encoding them. */
#pragma once

#include "daemon/commands/call.h"
#include "daemon/image/image.h"

#define PT_MAX_OUTPUTS 32

typedef struct {
    pt_format format;
    int quality;
    bool half;
    bool has_16_bits; /* Only for a PNG. */
    double depth_scale;
    pt_exr_compression compression;
    uint32_t passes;        /* A bit for each pt_pass. */
    uint32_t picture_count; /* Of its passes, with each light group's; several only in an EXR. */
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

/* Reads the key `denoise` of `source`. Fails for a denoiser that is not installed. */
bool pt_denoiser_read(const cJSON *source, pt_denoiser *denoiser, pt_error *err);

/* An EXR with no `aov` holds the passes of `settings` too. */
bool pt_outputs_read(pt_outputs *outputs, const pt_call *call, const pt_settings *settings,
                     pt_error *err);
/* Builds the reply or event. It takes a while, so not on the loop thread. */
bool pt_outputs_encode(const pt_outputs *outputs, const pt_frame *frame, pt_reply *reply,
                       pt_error *err);

/* Whether the output is a 16-bit PNG that holds depths or ids themselves, and no display of them.
 */
static inline bool pt_output_is_quantized(const pt_output *output) {
    return output->has_16_bits && (output->passes & (PT_PASSES_OF_IDS | 1 << PT_PASS_DEPTH));
}
/* The pixels of such an output, which the caller frees. It may add to the list `warnings`. */
uint16_t *pt_output_quantize(const pt_output *output, const pt_frame *frame, cJSON *warnings,
                             pt_error *err);
