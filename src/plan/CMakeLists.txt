target_sources(tenon_core PRIVATE
  problem/nest.c problem/output_order.c problem/problem.c
  model/fetch.c
  tables/crowding.c tables/staging.c tables/tables.c tables/vectors.c
  blocking/blocking.c blocking/box.c blocking/cost.c blocking/grow.c blocking/search.c
  blocking/split.c
  engines/blas.c engines/link.c engines/map.c engines/map_vectors.c engines/prefetch.c
  engines/small.c engines/tiled.c
  lower/dots.c lower/lower.c lower/operations.c lower/symmetry.c lower/temporary.c)
