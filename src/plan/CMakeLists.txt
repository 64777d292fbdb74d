target_sources(tenon_core PRIVATE arena.c blas_plan.c box.c cost.c grow.c labels.c layout.c machine.c
               map_plan.c nest.c output_order.c program.c run.c slices.c steps.c
               tables.c tiled_plan.c vectors.c)
