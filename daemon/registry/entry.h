/* What the registry's scenes and views have in common: a name in a list, and a time to live. */
#pragma once

#include "base/list.h"
#include "daemon/scheduler/settings.h"

/* The first member of a named scene and of a view. */
typedef struct {
    pt_list link;
    char name[PT_NAME_SIZE];
    double ttl; /* Seconds without a use after which it is removed; 0 keeps it for ever. */
    double last_used;
} pt_entry;

void pt_entry_add(pt_list *entries, pt_entry *entry, const char *name);
/* Finding an entry counts as using it. If `err` is not NULL, a miss is an error that calls the
 * entry `noun` and suggests the nearest name. */
pt_entry *pt_entry_find(pt_list *entries, const char *noun, const char *name, pt_error *err);

static inline bool pt_entry_has_expired(const pt_entry *entry, double now) {
    return entry->ttl > 0 && now - entry->last_used >= entry->ttl;
}
