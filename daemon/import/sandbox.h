/* Confines a process that parses untrusted files. Landlock limits which files it can read. A
 * seccomp filter leaves it only the system calls for reading files, using memory, running threads
 * and writing to the descriptors that it already has. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* What the kernel offers. A container's own filter can take either away. */
typedef struct {
    bool landlock, seccomp;
} pt_sandbox_support;

pt_sandbox_support pt_sandbox_probe(void);
/* Logs a warning for each part that the kernel lacks. */
void pt_sandbox_warn_of_gaps(void);

/* All paths are absolute and without links. They need not exist. */
typedef struct {
    const char *const *readable; /* Files, and folders with all that is in them. */
    size_t readable_count;
    /* Files and folders that stay unreadable although a readable folder holds them. */
    const char *const *excluded;
    size_t excluded_count;
} pt_sandbox_rules;

/* Confines the calling thread, and the threads that it starts later, for good. Load libraries
 * first, since their files cannot be read afterwards. Limit memory only afterwards, since
 * libseccomp can hang when an allocation fails. A part that the kernel lacks is left out. If a part
 * that it has cannot be applied, this fails, and the process must not go on. */
bool pt_sandbox_enter(const pt_sandbox_rules *rules, pt_error *err);

/* The sandbox of a program that has to load its libraries first, and then enters it by itself. Both
 * descriptors stay open across exec, and each is -1 if the kernel lacks its part. */
typedef struct {
    int ruleset; /* Landlock's, which allows nothing until the program adds its own folders. */
    int filter;  /* A file with the BPF program of the seccomp filter. */
} pt_sandbox_handover;

/* Call this in the process that will become that program. */
bool pt_sandbox_prepare(pt_sandbox_handover *handover, pt_error *err);
