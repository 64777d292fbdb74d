target_sources(tenon_core PRIVATE compile.c emit.c labels.c layouts.c order.c path.c steps.c
                                  subscripts.c tensor.c)
