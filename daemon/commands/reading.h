/* A request that only reads a scene or its uploads, and does so on the codec pool. */
#pragma once

#include "daemon/commands/params.h"
#include "daemon/commands/service.h"

typedef struct {
    pt_shared_scene *shared; /* May be NULL. */
    pt_upload_set *uploads;  /* May be NULL. */
    cJSON *params;           /* A copy of the request's, which may be abandoned meanwhile. */
    pt_reply reply;
} pt_reading;

/* Completes the reply, on the codec pool. */
typedef bool pt_reader(pt_reading *reading, pt_error *err);

/* Makes the call a job. It retains the scene and the uploads, and takes the reply so far. */
bool pt_reading_start(pt_workers *codec_pool, pt_call *call, pt_reading reading, pt_reader *read,
                      pt_error *err);
