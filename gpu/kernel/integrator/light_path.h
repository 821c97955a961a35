/* Light tracing: paths that start at a light, and whose vertices are connected to the camera and
 * splatted to the film. They find caustics, and the light of lamps that are hard to reach.
 *
 * A light path estimates the very integral that camera paths do. The layered BSDF is not
 * reciprocal, so a vertex samples its direction from the BSDF as the light sees it, and takes its
 * weight from the BSDF as the camera's side sees it. mis.h divides each path between the two.
 * Direct light is left to camera paths, whose samples are stratified in each pixel. */
#pragma once

#include "gpu/kernel/integrator/path_steps.h"

/* A new light path. `index` counts the sample's light paths. Each has its own cell of a square grid
 * of aims, so that all the paths of all samples are stratified together. */
PT_KERNEL_FN pt_path pt_light_path_start(const pt_job *job, uint32_t index, uint32_t sample,
                                         uint32_t features) {
    pt_path path = {.active_index = index, .state = sample << PT_STATE_SAMPLE_SHIFT};
    pt_vec4 aim = pt_path_random(job, &path, PT_SET_CAMERA, features);
    uint32_t side = job->light_tracing.grid_side, row = index / side;
    aim.x = pt_min(((float)row + aim.x) / (float)side, 1.0f - 0x1p-24f);
    aim.y = pt_min(((float)(index - row * side) + aim.y) / (float)side, 1.0f - 0x1p-24f);
    pt_sampled_emission emission = pt_emission_sample(
        job, aim, pt_path_random(job, &path, PT_SET_LIGHT(0), features),
        pt_motion_sample_time(job, index, job->slice.first_sample + sample, features), features);
    path.origin = emission.origin;
    path.direction = emission.direction;
    path.pdf = emission.density;
    path.emitter = emission.light;
    path.emitter_tag = emission.tag;
    path.distant_pdf = emission.distant_pdf;
    if (emission.density > 0.0f)
        path.throughput = pt_scale(emission.radiance, 1.0f / emission.density);
    return path;
}

/* The vertex as a camera path finds it that leaves the surface towards `to_viewer`. */
PT_KERNEL_FN void pt_light_vertex_view_from(const pt_job *job, const pt_surface *arrival, float eta,
                                            pt_vec3 to_viewer, float least_roughness,
                                            pt_scattering *at, uint32_t features) {
    at->surface = *arrival;
    if (pt_dot(to_viewer, arrival->normal) < 0.0f) {
        pt_surface_flip(&at->surface);
        eta = eta > 0.0f ? 1.0f / eta : 0.0f;
    }
    at->surface.shading_normal =
        pt_normal_bend_to_viewer(at->surface.shading_normal, pt_negate(to_viewer));
    pt_scattering_setup(&job->tables, at, pt_negate(to_viewer), eta, least_roughness, features);
}

/* The adjoint weight of a delta lobe that was sampled at `from_light` (Veach 1997, section 5.3),
 * without the cosines to the geometric normal. */
PT_KERNEL_FN pt_vec3 pt_light_vertex_delta_weight(const pt_scattering *from_viewer,
                                                  const pt_sampled_bsdf *sample, float probability,
                                                  float light_cosine) {
    const pt_bsdf *bsdf = &from_viewer->bsdf;
    pt_vec3 wo = from_viewer->wo;
    if (sample->on_coat)
        return pt_splat(pt_coat_reflectance(bsdf, pt_dot(wo, bsdf->coat_normal)) / probability);
    if (!sample->crosses)
        return pt_scale(pt_bsdf_reflectance(bsdf, wo.z), 1.0f / probability);
    return pt_scale(bsdf->glass_transmission,
                    pt_bsdf_transmission_factor(bsdf, wo.z) * light_cosine / (wo.z * probability));
}

/* At a light path's first vertex, where a camera path would find the light with `bsdf_pdf` (0 for a
 * delta lobe): turns path->pdf from the emission density into the rivals' ratio of mis.h, and
 * applies a punctual light's falloff. */
PT_KERNEL_FN void pt_light_path_meet_rivals(const pt_job *job, pt_path *path,
                                            const pt_scattering *from_viewer, float bsdf_pdf,
                                            float time, uint32_t features) {
    pt_path_set_receiver(job, path, from_viewer, features);
    pt_receiver receiver =
        pt_receiver_at(job, path, pt_surface_ray_origin(&from_viewer->surface, false), features);
    float light_pdf = fabsf(path->distant_pdf) *
                      pt_light_distant_probability_in(&job->scene, receiver.cell, features);
    bool can_be_hit = path->distant_pdf > 0.0f;
    if (path->emitter != PT_NONE) {
        pt_light light = pt_motion_light(&job->scene, path->emitter, time, features);
        can_be_hit = pt_light_kind(&light, features) < PT_LIGHT_POINT;
        if (can_be_hit) {
            light_pdf = pt_light_pdf(&job->scene, &receiver, path->emitter,
                                     pt_path_scattering_point(job, path, features), time, features);
        } else {
            light_pdf = pt_light_sample_punctual(&light, receiver.position, 0.5f, 0.5f).pdf *
                        pt_light_selection_probability(&job->scene, &receiver, path->emitter,
                                                       &light, features);
            path->throughput = pt_mul(path->throughput, pt_max3(light.radiance, pt_splat(0.0f)));
        }
    }
    if (pt_uses_visibility(&job->scene, features) &&
        !pt_tag_is_linked(&job->scene, path->emitter_tag,
                          pt_vertex_receiver(&job->scene, path, from_viewer)))
        path->throughput = pt_splat(0.0f);
    path->pdf = pt_mis_rivals_ratio(path->pdf, can_be_hit, light_pdf, bsdf_pdf);
}

/* The film's slot for a splat on a pixel, or PT_NONE if the film does not sample the pixel. */
PT_KERNEL_FN uint32_t pt_light_path_slot(const pt_job *job, const pt_path *path,
                                         const pt_camera_connection *camera, uint32_t layer) {
    uint32_t column = camera->column - job->area.left, row = camera->row - job->area.top;
    if (column >= job->area.width || row >= job->area.height)
        return PT_NONE;
    uint32_t slot = row * job->area.width + column;
    if (job->retired_at && PT_FETCH_WORD(&job->retired_at[slot]))
        return PT_NONE;
    if (job->slots_are_for != PT_SLOTS_FOR_PIXELS)
        slot = slot * job->slice.sample_count + (path->state >> PT_STATE_SAMPLE_SHIFT);
    return slot + layer * job->film.slots;
}

/* Fills in the shadow ray from a vertex to the camera, but for its slot, time and medium stack.
 * Returns whether the ray carries any light. */
PT_KERNEL_FN bool pt_light_path_connect(const pt_job *job, const pt_path *path,
                                        const pt_scattering *from_viewer,
                                        const pt_camera_connection *camera, bool crosses,
                                        pt_shadow_ray *shadow, uint32_t features) {
    const pt_surface *surface = &from_viewer->surface;
    if (crosses && !pt_bsdf_transmits(&from_viewer->bsdf))
        return false;
    pt_vec3 to_light = pt_negate(path->direction);
    pt_bsdf_value scattered = pt_scattering_eval(from_viewer, to_light, crosses);
    if (!(scattered.pdf > 0.0f))
        return false;
    float camera_ratio =
        pt_mis_camera_ratio(job, surface, camera->direction, to_light, scattered.pdf);
    if (!(camera_ratio > 0.0f))
        return false;
    shadow->advantage = camera_ratio / path->pdf;
    float importance = camera->density * fabsf(pt_dot(camera->direction, surface->normal) /
                                               pt_dot(to_light, surface->normal));
    pt_vec3 radiance = pt_scale(pt_mul(path->throughput, scattered.value),
                                importance * pt_mis_power_heuristic(camera_ratio, path->pdf));
    shadow->radiance = pt_clamp_indirect(job, radiance, pt_path_bounces(path) + 1);
    if (pt_job_has_lobe_passes(job, features))
        shadow->lobe_split =
            pt_material_rich_flags(surface) & PT_RICH_CATCHER
                ? 0
                : pt_scattering_split(from_viewer, to_light, crosses, scattered.value) |
                      PT_LOBE_INDIRECT;
    shadow->ray.origin = pt_surface_ray_origin(surface, false);
    shadow->ray.direction = camera->direction;
    shadow->ray.distance = camera->distance;
    return pt_largest(radiance) > 0.0f;
}

/* The probability that a light path goes on from its first vertex: low if MIS will give its splats
 * little weight. The vertex stands in for the later ones, as a matte surface. */
PT_KERNEL_FN float pt_light_path_worth(const pt_job *job, const pt_path *path, pt_vec3 position) {
    return pt_clamp(2.0f * PT_PI * pt_camera_footprint(job, position) / path->pdf, 0.05f, 1.0f);
}

/* 1 for a lobe that casts a sharp caustic, down to 0.1 for a broad one. */
PT_KERNEL_FN float pt_lobe_sharpness(float alpha) {
    return pt_clamp(0.01f / pt_max(alpha * alpha, 0.01f), 0.1f, 1.0f);
}

/* Shifts the lobes' selection probabilities towards the sharp lobes. At a light path's first vertex
 * those are what next-event estimation fails on. */
PT_KERNEL_FN void pt_bsdf_favor_sharp_lobes(pt_bsdf *bsdf) {
    float broad = pt_lobe_sharpness(1.0f), base = pt_lobe_sharpness(bsdf->alpha.y),
          coat = pt_lobe_sharpness(bsdf->coat_alpha);
    float scale = 1.0f / pt_max(broad * (bsdf->select_diffuse + bsdf->select_translucent) +
                                    base * (bsdf->select_reflect + bsdf->select_transmit) +
                                    coat * bsdf->select_coat,
                                1e-20f);
    bsdf->select_diffuse *= broad * scale;
    bsdf->select_translucent *= broad * scale;
    bsdf->select_reflect *= base * scale;
    bsdf->select_transmit *= base * scale;
    bsdf->select_coat *= coat * scale;
}

/* As pt_path_shade, for a light path. The shadow ray leads to the camera. */
PT_KERNEL_FN uint32_t pt_light_path_shade(const pt_job *job, pt_path *path, const pt_hit *hit,
                                          pt_shadow_ray *shadow, uint32_t features) {
    if (hit->primitive == PT_NONE || !(pt_largest(path->throughput) > 0.0f))
        return 0;
    const pt_kernel_scene *scene = &job->scene;
    pt_ray ray =
        pt_path_ray(job, path->origin, path->direction, path->active_index, path->state, features);
    const pt_surface surface = pt_surface_unbent_at(scene, &ray, hit, features);
    uint32_t bounces = pt_path_bounces(path), rich_flags = pt_material_rich_flags(&surface);
    pt_medium_stack medium_stack = pt_path_medium_stack(job, path, features);
    uint32_t medium = pt_medium_before_surface(medium_stack, &surface, features);
    pt_scattering at;
    /* Camera paths alone take what mis.h lists as not reversible. */
    if (pt_surface_is_camera_only(&surface, features) ||
        (bounces == 0 && medium && !medium_stack) ||
        pt_path_sample_free_flight(job, path, medium, hit->distance, &at, features))
        return 0;
    pt_boundary boundary = pt_boundary_at(scene, medium_stack, &surface, ray.time, features);
    if (boundary.buried)
        return pt_path_pass_through(path, &surface, &boundary, hit->distance, pt_splat(1.0f));
    /* Camera paths stop at such a surface's front, and pass its back. So a light path ends at the
     * back, and at the front it both scatters and passes. */
    if (PT_FETCH_WORD(&surface.material->alpha.flags) & PT_ALPHA_FRONT_ONLY) {
        const float passing = 0.125f;
        if (!surface.front)
            return 0;
        if (pt_unit_float(pt_hash(pt_ray_hash(path->origin, path->direction))) < passing)
            return pt_path_pass_through(path, &surface, &boundary, hit->distance,
                                        pt_splat(1.0f / passing));
        path->throughput = pt_scale(path->throughput, 1.0f / (1.0f - passing));
    }
    float eta = pt_surface_medium(&surface, features)
                    ? pt_path_boundary_eta(job, path, &boundary, features)
                    : 0.0f;
    uint32_t vertex = pt_path_vertex_index(job, path, features), next = 0;
    pt_vec3 to_light = pt_negate(path->direction);
    pt_camera_connection camera = {.density = 0.0f};
    bool is_unseen = pt_uses_visibility(scene, features) &&
                     (pt_submesh_tag(scene, surface.submesh) & (PT_RAY_CAMERA | PT_TAG_HOLDOUT));
    if (bounces > 0 && !is_unseen)
        camera = pt_camera_connect(job, surface.position, ray.time,
                                   pt_path_random(job, path, PT_SET_LIGHT(vertex), features));
    shadow->slot = pt_light_path_slot(job, path, &camera,
                                      rich_flags & PT_RICH_CATCHER
                                          ? (uint32_t)PT_LAYER_CAUGHT
                                          : pt_layer_for_tag(job, path->emitter_tag, features));
    shadow->ray.time = ray.time;
    pt_vec4 random = pt_path_random(job, path, PT_SET_SCATTER(vertex), features);
    pt_sampled_bsdf sample = {.wi = to_light};
    float delta_probability = 0.0f, light_cosine = 0.0f;

    /* The vertex is seen from three directions in turn. A loop has the BSDF's code only once. */
    enum { FROM_CAMERA, FROM_LIGHT, FROM_NEXT_VERTEX };
    PT_NO_UNROLL
    for (int view = camera.density > 0.0f && shadow->slot != PT_NONE ? FROM_CAMERA : FROM_LIGHT;
         view <= FROM_NEXT_VERTEX; view++) {
        pt_light_vertex_view_from(job, &surface, eta,
                                  view == FROM_CAMERA  ? camera.direction
                                  : view == FROM_LIGHT ? to_light
                                                       : sample.wi,
                                  view == FROM_CAMERA ? 0.0f : job->settings.regularize, &at,
                                  features);
        if (view == FROM_NEXT_VERTEX)
            break;
        if (view == FROM_CAMERA) {
            bool crosses = at.surface.front != surface.front;
            shadow->medium_stack = crosses ? boundary.after : medium_stack;
            if (pt_light_path_connect(job, path, &at, &camera, crosses, shadow, features))
                next = PT_PATH_CASTS_SHADOW;
            continue;
        }
        if (bounces == 0 && !at.bsdf.lambert)
            pt_bsdf_favor_sharp_lobes(&at.bsdf);
        sample = pt_bsdf_sample(&at.bsdf, at.wo, pt_xyz(random));
        sample.wi = pt_from_local(&at.basis, sample.wi);
        if (!(pt_largest(sample.weight) > 0.0f))
            return next;
        if (pt_sample_passes_through(&at, &sample, features))
            return next |
                   pt_path_pass_through(path, &surface, &boundary, hit->distance, sample.weight);
        if (bounces + 2 > job->settings.max_bounces ||
            (pt_dot(sample.wi, surface.normal) < 0.0f) != sample.crosses ||
            !pt_scattering_is_reversible(&at, to_light, sample.wi))
            return next;
        delta_probability = sample.on_coat   ? at.bsdf.select_coat
                            : sample.crosses ? at.bsdf.select_transmit
                                             : at.bsdf.select_reflect;
        light_cosine = at.wo.z;
    }

    pt_bsdf_value scattered = {.pdf = 0.0f};
    if (sample.pdf > 0.0f)
        scattered = pt_scattering_eval(&at, to_light, sample.crosses);
    pt_vec3 weight =
        sample.pdf > 0.0f
            ? pt_scale(scattered.value, 1.0f / sample.pdf)
            : pt_light_vertex_delta_weight(&at, &sample, delta_probability, light_cosine);
    weight = pt_scale(weight,
                      fabsf(pt_dot(sample.wi, surface.normal) / pt_dot(to_light, surface.normal)));
    /* Russian roulette keeps the path's flux about constant. */
    float survival = pt_min(pt_largest(weight), 1.0f);
    if (bounces == 0) {
        pt_light_path_meet_rivals(job, path, &at, scattered.pdf, ray.time, features);
        survival = pt_light_path_worth(job, path, surface.position);
    }
    if (!(random.w < survival))
        return next;
    path->origin = pt_surface_ray_origin(&surface, sample.crosses);
    path->direction = sample.wi;
    path->throughput = pt_mul(path->throughput, pt_scale(weight, 1.0f / survival));
    path->state++; /* One more bounce. */
    if (sample.crosses)
        pt_path_set_medium_stack(path, boundary.after);
    return pt_largest(path->throughput) > 0.0f ? next | PT_PATH_CONTINUES : next;
}

/* Traces and shades one ray of a light path. The few light paths outside a wavefront all call this
 * one copy, which has every feature. */
PT_NOINLINE_FN uint32_t pt_light_path_step(const pt_job *job, pt_path *path,
                                           pt_shadow_ray *shadow) {
    pt_ray ray = pt_path_ray(job, path->origin, path->direction, path->active_index, path->state,
                             PT_FEATURE_ALL);
    pt_ray_filter filter = {.ray_kinds = PT_RAY_ANY};
    pt_hit hit = pt_bvh_trace_filtered(&job->scene, ray, filter);
    memset(shadow, 0, sizeof *shadow);
    return pt_light_path_shade(job, path, &hit, shadow, PT_FEATURE_ALL);
}

/* The radiance that a light path's shadow ray brings to the camera. */
PT_KERNEL_FN pt_vec3 pt_light_path_arriving(const pt_job *job, const pt_shadow_ray *shadow) {
    pt_transmittance transmittance = pt_ray_transmittance(
        job, shadow->ray,
        pt_uses_medium_stack(&job->scene, PT_FEATURE_ALL) ? shadow->medium_stack : 0, NULL);
    return transmittance.blocker ? pt_splat(0.0f) : pt_mul(shadow->radiance, transmittance.value);
}

/* As pt_path_bounce, for a light path. */
PT_KERNEL_FN bool pt_light_path_bounce(const pt_job *job, pt_path *path, uint32_t *rays) {
    pt_shadow_ray shadow;
    uint32_t next = pt_light_path_step(job, path, &shadow);
    *rays += next & PT_PATH_CASTS_SHADOW ? 2 : 1;
    if (next & PT_PATH_CASTS_SHADOW)
        pt_job_splat_term(job, shadow.slot, shadow.lobe_split, pt_light_path_arriving(job, &shadow),
                          PT_FEATURE_ALL);
    return next & PT_PATH_CONTINUES;
}
