/* Where light paths are aimed: spheres around the glossy surfaces that the pilot has met. */
#pragma once

#include "gpu/kernel/utility/params.h"

void pt_emission_targets_fit(const pt_kernel_scene *scene, const pt_pilot_path *paths, size_t count,
                             pt_emission_target targets[PT_EMISSION_TARGETS]);
/* Shifts the probabilities towards the targets whose light paths had the most variance at `rate`.
 */
void pt_emission_targets_reweigh(pt_emission_target targets[PT_EMISSION_TARGETS],
                                 const pt_pilot_light_path *paths, size_t count, uint32_t rate);
