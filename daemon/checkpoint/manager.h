/* The checkpoint manager owns the checkpoints in the state folder: those that clients save by name,
 * and the autosaves of views, which it resumes at the next start. Loop thread only. */
#pragma once

#include "daemon/checkpoint/identity.h"
#include "daemon/checkpoint/restore.h"
#include "daemon/store/checkpoint_directory.h"

/* A view that was on the device when the device failed this often is not resumed again. */
enum { PT_MOST_CRASHES = 2 };

/* The most saves that are written together, and so the most drafts at one time. */
enum { PT_MOST_SAVES_IN_A_BATCH = 64 };

typedef struct pt_save pt_save;

/* An autosave that an earlier run left. */
typedef struct {
    pt_checkpoint_entry file;
    enum {
        PT_AUTOSAVE_LEFT,    /* In place, for a view that turns out to have its picture. */
        PT_AUTOSAVE_REFUSED, /* In place, and not to be touched in this run. */
        PT_AUTOSAVE_GONE,    /* A view has taken it, or a better save has replaced it. */
    } state;
    /* From its header. These are zeroed if that cannot be read. */
    char view[PT_NAME_SIZE];
    uint32_t spp;
    pt_film_identity identity;
    double picture_saved; /* The latest `file.saved` among the autosaves of its view and picture. */
} pt_old_autosave;

/* Set the members up to `resumed`, and zero the rest. */
typedef struct {
    pt_registry *registry;
    pt_uploads *uploads;
    const char *state;              /* The state folder. With NULL, nothing is saved. */
    void (*resumed)(void *manager); /* Called when the last autosave has been resumed or refused. */

    pt_error unusable; /* Why the two directories could not be opened, if so. */
    pt_checkpoint_directory named, views;
    pt_workers *disk; /* One thread, so that writes and removals happen in the order asked for. */

    pt_buffer autosaves;    /* Of pt_old_autosave, in the order in which they are resumed. */
    uint32_t next_autosave; /* The index of the entry that is being resumed. */
    pt_restore *resuming;   /* NULL once all entries have been tried. */
    /* After that, one autosave at a time may be resumed into a view that a client has made. */
    struct {
        pt_restore *restore; /* NULL if none is. */
        pt_old_autosave *autosave;
        pt_view *view;
    } late;

    pt_list unwritten; /* The saves that have their films, and wait for the next batch. */
    pt_save *batch[PT_MOST_SAVES_IN_A_BATCH]; /* The saves that the disk thread has. */
    uint32_t batch_count;
    pt_task batch_task;
    /* The host memory that the autosaves under way need: see pt_save_has_room. */
    size_t small_save_bytes;
    bool has_large_save;
    bool has_backlog; /* Some views that are due had to wait for that memory. */
    bool closing;
} pt_checkpoint_manager;

/* Starts to resume the autosaves. It reads the state folder, so call it before the loop runs. */
bool pt_checkpoint_manager_start(pt_checkpoint_manager *manager, uv_loop_t *loop, pt_error *err);
/* The directory of the checkpoints that clients save by name. */
const pt_checkpoint_directory *pt_checkpoint_manager_directory(const pt_checkpoint_manager *manager,
                                                               pt_error *err);
/* Starts the autosaves that are due. A `period` of 0 saves views only at the exit. */
void pt_checkpoint_manager_tick(pt_checkpoint_manager *manager, double period);
/* Whether no ttl may run out now, since clients cannot use their views: while the autosaves are
 * resumed at the start, and while the views are saved at the exit. */
bool pt_checkpoint_manager_suspends_ttl(const pt_checkpoint_manager *manager);
/* Saves the views for the last time. Call until it returns true. From then on, deleting a view
 * leaves its autosave in place. */
bool pt_checkpoint_manager_close(pt_checkpoint_manager *manager);
/* Call when the loop has run dry, and then run the loop once more. */
void pt_checkpoint_manager_destroy(pt_checkpoint_manager *manager);

/* Deletes a file of `views`, after any write that has been asked for. */
void pt_autosave_remove(pt_checkpoint_manager *manager, const char *name);

/* resume.c */

/* Fills in `autosaves`. Waits for the disk. */
bool pt_autosaves_list(pt_checkpoint_manager *manager, pt_error *err);
/* Resumes the autosaves from `next_autosave` on, one after another. */
void pt_autosaves_resume(pt_checkpoint_manager *manager);
/* If an autosave that was left in place has this view's name and picture, the view goes on from it.
 * That happens when the scene's files were missing at the start, and a client has loaded them
 * since. */
void pt_autosaves_match(pt_checkpoint_manager *manager, pt_view *view);
/* Deletes the autosaves that were left in place and hold no sample that the view's own lacks. */
void pt_autosaves_remove_superseded(pt_checkpoint_manager *manager, const pt_view *view);

/* save.c */

/* After a failure, only `manager` is set. */
typedef struct {
    pt_checkpoint_manager *manager;
    uint32_t spp; /* These two are of the file that now has the name. */
    size_t size;
    uint64_t revision;
    double ttl, scene_ttl;        /* As an autosave's header has them. */
    bool is_kept;                 /* The file that had the name was better, and has stayed. */
    char set_aside[PT_NAME_SIZE]; /* The new name of the file that had the name; or empty. */
} pt_save_result;

typedef struct {
    const pt_checkpoint_directory *directory;
    const char *name;
    pt_account *account; /* Of the client that asked; NULL for an autosave. */
    bool is_autosave;    /* The header then has the view's name, and its ttl and its scene's. */
    /* After a failure, which sets err->kind, no checkpoint has changed. */
    void (*finished)(void *context, const pt_save_result *result, const pt_error *err);
    void *context;
} pt_save_params;

/* Saves the view at the end of its current iteration, when all active pixels have equal samples. */
pt_save *pt_save_start(pt_checkpoint_manager *manager, pt_view *view, const pt_save_params *params,
                       pt_error *err);
/* Whether the autosaves under way leave enough host memory for one of this view. */
bool pt_save_has_room(const pt_checkpoint_manager *manager, const pt_view *view);
/* Whether the film has yet to be read back. */
bool pt_save_needs_device(const pt_save *save);
/* Makes sure that the save changes no checkpoint, or returns false if it is too late for that.
 * After true, abandon the save. */
bool pt_save_try_stop(pt_save *save);
/* `finished` will not be called. The save changes no checkpoint, unless it is too late for that. */
void pt_save_abandon(pt_save *save);
