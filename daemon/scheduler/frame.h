/* A frame: the images resolved from an accumulation's film at one moment, and the state that they
 * show. */
#pragma once

#include "daemon/scheduler/destination.h"
#include "daemon/scheduler/frame_labels.h"
#include "daemon/scheduler/provenance.h"
#include "daemon/scheduler/shared_scene.h"

#define PT_MAX_OUTPUT_SPECS 64

/* pt_frame_plan turns PT_DENOISE_BEST into one of the two denoisers. */
typedef enum { PT_DENOISE_NONE, PT_DENOISE_BUILTIN, PT_DENOISE_OIDN, PT_DENOISE_BEST } pt_denoiser;

/* An output spec: one image that a frame is to have. */
typedef struct {
    pt_pass pass;
    bool as_bytes;       /* 8 bits a channel for display, in place of floats or ids. */
    bool has_16_bits;    /* With as_bytes: 16 bits in place of those 8. */
    bool may_have_alpha; /* The colour pass then has alpha, if the background is transparent. */
    bool is_acescg;      /* As in pt_resolve_params. */
    pt_denoiser denoiser;
    char group[PT_GROUP_NAME_SIZE]; /* For PT_PASS_LIGHT. */
    size_t offset;                  /* Of the image in the destination, if there is one. */
} pt_output_spec;

/* All that a frame is to have. */
typedef struct {
    pt_output_spec items[PT_MAX_OUTPUT_SPECS];
    uint32_t count;
    uint32_t passes; /* These two are what the film must keep for the items, as in pt_settings. */
    pt_light_groups groups;
    pt_label_spec labels;
    pt_destination *destination; /* For the images of a batch; NULL gives each its own `pixels`. */
    pt_rectangle picked; /* If this has a width, the only image is a pt_picked for this pixel. */
    bool film;           /* Copy the film's integer sums too. */
    bool for_checkpoint; /* No client receives the frame, so it does not count as delivered. */
} pt_output_specs;

/* The image that one output spec asked for. */
typedef struct {
    pt_pass pass; /* As it was asked for. `how` has the colour in place of PT_PASS_DENOISED. */
    bool is_resolved;
    pt_resolve_params how;
    void *pixels;      /* With PT_OIDN_ON_HOST, an array of pt_guide until pt_frame_finish. */
    char *destination; /* If this is set, the finished image is there and not in `pixels`. */
    pt_denoiser denoiser;
    pt_oidn_place oidn;
    const char *denoiser_backend; /* Where the denoiser runs: "cuda" or "cpu". */
} pt_resolved_image;

typedef struct {
    pt_resolved_image images[PT_MAX_OUTPUT_SPECS];
    uint32_t image_count, spp;
    uint32_t more_pictures;      /* In a batch: how many pictures each image has below the first. */
    pt_destination *destination; /* Retained, or NULL. */
    uint64_t epoch, revision, rays;
    double seconds;         /* Of device time for the samples. */
    double resolve_seconds; /* For resolving the images and copying them to the host. */
    double oidn_seconds;    /* For Open Image Denoise, in pt_frame_finish. */
    bool done, is_pick;
    bool is_resolved;
    uint32_t resolved_images;
    pt_resolve_progress progress; /* Of the image after those. */
    bool scaled;                  /* pt_frame_finish has scaled the images down. */
    pt_frame_labels labels;
    const pt_named_look *look;
    pt_camera camera;
    pt_settings settings;
    pt_shared_scene *scene; /* Retained. */
    pt_provenance provenance;
    bool has_film;
    pt_film_copy film;
    cJSON *uploads; /* With has_film: the scene's uploaded files, for the checkpoint's header. */
    size_t bytes;   /* Copied from the device. */
} pt_frame;

/* Adds an item like `spec` for each pass and light group, in order. `spec.denoiser` goes to the
 * pass `denoised` if that is among them, and else to the colour and the alpha. There must be room.
 */
void pt_output_specs_add(pt_output_specs *specs, pt_output_spec spec, uint32_t passes,
                         const pt_light_groups *groups);
uint32_t pt_output_spec_channels(const pt_output_spec *spec, const pt_settings *settings);

/* Fills in the resolve parameters of each image, from the output specs and the frame's settings. */
bool pt_frame_plan(pt_frame *frame, const pt_output_specs *specs, const pt_device *device,
                   pt_error *err);
/* Does the next millisecond or so of resolving the planned images and copying them to the host, and
 * sets `is_resolved` at the end. On a thread of the device. */
bool pt_frame_resolve_step(pt_frame *frame, const pt_film *film, const pt_pose *pose,
                           const pt_kernel_settings *settings, pt_error *err);
/* Runs Open Image Denoise for images with PT_OIDN_ON_HOST, and scales down images that are wider
 * than `max_width`. On a worker. */
bool pt_frame_finish(pt_frame *frame, uint32_t max_width, const atomic_bool *cancelled,
                     pt_error *err);
/* Frees the large buffers early, on any thread. pt_frame_free must still follow. */
void pt_frame_free_pixels(pt_frame *frame);
/* Frees the buffers that are left, and releases the scene. Loop thread only. */
void pt_frame_free(pt_frame *frame);

/* As pt_pass_name, for one of the frame's images. */
const char *pt_frame_pass_name(const pt_frame *frame, const pt_resolved_image *image,
                               char name[PT_PASS_NAME_SIZE]);
/* The millimetres that the picture's width stands for, or 0 if the camera's keys have no sensor. */
double pt_frame_sensor_width(const pt_frame *frame);

/* The size of the frame's images, or of its region if it has none. */
pt_rectangle pt_frame_size(const pt_frame *frame);

/* Whether any output needs samples. Labels and the passes of a pixel's centre do not. */
bool pt_output_specs_need_samples(const pt_output_specs *specs);
/* For a render whose outputs need no samples: settings that give the same outputs from a film of no
 * layers, in one turn and with no path traced. */
pt_settings pt_settings_without_samples(const pt_settings *settings);
/* Makes a frame that came of those settings describe the render that was asked for. Its rays and
 * seconds become those of its passes and labels. */
void pt_frame_restore_settings(pt_frame *frame, const pt_settings *asked);

/* Whether the film of a render that is to give only these outputs should have guide layers: see
 * pt_settings.guide_layers. */
bool pt_settings_want_guide_layers(const pt_settings *settings, const pt_output_specs *specs,
                                   pt_device *device);
/* Adds to the settings those of the specs' passes that could not be read otherwise. */
void pt_settings_keep_passes(pt_settings *settings, const pt_output_specs *specs);
/* Whether a film with these settings lacks one of the specs' passes, which is then named. */
bool pt_settings_lack_pass(const pt_settings *settings, const pt_output_specs *specs,
                           char name[PT_PASS_NAME_SIZE]);
/* The same as an error, for a view. */
bool pt_settings_check_passes(const pt_settings *settings, const pt_output_specs *specs,
                              pt_error *err);
