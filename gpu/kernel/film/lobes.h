/* Adding a term to the lobe passes, beside the colour.
 *
 * A path samples all of a surface's lobes as one, so a term is shared between them as the BSDF's
 * value is at the path's first vertex. Any one direction has diffuse lobes and at most one other
 * kind, so a term goes to at most two layers. */
#pragma once

#include "gpu/kernel/film/film.h"

/* How a term is shared. For each channel, PT_LOBE_SHARE_BITS hold the diffuse share. The bits above
 * those hold the layer that gets the rest, counted from PT_LAYER_DIFFUSE_DIRECT. A term with a
 * split of 0 goes to no lobe pass. */
typedef uint64_t pt_lobe_split;

#define PT_LOBE_SHARE_BITS 20
#define PT_LOBE_SHARE_ONE ((1u << PT_LOBE_SHARE_BITS) - 1u)
#define PT_LOBE_LAYER_SHIFT (3 * PT_LOBE_SHARE_BITS)
/* Turns the split of direct light into that of indirect light. */
#define PT_LOBE_INDIRECT (UINT64_C(1) << PT_LOBE_LAYER_SHIFT)

/* The split that gives a whole term to one layer, which is not a diffuse one. */
PT_KERNEL_FN pt_lobe_split pt_lobe_split_to(uint32_t layer) {
    return (uint64_t)(layer - PT_LAYER_DIFFUSE_DIRECT) << PT_LOBE_LAYER_SHIFT;
}

PT_KERNEL_FN uint64_t pt_lobe_share_pack(float diffuse, float whole) {
    float share = diffuse < whole ? diffuse / whole : 1.0f;
    return (uint32_t)pt_fma(pt_max(share, 0.0f), (float)PT_LOBE_SHARE_ONE, 0.5f);
}

/* The split of a BSDF's value, `whole`, of which all but `diffuse` belongs to `layer`. */
PT_KERNEL_FN pt_lobe_split pt_lobe_split_of(pt_vec3 diffuse, pt_vec3 whole, uint32_t layer) {
    return pt_lobe_split_to(layer) | pt_lobe_share_pack(diffuse.x, whole.x) |
           pt_lobe_share_pack(diffuse.y, whole.y) << PT_LOBE_SHARE_BITS |
           pt_lobe_share_pack(diffuse.z, whole.z) << 2 * PT_LOBE_SHARE_BITS;
}

PT_KERNEL_FN float pt_lobe_share_unpack(uint64_t bits) {
    return (float)((uint32_t)bits & PT_LOBE_SHARE_ONE) * (1.0f / (float)PT_LOBE_SHARE_ONE);
}

/* `position` is where the term went in the colour or its light group. */
PT_KERNEL_FN void pt_film_add_lobes(const pt_kernel_film *film, uint32_t position,
                                    pt_lobe_split split, pt_vec3 radiance, bool is_splat) {
    uint32_t other = (uint32_t)(split >> PT_LOBE_LAYER_SHIFT);
    PT_NO_UNROLL
    for (uint32_t part = 0; other && part < 2; part++) {
        uint32_t layer = PT_LAYER_DIFFUSE_DIRECT + (part ? other : other & 1u);
        if (!pt_film_has_layer(film, layer))
            continue;
        uint64_t shares = part ? ~split : split;
        pt_vec3 term =
            pt_mul(radiance, pt_v3(pt_lobe_share_unpack(shares),
                                   pt_lobe_share_unpack(shares >> PT_LOBE_SHARE_BITS),
                                   pt_lobe_share_unpack(shares >> 2 * PT_LOBE_SHARE_BITS)));
        size_t slot = pt_film_layer_slot(film, layer, position % film->slots);
        if (is_splat)
            pt_film_splat(film, slot, term);
        else
            pt_film_add(film, slot, term);
    }
}

PT_KERNEL_FN bool pt_job_has_lobe_passes(const pt_job *job, uint32_t features) {
    return features & job->scene.features & PT_FEATURE_LOBE_PASSES;
}

/* Adds a term to the job's film: at `position`, and to the lobe passes if there are any. */
PT_KERNEL_FN void pt_job_add_term(const pt_job *job, uint32_t position, pt_lobe_split split,
                                  pt_vec3 radiance, uint32_t features) {
    pt_film_add(&job->film, position, radiance);
    if (pt_job_has_lobe_passes(job, features))
        pt_film_add_lobes(&job->film, position, split, radiance, false);
}

/* The same for a light path's term. */
PT_KERNEL_FN void pt_job_splat_term(const pt_job *job, uint32_t position, pt_lobe_split split,
                                    pt_vec3 radiance, uint32_t features) {
    pt_film_splat(&job->film, position, radiance);
    if (pt_job_has_lobe_passes(job, features))
        pt_film_add_lobes(&job->film, position, split, radiance, true);
}
