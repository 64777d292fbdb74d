target_sources(tenon_core PRIVATE arena.c index.c lock.c pages.c pool.c pulse.c)
