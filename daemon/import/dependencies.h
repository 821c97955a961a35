/* What an import looked up among the uploads and on the disk, whether it found anything or not. The
 * child records these, so that the daemon can tell if importing again would give the same model. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* The part of stat's answer that changes when a file or folder is written or replaced. */
typedef struct {
    uint64_t error; /* The errno of a stat that failed; the other fields are then 0. */
    uint64_t device, inode, size;
    uint64_t mtime_seconds, mtime_nanoseconds, ctime_seconds, ctime_nanoseconds;
} pt_file_stamp;

typedef enum {
    PT_DEPENDS_UPLOAD,       /* An upload that was read. Its target is the stored file. */
    PT_DEPENDS_NO_UPLOAD,    /* A path that no upload had in exactly that spelling. */
    PT_DEPENDS_ANY_SPELLING, /* A path that was sought among the uploads in any spelling. */
    PT_DEPENDS_DISK,         /* A path on disk. Its target is where its links led, or "". */
    PT_DEPENDS_RECENT_DISK,  /* The same, changed so recently that its stamp proves nothing. */
    PT_DEPENDS_TILES,        /* A path with <UDIM>, whose tiles were sought among the uploads. */
    PT_DEPENDENCY_KIND_COUNT
} pt_dependency_kind;

/* The reply holds these as raw bytes, since JSON can carry neither a 64-bit inode number nor a path
 * that is not UTF-8. */
typedef struct {
    uint64_t kind;         /* A pt_dependency_kind. */
    uint64_t path, target; /* Offsets of zero-terminated strings in pt_dependencies.strings. */
    pt_file_stamp stamp;   /* Only for paths on disk. */
} pt_dependency;

typedef struct {
    const pt_dependency *items;
    const char *strings;
    uint32_t count;
} pt_dependencies;

pt_file_stamp pt_file_stamp_from(const struct stat *status);
/* Follows links, as opening the path would. */
pt_file_stamp pt_file_stamp_of(const char *path);
