/* A planned problem: the steps that compute it. Immutable, so many threads may run one at once. */
#ifndef TENON_PLAN_PROGRAM_H
#define TENON_PLAN_PROGRAM_H

#include "kernels/target.h"
#include "plan/problem/problem.h"
#include "pool/pool.h"
#include "threads/team.h"

typedef struct tn_program tn_program;

/* Plans any problem, empty ones included. Fails only for want of memory. */
tenon_status tn_program_create(const tn_problem *problem, const tn_target *target,
                               tn_program **program);
void tn_program_destroy(tn_program *program);

/* Takes all its scratch from `pool` before the first write, and fails only if it cannot. Zero
 * scalars and empty sums are handled here. */
tenon_status tn_program_run(const tn_program *program, const tn_arguments *arguments, tn_team *team,
                            tn_pool *pool);

size_t tn_program_bytes(const tn_program *program); /* the memory that the program itself holds */
size_t tn_program_scratch(const tn_program *program, int threads);
double tn_program_flops(const tn_program *program);
double tn_program_cycles(const tn_program *program); /* an estimate, for one worker */
tn_engine tn_program_engine(const tn_program *program);

/* One line for people, cut to fit `bytes`. */
void tn_program_describe(const tn_program *program, char *text, size_t bytes);

#endif
