/* The checkpoint manager owns the checkpoints in the state folder: those that clients save by name,
 * and the autosaves of views, which it resumes at the next start. Loop thread only. */
#pragma once

#include "daemon/checkpoint/restore.h"
#include "daemon/store/checkpoint_directory.h"

/* A view that was on the device when the device failed this often is not resumed again. */
enum { PT_MOST_CRASHES = 2 };

typedef struct pt_save pt_save;

/* Set the members up to `resumed`, and zero the rest. */
typedef struct {
    pt_registry *registry;
    pt_uploads *uploads;
    const char *state;              /* The state folder. With NULL, nothing is saved. */
    void (*resumed)(void *manager); /* Called when the last autosave has been resumed or refused. */

    pt_error unusable; /* Why the two directories could not be opened, if so. */
    pt_checkpoint_directory named, views;
    pt_workers *disk; /* One thread, so that writes and removals happen in the order asked for. */

    pt_buffer autosaves;    /* The entries of `views` that the last run left. */
    uint32_t next_autosave; /* The index of the entry that is being resumed. */
    pt_restore *resuming;   /* NULL once all entries have been tried. */

    pt_save *save; /* The autosave under way. Views are saved one at a time. */
    pt_view *saving;
    bool closing;
} pt_checkpoint_manager;

/* Starts to resume the autosaves. It reads the state folder, so call it before the loop runs. */
bool pt_checkpoint_manager_start(pt_checkpoint_manager *manager, uv_loop_t *loop, pt_error *err);
/* The directory of the checkpoints that clients save by name. */
const pt_checkpoint_directory *pt_checkpoint_manager_directory(const pt_checkpoint_manager *manager,
                                                               pt_error *err);
/* Starts the autosave that is most overdue. A `period` of 0 saves views only at the exit. */
void pt_checkpoint_manager_tick(pt_checkpoint_manager *manager, double period);
/* Saves the views for the last time. Call until it returns true. From then on, deleting a view
 * leaves its autosave in place. */
bool pt_checkpoint_manager_close(pt_checkpoint_manager *manager);
/* Call when the loop has run dry, and then run the loop once more. */
void pt_checkpoint_manager_destroy(pt_checkpoint_manager *manager);

/* For pt_checkpoint_manager_start: resumes the autosaves from `next_autosave` on, one after
 * another. */
void pt_autosaves_resume(pt_checkpoint_manager *manager);

typedef struct {
    const pt_checkpoint_directory *directory;
    const char *name;
    pt_account *account; /* Of the client that asked; NULL for an autosave. */
    bool is_autosave;    /* The header then has the view's name, and its ttl and its scene's. */
    /* Gets the frame, whose pixels are already freed, and the file's size; or an error. */
    void (*finished)(void *context, const pt_frame *frame, size_t size, const pt_error *err);
    void *context;
} pt_save_params;

/* Saves the view at the end of its current iteration, when all active pixels have equal samples. */
pt_save *pt_save_start(pt_checkpoint_manager *manager, pt_view *view, const pt_save_params *params,
                       pt_error *err);
/* `finished` will not be called. A write that has begun goes on. */
void pt_save_abandon(pt_save *save);
