/* The steps of resolving a film that come before its output: guides, and a denoiser on the device.
 * They go in rounds. The first is for the colour, and a second is for a caught shadow in alpha. */
#pragma once

#include "gpu/device_state.h"
#include "gpu/kernel/film/denoise_types.h"

/* 0 if the job has no denoiser. */
uint32_t pt_denoise_round_count(const pt_resolve_job *job);
/* Does the next step of the round that `progress` is in, and moves on to the next round after the
 * last. The first step allocates the working memory. */
bool pt_denoise_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err);
/* A round's denoised colour for each slot, in the working memory. */
pt_vec4 *pt_denoise_result(const pt_resolve_job *job, const pt_resolve_progress *progress,
                           uint32_t round);
