/* Post-processing of a frame's images on the host: Open Image Denoise, where the device has not run
 * it, and scaling down. */
#include "daemon/scheduler/frame.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "daemon/scene/sync/textures.h"
#include "gpu/kernel/film/resolve.h"
#include "gpu/oidn/oidn.h"

#include <stdlib.h>

/* Replaces the caught shadow in the guides' alpha by a denoised one. The shadow's own guides follow
 * those of the colour: see pt_denoise_shadow_guides_kernel. */
static bool denoise_shadow(pt_guide *guides, pt_rectangle area, const atomic_bool *cancelled,
                           pt_error *err) {
    size_t count = (size_t)area.width * area.height;
    pt_guide *shadows = guides + count;
    for (size_t i = 0; i < count; i++)
        guides[i].color.w -= shadows[i].color.w * shadows[i].color.x;
    if (!pt_oidn_denoise_on_host(shadows, area.width, area.height, cancelled, err))
        return false;
    for (size_t i = 0; i < count; i++)
        guides[i].color.w = pt_clamp(
            guides[i].color.w + shadows[i].color.w * pt_mean(pt_xyz(shadows[i].color)), 0, 1);
    return true;
}

/* Denoises the guides, and turns their colour into the image with the device's own resolve code,
 * so that exposure, tone map and look come out the same. */
static bool denoise(pt_frame *frame, pt_resolved_image *image, const atomic_bool *cancelled,
                    pt_error *err) {
    const pt_rectangle *region = &image->how.region;
    pt_guide *guides = image->pixels;
    pt_resolve_target target = {.how = image->how};
    pt_host_texture host;
    if (frame->look)
        target.how.look.table = pt_host_texture_open(&host, &frame->look->table);
    pt_rectangle area = pt_settings_film_shape(&frame->settings, false).area;
    double start = pt_now();
    if (image->how.pass == PT_PASS_COLOR &&
        !pt_oidn_denoise_on_host(guides, area.width, area.height, cancelled, err))
        return false;
    if (pt_guide_set_count(&image->how, frame->scene->scene->catches_shadows) > 1 &&
        !denoise_shadow(guides, area, cancelled, err))
        return false;
    frame->oidn_seconds += pt_now() - start;
    target.output = pt_alloc(1, pt_resolved_bytes(&target.how), err);
    if (!target.output)
        return false;
    for (size_t row = 0; row < region->height; row++)
        for (size_t column = 0; column < region->width; column++)
            pt_write_color_or_alpha(&target, row * region->width + column,
                                    guides[(row + region->top - area.top) * area.width + column +
                                           region->left - area.left]
                                        .color);
    free(guides);
    image->pixels = target.output;
    return !image->destination ||
           pt_device_copy(frame->destination->device, image->destination, image->pixels,
                          pt_resolved_bytes(&target.how), err);
}

typedef struct {
    const pt_resolved_image *from;
    void *pixels;
    uint32_t width, height;
} downscale;

/* When a line of `from` pixels shrinks to `to` pixels: the first source pixel of pixel i. */
static size_t first_source_pixel(size_t i, size_t from, size_t to) {
    return i * from / to;
}

static float channel_at(const pt_resolved_image *image, size_t index) {
    if (image->how.has_16_bits)
        return ((const uint16_t *)image->pixels)[index];
    return image->how.as_bytes ? (float)((const uint8_t *)image->pixels)[index]
                               : ((const float *)image->pixels)[index];
}

/* Colours get a box filter. Other passes take one pixel's value, as ids and depths do not
 * blend. */
static void scale_rows(void *context, size_t begin, size_t end) {
    const downscale *s = context;
    const pt_resolve_params *how = &s->from->how;
    size_t width = how->region.width, height = how->region.height, channels = how->channels,
           size = channels * pt_channel_bytes(how);
    for (size_t i = begin * s->width; i < end * s->width; i++) {
        size_t left = first_source_pixel(i % s->width, width, s->width),
               right = first_source_pixel(i % s->width + 1, width, s->width);
        size_t top = first_source_pixel(i / s->width, height, s->height),
               bottom = first_source_pixel(i / s->width + 1, height, s->height);
        if (!(PT_PASSES_OF_COLORS >> how->pass & 1)) {
            memcpy((char *)s->pixels + i * size,
                   (const char *)s->from->pixels +
                       ((top + bottom) / 2 * width + (left + right) / 2) * size,
                   size);
            continue;
        }
        float sums[4] = {0}, share = 1.0f / (float)((right - left) * (bottom - top));
        for (size_t y = top; y < bottom; y++)
            for (size_t at = (y * width + left) * channels; at < (y * width + right) * channels;
                 at += channels)
                for (size_t c = 0; c < channels; c++)
                    sums[c] += channel_at(s->from, at + c);
        for (size_t c = 0; c < channels; c++) {
            if (how->has_16_bits)
                ((uint16_t *)s->pixels)[i * channels + c] =
                    (uint16_t)fminf(pt_fma(sums[c], share, 0.5f), UINT16_MAX);
            else if (how->as_bytes)
                ((uint8_t *)s->pixels)[i * channels + c] = (uint8_t)pt_fma(sums[c], share, 0.5f);
            else
                ((float *)s->pixels)[i * channels + c] = sums[c] * share;
        }
    }
}

static bool scale_down(pt_resolved_image *image, uint32_t width, pt_error *err) {
    pt_resolve_params how = image->how;
    uint32_t height =
        (uint32_t)fmax(round((double)how.region.height * width / how.region.width), 1);
    how.region = (pt_rectangle){.width = width, .height = height};
    downscale s = {.from = image,
                   .pixels = pt_alloc(1, pt_resolved_bytes(&how), err),
                   .width = width,
                   .height = height};
    if (!s.pixels)
        return false;
    pt_parallel_for(s.height, s.height / 8 + 16, scale_rows, &s);
    free(image->pixels);
    image->how = how;
    image->pixels = s.pixels;
    return true;
}

bool pt_frame_finish(pt_frame *frame, uint32_t max_width, const atomic_bool *cancelled,
                     pt_error *err) {
    for (pt_resolved_image *image = frame->images; image < frame->images + frame->image_count;
         image++) {
        if (*cancelled)
            return pt_fail(err, PT_E_CANCELLED, "the frame is no longer wanted");
        if (image->oidn == PT_OIDN_ON_HOST && !denoise(frame, image, cancelled, err))
            return false;
        frame->scaled = image->how.region.width > max_width;
        if (frame->scaled && !scale_down(image, max_width, err))
            return false;
    }
    return true;
}
