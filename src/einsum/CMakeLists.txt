target_sources(tenon_core PRIVATE subscripts.c)
