/* The search for a cheap order. */
#ifndef TENON_ORDER_SEARCH_H
#define TENON_ORDER_SEARCH_H

#include "order/searcher.h"

/* Fills in the steps after the given ones. False if the team's `cancel` said so. */
bool tn_search(tn_searcher *searcher, tn_pair *pairs);

#endif
