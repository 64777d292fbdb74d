target_sources(tenon_core PRIVATE
  problem/labels.c problem/nest.c problem/output_order.c
  model/fetch.c
  tables/tables.c tables/vectors.c
  blocking/blocking.c blocking/box.c blocking/cost.c blocking/grow.c blocking/search.c
  blocking/split.c
  engines/blas.c engines/map.c engines/tiled.c
  arena.c program.c run.c steps.c)
