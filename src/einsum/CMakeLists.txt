target_sources(tenon_core PRIVATE compile.c graph.c greedy.c layouts.c optimal.c path.c subscripts.c
                                  tensor.c tree.c)
