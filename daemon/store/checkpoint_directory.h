/* A checkpoint directory: a folder of films below the state folder. Each is NAME.film, where %XX
 * stands for a byte that a file's name cannot hold. All functions but the first two wait for the
 * disk, so they must not run on the loop thread. */
#pragma once

#include "daemon/store/stored_file.h"

#include <limits.h>

typedef struct {
    char folder[PATH_MAX - 2 * NAME_MAX];
    int daemon_index; /* Tells apart the temporary files of the daemons that share the folder. */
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

/* Replaces the file whole or not at all, even if the power fails. One thread at a time. */
bool pt_checkpoint_directory_write(const pt_checkpoint_directory *directory, const char *name,
                                   const pt_buffer *file, pt_error *err);
bool pt_checkpoint_directory_remove(const pt_checkpoint_directory *directory, const char *name,
                                    pt_error *err);
/* Appends a pt_checkpoint_entry for each checkpoint, the oldest first. */
bool pt_checkpoint_directory_list(const pt_checkpoint_directory *directory, pt_buffer *items,
                                  pt_error *err);

/* Counts one more time that a checkpoint's view has brought the device down. The count is the size
 * of NAME.film.crashes. */
void pt_checkpoint_directory_count_crash(const pt_checkpoint_directory *directory,
                                         const char *name);
