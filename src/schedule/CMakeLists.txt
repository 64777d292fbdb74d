target_sources(tenon_core PRIVATE builder.c describe.c execute.c group.c scratch.c splice.c)
