target_sources(
    tenon_core PRIVATE adjoints.c backward.c chains.c compile.c compiler.c derivatives.c emit.c
                       emitter.c fusion.c labels.c layouts.c memory.c order.c path.c regions.c
                       scaled.c semirings.c sides.c steps.c subscripts.c sum.c terms.c tensor.c)
