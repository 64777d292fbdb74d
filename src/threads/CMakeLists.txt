target_sources(
    tenon_core PRIVATE budget.c cgroup.c crew.c loader.c machine.c openmp.c os.c scheduled.c team.c
                       topology.c watch.c)
