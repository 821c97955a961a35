/* A checkpoint directory: a folder of films below the state folder. Each is NAME.film, where %XX
 * stands for a byte that a file's name cannot hold. All functions but the first two wait for the
 * disk, so they must not run on the loop thread. */
#pragma once

#include "daemon/store/stored_file.h"

#include <limits.h>

typedef struct {
    char folder[PATH_MAX - 2 * NAME_MAX];
    int daemon_index; /* Tells apart the drafts of the daemons that share the folder. */
} pt_checkpoint_directory;

typedef struct {
    char name[NAME_MAX + 1];
    uint64_t size;
    double saved; /* In seconds since 1970. */
    uint64_t crashes;
} pt_checkpoint_entry;

/* The folder is STATE/below. It is made at the first write. */
bool pt_checkpoint_directory_init(pt_checkpoint_directory *directory, const char *state,
                                  const char *below, int daemon_index, pt_error *err);
/* Fails if the name is too long. */
bool pt_checkpoint_directory_path(const pt_checkpoint_directory *directory, const char *name,
                                  char path[PATH_MAX], pt_error *err);

/* A checkpoint is written to a draft, which a rename then puts in its place. So the file is
 * replaced whole or not at all, even if the power fails. The steps are apart so that many
 * checkpoints can share the waits for the disk. Set the members up to `number`, and zero the rest.
 */
typedef struct {
    const pt_checkpoint_directory *directory;
    const char *name;
    unsigned number; /* Tells apart the drafts that this daemon has at one time. */
    bool is_open;
    int descriptor;
} pt_checkpoint_draft;

/* Returns without waiting for the bytes to reach the disk. */
bool pt_checkpoint_draft_write(pt_checkpoint_draft *draft, const pt_buffer *file, pt_error *err);
bool pt_checkpoint_draft_sync(pt_checkpoint_draft *draft, pt_error *err);
/* The new name survives a power cut after pt_sync_folder. */
bool pt_checkpoint_draft_commit(pt_checkpoint_draft *draft, pt_error *err);
/* Deletes the draft unless it was committed. Call after a failure too. */
void pt_checkpoint_draft_close(pt_checkpoint_draft *draft);
/* Deletes the drafts that an earlier daemon with this index left when it was killed. */
void pt_checkpoint_directory_remove_drafts(const pt_checkpoint_directory *directory);

/* Gives a checkpoint a second name, which must be new. */
bool pt_checkpoint_directory_link(const pt_checkpoint_directory *directory, const char *name,
                                  const char *second_name, pt_error *err);
bool pt_checkpoint_directory_remove(const pt_checkpoint_directory *directory, const char *name,
                                    pt_error *err);
/* Appends a pt_checkpoint_entry for each checkpoint, the oldest first. */
bool pt_checkpoint_directory_list(const pt_checkpoint_directory *directory, pt_buffer *items,
                                  pt_error *err);

/* Counts one more time that a checkpoint's view has brought the device down. The count is the size
 * of NAME.film.crashes. */
void pt_checkpoint_directory_count_crash(const pt_checkpoint_directory *directory,
                                         const char *name);
