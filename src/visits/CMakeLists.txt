target_sources(tenon_core PRIVATE scaling.c semirings.c visit.c wide.c)
