/* Circular, doubly linked lists whose links lie inside their members. */
#ifndef TENON_POOL_LIST_H
#define TENON_POOL_LIST_H

#include <stdbool.h>

typedef struct tn_link {
    struct tn_link *next, *previous;
} tn_link;

static inline void tn_list_init(tn_link *list) {
    list->next = list->previous = list;
}

static inline bool tn_list_empty(const tn_link *list) {
    return list->next == list;
}

/* Puts `link` first. */
static inline void tn_list_push(tn_link *list, tn_link *link) {
    link->next = list->next;
    link->previous = list;
    list->next->previous = link;
    list->next = link;
}

static inline void tn_list_remove(tn_link *link) {
    link->next->previous = link->previous;
    link->previous->next = link->next;
}

#endif
