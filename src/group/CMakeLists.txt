target_sources(tenon_core PRIVATE lower.c network.c ordering.c routines.c sectors.c tasks.c)
