/* Whether two films are of the same picture, so that the one with more samples holds all that the
 * other does. */
#pragma once

#include "daemon/checkpoint/checkpoint.h"
#include "daemon/scheduler/scheduler.h"

typedef struct {
    unsigned char digest[32]; /* Of the scene's hash and the camera. */
    pt_settings settings;
} pt_film_identity;

bool pt_film_identity_of_checkpoint(pt_film_identity *identity, const pt_checkpoint *checkpoint,
                                    pt_error *err);
bool pt_film_identity_of_frame(pt_film_identity *identity, const pt_frame *frame, pt_error *err);
bool pt_film_identity_of_accumulation(pt_film_identity *identity,
                                      const pt_accumulation *accumulation, pt_error *err);
bool pt_film_identity_equal(const pt_film_identity *a, const pt_film_identity *b);
