/* What a save by name does about the checkpoint that already has the name. Both functions wait for
 * the disk. */
#pragma once

#include "daemon/checkpoint/checkpoint.h"
#include "daemon/store/checkpoint_directory.h"

typedef struct {
    enum {
        PT_REPLACE,
        PT_KEEP,      /* It is sound, and has more samples of the same picture. */
        PT_SET_ASIDE, /* This build may be unable to load it through no fault of the user's. */
    } action;
    uint32_t spp; /* These two are set with PT_KEEP. */
    size_t size;
} pt_replacement;

/* Decides what becomes of the checkpoint `name` if `frame` is saved under that name. */
bool pt_replacement_decide(pt_replacement *replacement, const pt_checkpoint_directory *directory,
                           const char *name, const pt_frame *frame, pt_error *err);
/* Gives the checkpoint a new second name, so that it outlives its replacement. */
bool pt_replacement_set_aside(const pt_checkpoint_directory *directory, const char *name,
                              char second_name[PT_NAME_SIZE], pt_error *err);
