/* What the reading of animations shares with that of KHR_animation_pointer. */
#pragma once

#include "daemon/import/worker/gltf/gltf.h"

/* animation.c */

/* A channel's paths, by pt_property, and then NULL. */
extern const char *const pt_gltf_paths[];
/* Reads a sampler's interpolation, times and values, whose elements have this many components. A
 * keyframe is one element, unless `channel` is of all of a node's weights. */
bool pt_gltf_read_sampler(pt_gltf *gltf, const cJSON *sampler, uint32_t components, pt_arena *arena,
                          pt_channel *channel, pt_error *err);

/* pointer.c */

/* The pointer of an animation's channel, or NULL if the channel has a node and a path. */
const char *pt_gltf_pointer_of(const cJSON *channel);
/* Sets the channel's target, if the pointer is to a node's transform or weights. */
bool pt_gltf_parse_node_pointer(const char *pointer, pt_channel *channel);
/* For an error in a pointer's channel: as pt_reader_skip_optional. */
bool pt_gltf_skip_pointer(pt_gltf *gltf, const char *pointer, pt_error *err);
/* Turns an animation's other pointers into the `keyframes` of the model's materials, lights,
 * cameras and nodes. */
bool pt_gltf_read_property_pointers(pt_gltf *gltf, uint32_t animation, const pt_gltf_list *samplers,
                                    pt_error *err);
