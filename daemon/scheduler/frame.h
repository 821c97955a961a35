/* Pictures of an accumulation at one moment, and what they show. */
#pragma once

#include "daemon/scheduler/provenance.h"
#include "daemon/scheduler/shared_scene.h"

#define PT_MAX_WISHES 64

/* PT_DENOISE_BEST becomes one of the others when the frame is planned. */
typedef enum { PT_DENOISE_NONE, PT_DENOISE_BUILTIN, PT_DENOISE_OIDN, PT_DENOISE_BEST } pt_denoiser;

typedef struct {
    pt_pass pass;
    bool as_bytes;
    bool may_have_alpha; /* Colour gets it, if the background is transparent. */
    pt_denoiser denoiser;
} pt_wish;

typedef struct {
    pt_wish items[PT_MAX_WISHES];
    uint32_t count;
    uint32_t passes;     /* A bit for each that is among them. */
    pt_rectangle picked; /* If it has a size, the one picture is a pt_picked of this pixel. */
    bool film;           /* The sums themselves. */
    bool for_keeping;    /* No client will see it. */
} pt_wishes;

typedef struct {
    pt_resolve_params how;
    void *pixels; /* For PT_DENOISE_OIDN, guides until the frame is finished. */
    pt_denoiser denoiser;
} pt_developed;

typedef struct {
    pt_developed pictures[PT_MAX_WISHES];
    uint32_t picture_count, spp;
    uint64_t epoch, revision, rays;
    double seconds, develop_seconds;
    bool done, is_pick, scaled;
    const pt_named_look *look;
    pt_camera camera;
    pt_settings settings;
    pt_shared_scene *scene; /* Held. */
    pt_provenance provenance;
    bool has_film;
    pt_film_copy film;
    cJSON *uploads; /* Goes with the film. */
    size_t bytes;   /* That were read back. */
} pt_frame;

/* Fills in how each picture is developed, from the rest of the frame. */
bool pt_frame_plan(pt_frame *frame, const pt_wishes *wishes, pt_error *err);
/* On the device's thread. */
bool pt_frame_develop(pt_frame *frame, const pt_film *film, const pt_kernel_scene *scene,
                      const pt_kernel_settings *settings, pt_error *err);
/* On a worker. Pictures that are wider than `max_width` are scaled down. */
bool pt_frame_finish(pt_frame *frame, uint32_t max_width, pt_error *err);
/* Any thread; and then on the loop thread, which also frees the pixels if they are still there. */
void pt_frame_free_pixels(pt_frame *frame);
void pt_frame_free(pt_frame *frame);

/* Fails, naming one, unless a film with these settings has all the passes. */
bool pt_check_passes(const pt_settings *settings, uint32_t passes, pt_error *err);
