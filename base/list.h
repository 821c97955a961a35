/* An intrusive, circular, doubly linked list. PT_OWNER leads from a link to its item. */
#pragma once

#include "base/memory.h"

typedef struct pt_list {
    struct pt_list *previous, *next;
} pt_list;

static inline void pt_list_init(pt_list *list) {
    list->previous = list->next = list;
}

static inline bool pt_list_empty(const pt_list *list) {
    return list->next == list;
}

static inline void pt_list_append(pt_list *list, pt_list *link) {
    *link = (pt_list){.previous = list->previous, .next = list};
    list->previous->next = link;
    list->previous = link;
}

/* Harmless on an initialised link that is in no list. */
static inline void pt_list_remove(pt_list *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    pt_list_init(link);
}

/* Takes the first link out of a list that is not empty. */
static inline pt_list *pt_list_shift(pt_list *list) {
    pt_list *first = list->next;
    list->next = first->next;
    list->next->previous = list;
    pt_list_init(first);
    return first;
}

static inline size_t pt_list_length(const pt_list *list) {
    size_t length = 0;
    for (const pt_list *link = list->next; link != list; link = link->next)
        length++;
    return length;
}

/* Visits each link. The body may remove the current link, but no other. */
#define PT_LIST_EACH(link, list)                                                                   \
    for (pt_list * (link) = (list)->next, *link##_after = (link)->next; (link) != (list);          \
         (link) = link##_after, link##_after = (link)->next)
