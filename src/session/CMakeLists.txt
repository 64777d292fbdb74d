target_sources(
    tenon_core PRIVATE cache.c calls.c compute.c conditions.c constants.c copy.c describe.c dtypes.c
                       expression.c gradients.c groups.c inspect.c operands.c plan.c range.c
                       request.c restate.c run.c scalars.c scaled.c session.c settings.c sums.c
                       versioned.c)
set_source_files_properties(session.c TARGET_DIRECTORY tenon_core
                            PROPERTIES COMPILE_DEFINITIONS TN_VERSION="${PROJECT_VERSION}")
