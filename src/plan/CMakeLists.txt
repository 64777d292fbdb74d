target_sources(tenon_core PRIVATE
  problem/nest.c problem/output_order.c problem/problem.c
  model/prices.c
  tables/conflicts.c tables/staging.c tables/tables.c tables/vectors.c
  blocking/blocking.c blocking/block.c blocking/cost.c blocking/grow.c blocking/search.c
  blocking/split.c
  engines/blas.c engines/prefetch.c engines/small.c engines/tiled.c
  pass/access.c pass/make.c pass/series.c pass/strips.c
  lower/dots.c lower/lower.c lower/operations.c lower/symmetry.c lower/temporary.c)
