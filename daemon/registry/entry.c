#include "daemon/registry/entry.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

pt_entry *pt_entry_find(pt_list *entries, const char *noun, const char *name, pt_error *err) {
    PT_LIST_EACH (link, entries) {
        pt_entry *entry = (pt_entry *)link;
        if (strcmp(entry->name, name) == 0) {
            entry->last_used = pt_now();
            return entry;
        }
    }
    if (!err)
        return NULL;
    pt_nearest nearest = {.wanted = name};
    PT_LIST_EACH (link, entries)
        pt_nearest_offer(&nearest, ((pt_entry *)link)->name);
    if (nearest.best)
        pt_error_set(err, PT_E_NOT_FOUND, "there is no %s \"%s\"; the nearest is \"%s\"", noun,
                     name, nearest.best);
    else
        pt_error_set(err, PT_E_NOT_FOUND, "there is no %s \"%s\", nor any other", noun, name);
    return NULL;
}

void pt_entry_add(pt_list *entries, pt_entry *entry, const char *name) {
    snprintf(entry->name, sizeof entry->name, "%s", name);
    entry->last_used = pt_now();
    pt_list_append(entries, &entry->link);
}
