target_sources(tenon_core PRIVATE collisions.c layout.c magnitudes.c operand.c order.c overlap.c
                                  sized.c type.c)
