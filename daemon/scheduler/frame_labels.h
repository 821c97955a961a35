/* A frame's labels, and the table of objects on the device that they and some passes need. */
#pragma once

#include "daemon/scene/labels.h"
#include "daemon/scheduler/settings.h"

/* What a request can ask of each label. */
enum {
    PT_LABEL_MATRIX = 1 << 0,
    PT_LABEL_BOX = 1 << 1,
    PT_LABEL_MASK = 1 << 2,
    PT_LABEL_AMODAL_BOX = 1 << 3,
    PT_LABEL_AMODAL_MASK = 1 << 4,
    PT_LABEL_VISIBLE_SHARE = 1 << 5,
    PT_LABELS_ALL = (1 << 6) - 1,
    PT_LABELS_VISIBLE = PT_LABEL_BOX | PT_LABEL_MASK | PT_LABEL_VISIBLE_SHARE,
    PT_LABELS_AMODAL = PT_LABEL_AMODAL_BOX | PT_LABEL_AMODAL_MASK | PT_LABEL_VISIBLE_SHARE,
};

typedef struct {
    uint32_t kinds; /* PT_LABEL_*; 0 for no labels. */
    double amodal_margin;
} pt_label_spec;

/* Set `spec`, and zero the rest. */
typedef struct {
    pt_label_spec spec;
    pt_label_set set;
    pt_allocations resident;
    const pt_kernel_object *objects; /* On the device, once `resident` has a device. */
    uint32_t margin_x, margin_y;     /* As in pt_label_job. */
    pt_label_progress progress;
    uint64_t rays;
} pt_frame_labels;

/* Makes the set and uploads its objects, unless that has been done. */
bool pt_frame_labels_prepare(pt_frame_labels *labels, const pt_pose *pose,
                             const pt_settings *settings, pt_error *err);
/* Does the next millisecond or so of finding the masks, and sets progress.is_done at the end. The
 * film lends only its stream. */
bool pt_frame_labels_step(pt_frame_labels *labels, const pt_settings *settings, const pt_film *film,
                          const pt_pose *pose, const pt_kernel_settings *kernel_settings,
                          pt_error *err);
void pt_frame_labels_free(pt_frame_labels *labels);
