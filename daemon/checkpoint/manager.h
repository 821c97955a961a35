/* Keeps checkpoints in the state folder: those that clients name, and by itself those of views,
 * which it resumes at the next start. Loop thread only. */
#pragma once

#include "daemon/checkpoint/restore.h"
#include "daemon/store/checkpoint_directory.h"

typedef struct pt_save pt_save;

/* Set the first four, and zero the rest. */
typedef struct {
    pt_registry *registry;
    pt_uploads *uploads;
    const char *state; /* NULL keeps nothing. */
    void (*resumed)(void *keeper);

    pt_error unusable; /* Why there are no shelves, if there are none. */
    pt_shelf named, views;
    pt_workers *disk; /* One thread, so that files change in the order of their causes. */

    pt_buffer found; /* pt_shelf_item: the views of the last run, */
    uint32_t next;   /* of which this one is being resumed by: */
    pt_restore *resuming;

    pt_save *save; /* Of one view at a time. */
    pt_view *saving;
    bool closing;
} pt_keeper;

/* Reads the folder, so call it before the loop runs. */
bool pt_keeper_start(pt_keeper *keeper, uv_loop_t *loop, pt_error *err);
/* The one for named checkpoints. */
const pt_shelf *pt_keeper_shelf(const pt_keeper *keeper, pt_error *err);
/* Starts what is due. A period of 0 saves views only at the end. */
void pt_keeper_tick(pt_keeper *keeper, double period);
/* Saves the views for the last time. Call it until it returns true; then their files stay. */
bool pt_keeper_close(pt_keeper *keeper);
/* As pt_workers_destroy. */
void pt_keeper_destroy(pt_keeper *keeper);

typedef struct {
    const pt_shelf *shelf;
    const char *name;
    bool to_resume; /* It then has the view's name and ttl too. */
    /* Gets the frame, with no pixels, and the file's size; or an error. */
    void (*finished)(void *context, const pt_frame *frame, size_t size, const pt_error *err);
    void *context;
} pt_save_order;

/* Saves the view when its pixels next have equal samples. */
pt_save *pt_save_start(pt_keeper *keeper, pt_view *view, const pt_save_order *order, pt_error *err);
/* `finished` will not be called. If the writing has begun, it goes on. */
void pt_save_abandon(pt_save *save);
