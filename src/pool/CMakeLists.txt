target_sources(tenon_core PRIVATE arena.c lock.c pages.c pool.c)
