/* A folder of films in the state folder: NAME.film, where %XX stands for what a file's name cannot
 * hold. All but pt_shelf_init and pt_shelf_path wait for the disk. */
#pragma once

#include "base/buffer.h"

#include <limits.h>

typedef struct {
    char folder[PATH_MAX - 2 * NAME_MAX];
    int tenant; /* Tells apart the daemons that share it. */
} pt_shelf;

typedef struct {
    char name[NAME_MAX + 1];
    uint64_t size;
    double saved; /* In seconds since 1970. */
    uint64_t crashes;
} pt_shelf_item;

/* The folder is STATE/below. It is made at the first write. */
bool pt_shelf_init(pt_shelf *shelf, const char *state, const char *below, int tenant,
                   pt_error *err);
bool pt_shelf_path(const pt_shelf *shelf, const char *name, char path[PATH_MAX], pt_error *err);

/* Whole or not at all, even if the power fails. One thread at a time. */
bool pt_shelf_write(const pt_shelf *shelf, const char *name, const pt_buffer *file, pt_error *err);
bool pt_shelf_remove(const pt_shelf *shelf, const char *name, pt_error *err);
/* Appends a pt_shelf_item for each, the oldest first. */
bool pt_shelf_list(const pt_shelf *shelf, pt_buffer *items, pt_error *err);

/* Tallies, in NAME.film.crashes, the times that a film's view has brought the device down. */
void pt_shelf_count_crash(const pt_shelf *shelf, const char *name);
/* Up to `most` bytes of a plain file, into an empty buffer. */
bool pt_read_stored_file(const char *path, size_t most, pt_buffer *file, pt_error *err);
