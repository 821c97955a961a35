/* What a camera sees of a scene, from a tiny picture with a fixed seed. The back ends use the same
 * random numbers, so their answers differ only where rounding tips a single pixel. None of this
 * runs on the loop thread. */
#pragma once

#include "daemon/scene/scene.h"

/* The share of the picture in which the camera sees a surface. */
bool pt_probe_coverage(const pt_scene *scene, const pt_camera_keys *camera, const pt_timing *timing,
                       double *coverage, pt_error *err);

/* The share of the surfaces in the picture that the scene's own light makes visible; 1 if there
 * are none. The scene must have no environment. A pixel counts if it has an eighth of the radiance
 * that it would have with the environment "auto" added. So neither dark paint nor a closed room,
 * which no environment would brighten, counts as unlit. */
bool pt_probe_lit_share(const pt_scene *scene, const pt_camera_keys *camera, double *share,
                        pt_error *err);
