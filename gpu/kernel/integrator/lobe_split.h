/* Which lobe passes get the light that a path's first vertex scatters: see film/lobes.h. */
#pragma once

#include "gpu/kernel/film/lobes.h"
#include "gpu/kernel/material/material.h"

/* The value of the lobes that count as diffuse: as in Cycles, these include sheen and diffuse
 * transmission. */
PT_KERNEL_FN pt_vec3 pt_scattering_diffuse_value(const pt_scattering *at, pt_vec3 direction,
                                                 bool crosses) {
    pt_scattering matte = *at;
    matte.bsdf = pt_bsdf_lambert(at->bsdf.diffuse);
    matte.bsdf.lambert = at->bsdf.lambert;
    matte.bsdf.sheen = at->bsdf.sheen;
    matte.bsdf.sheen_roughness = at->bsdf.sheen_roughness;
    matte.bsdf.translucent = at->bsdf.translucent;
    matte.bsdf.select_translucent = at->bsdf.select_translucent;
    matte.bsdf.thin = at->bsdf.thin;
    matte.bsdf.eta = at->bsdf.eta;
    return pt_scattering_eval(&matte, direction, crosses).value;
}

/* The split of direct light from a direction in which the non-delta lobes have this value. */
PT_KERNEL_FN pt_lobe_split pt_scattering_split(const pt_scattering *at, pt_vec3 direction,
                                               bool crosses, pt_vec3 value) {
    if (at->bsdf.phase)
        return pt_lobe_split_to(PT_LAYER_VOLUME_DIRECT);
    return pt_lobe_split_of(pt_scattering_diffuse_value(at, direction, crosses), value,
                            crosses ? PT_LAYER_TRANSMISSION_DIRECT : PT_LAYER_GLOSSY_DIRECT);
}

/* The same for a sampled direction, which may be a delta lobe's. */
PT_KERNEL_FN pt_lobe_split pt_sample_split(const pt_scattering *at, const pt_sampled_bsdf *sample) {
    if (sample->pdf == 0.0f)
        return pt_lobe_split_to(sample->crosses ? PT_LAYER_TRANSMISSION_DIRECT
                                                : PT_LAYER_GLOSSY_DIRECT);
    return pt_scattering_split(at, sample->wi, sample->crosses,
                               pt_scattering_eval(at, sample->wi, sample->crosses).value);
}
