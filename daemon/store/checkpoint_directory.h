/* A checkpoint directory: a folder of films below the state folder. Each is NAME.film, where %XX
 * stands for a byte that a file's name cannot hold. All functions but the first two wait for the
 * disk, so they must not run on the loop thread. */
#pragma once

#include "daemon/store/stored_file.h"

#include <limits.h>

typedef struct {
    char folder[PATH_MAX - 2 * NAME_MAX];
    int tenant; /* Tells apart the temporary files of the daemons that share the folder. */
} pt_shelf;

typedef struct {
    char name[NAME_MAX + 1];
    uint64_t size;
    double saved; /* In seconds since 1970. */
    uint64_t crashes;
} pt_shelf_item;

/* The folder is STATE/below. It is made at the first write. */
bool pt_shelf_init(pt_shelf *directory, const char *state, const char *below, int tenant,
                   pt_error *err);
/* Fails if the name is too long. */
bool pt_shelf_path(const pt_shelf *directory, const char *name, char path[PATH_MAX], pt_error *err);

/* Replaces the file whole or not at all, even if the power fails. One thread at a time. */
bool pt_shelf_write(const pt_shelf *directory, const char *name, const pt_buffer *file,
                    pt_error *err);
bool pt_shelf_remove(const pt_shelf *directory, const char *name, pt_error *err);
/* Appends a pt_shelf_item for each checkpoint, the oldest first. */
bool pt_shelf_list(const pt_shelf *directory, pt_buffer *items, pt_error *err);

/* Counts one more time that a checkpoint's view has brought the device down. The count is the size
 * of NAME.film.crashes. */
void pt_shelf_count_crash(const pt_shelf *directory, const char *name);
