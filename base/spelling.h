/* Files move between systems, and the names inside them stay as their author's system wrote them.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

/* Finds a name as it is; or else in any letter case; or else with its accents stored in another
 * way: composed, decomposed as on a Mac, or in Latin-1. Starts zeroed. */
typedef struct {
    pt_map offsets[3];
    pt_buffer names;
} pt_spellings;

bool pt_spellings_add(pt_spellings *spellings, const char *name, pt_error *err);
/* Gives one of the names that were added, or NULL. The choice does not depend on their order. Fails
 * only for want of memory. */
bool pt_spellings_find(const pt_spellings *spellings, const char *name, const char **found,
                       pt_error *err);

void pt_spellings_free(pt_spellings *spellings);

/* Relative paths that a reference may mean, the likeliest first, each with its zero byte. */
void pt_guess_paths(const char *reference, pt_buffer *guesses);
/* Such as "C:\maps\wall.png" or "file:///C:/wall.png". */
bool pt_names_a_drive(const char *path);
