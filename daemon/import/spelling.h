/* The spellings of a path that the importer forgives. Files move between systems, and the paths
 * inside them stay as their author's system wrote them. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

/* How closely two names must agree, from the strictest. A byte that is not UTF-8 is Latin-1. */
typedef enum {
    PT_SPELLING_EXACT,
    PT_SPELLING_ASCII_CASE,
    PT_SPELLING_NORMALIZED, /* Canonical equivalence: NFC and NFD, as on a Mac, are one name. */
    PT_SPELLING_NORMALIZED_CASE,
    PT_SPELLING_LEVEL_COUNT
} pt_spelling_level;

/* A set of names that can be searched in any spelling. Starts zeroed. */
typedef struct {
    pt_map offsets[PT_SPELLING_LEVEL_COUNT]; /* From a folded name to its place in `names`. */
    pt_buffer names;
} pt_spellings;

bool pt_spellings_add(pt_spellings *spellings, const char *name, pt_error *err);
/* Gives the added name that agrees most closely, or NULL. The choice does not depend on the order
 * in which names were added. Fails only for want of memory. */
bool pt_spellings_find(const pt_spellings *spellings, const char *name, const char **found,
                       pt_error *err);
void pt_spellings_free(pt_spellings *spellings);

/* Sets `pattern` to a glob that, without regard to ASCII case, fits the spellings of `path`. Its
 * only wildcard is "*", which takes the place of all that is not plain ASCII. */
void pt_spelling_pattern(const char *path, pt_buffer *pattern);

/* Appends the relative paths that a reference may mean, the likeliest first, each with its zero
 * byte. */
void pt_guess_paths(const char *reference, pt_buffer *guesses);
/* Such as "C:\maps\wall.png" or "file:///C:/wall.png". */
bool pt_names_a_drive(const char *path);
