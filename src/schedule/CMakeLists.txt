target_sources(tenon_core PRIVATE builder.c describe.c execute.c scratch.c)
