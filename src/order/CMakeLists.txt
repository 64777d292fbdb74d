target_sources(tenon_core PRIVATE anneal.c chains.c greedy.c optimal.c parts.c search.c searcher.c
                                  sequence.c slicing.c tree.c)
