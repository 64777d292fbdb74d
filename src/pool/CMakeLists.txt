target_sources(tenon_core PRIVATE lock.c pages.c pool.c)
