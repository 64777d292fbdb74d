target_sources(tenon_core PRIVATE graph.c greedy.c network.c optimal.c path.c subscripts.c tree.c)
