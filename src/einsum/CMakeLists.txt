target_sources(tenon_core PRIVATE backward.c compile.c compiler.c emit.c emitter.c fusion.c labels.c
                                  layouts.c links.c memory.c order.c path.c regions.c steps.c
                                  subscripts.c tensor.c wide.c)
