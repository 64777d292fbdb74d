target_sources(tenon_core PRIVATE layout.c magnitudes.c operand.c order.c overlap.c sized.c type.c)
