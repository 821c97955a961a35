/* Pictures of an accumulation at one moment, and what they show. */
#pragma once

#include "daemon/render/settings.h"
#include "daemon/render/shared_scene.h"

#define PT_MAX_WISHES 64

typedef struct {
    pt_pass pass;
    bool as_bytes;
    bool may_have_alpha; /* Colour gets it, if the background is transparent. */
} pt_wish;

typedef struct {
    pt_wish items[PT_MAX_WISHES];
    uint32_t count;
    uint32_t passes; /* A bit for each that is among them. */
} pt_wishes;

typedef struct {
    pt_development how;
    void *pixels;
} pt_developed;

typedef struct {
    pt_developed pictures[PT_MAX_WISHES];
    uint32_t picture_count, spp;
    uint64_t epoch, revision, rays;
    double seconds;
    bool done;
    pt_camera camera;
    pt_settings settings;
    pt_shared_scene *scene; /* Held. */
} pt_frame;

/* Fills in how each picture is developed, from the rest of the frame. */
bool pt_frame_plan(pt_frame *frame, const pt_wishes *wishes, pt_error *err);
/* On the device's thread. */
bool pt_frame_develop(pt_frame *frame, const pt_film *film, const pt_kernel_scene *scene,
                      const pt_kernel_settings *settings, pt_error *err);
/* Any thread; and then on the loop thread, which also frees the pixels if they are still there. */
void pt_frame_free_pixels(pt_frame *frame);
void pt_frame_free(pt_frame *frame);

/* Fails, naming one, unless a film with these settings has all the passes. */
bool pt_check_passes(const pt_settings *settings, uint32_t passes, pt_error *err);
