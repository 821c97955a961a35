/* The key `labels`: reading what a request asks for, and describing a frame's labels in JSON. */
#pragma once

#include "daemon/scheduler/frame.h"

pt_label_spec pt_labels_read(const cJSON *params);
/* Adds `labels` to `result`, if the frame has any. It takes a while, so not on the loop thread. */
bool pt_labels_describe(const pt_frame *frame, cJSON *result, pt_error *err);
