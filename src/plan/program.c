/* Making and running programs: scalars, scratch and C around the steps. */
#include "plan/program.h"

#include "plan/run.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

/* Scratch up to this size lies on the stack, which spares a small call the pool. */
enum { STACK_SCRATCH = 8192 };

/* Temporaries that one core could keep in its caches cost so many cycles a byte to pass between
 * cores instead, which a short program does not win back. */
enum { NEAR_TEMPORARY_BYTES = 64 << 10, CYCLES_PER_PASSED_BYTE = 4 };

/* Programs that set D to beta*op(C), that set it to 0, and that do the whole job once OpenBLAS has
 * become unsafe to use. Few calls need them, so the first that does plans them. */
enum { SCALE_C, CLEAR, WITHOUT_BLAS, SIDE_PROGRAMS };

struct tn_program {
    tn_arena arena;
    tn_steps steps; /* none if a sum is empty */
    tn_target target;
    tn_dtype dtype;
    bool empty, copy, has_c;
    bool alone;                /* one worker is faster than several */
    bool c_first;              /* C is not laid out as D, so D is set to beta*op(C) beforehand */
    const tn_nest *c_nest;     /* from C to D, cut off after its last axis */
    int64_t worker_bytes;      /* the most scratch that a worker needs in any step */
    const tn_problem *problem; /* kept only if a step calls OpenBLAS */

    _Atomic(tn_program *) side[SIDE_PROGRAMS];
};

static size_t nest_bytes(const tn_nest *nest) {
    return offsetof(tn_nest, axes) + (size_t)nest->rank * sizeof(tn_axis);
}

static void plan_steps(tn_program *program, tn_arena *arena, tn_nest *nest, bool has_b,
                       tn_dtype source) {
    program->steps = tn_plan_steps(arena, nest, has_b, source, &program->target);
    for (const tn_step *step = program->steps.first; step; step = step->next)
        if (step->tiled)
            program->worker_bytes = tn_max(program->worker_bytes, tn_tiled_scratch(step->tiled));
    const int64_t passed = tn_min(program->steps.temporary_bytes, NEAR_TEMPORARY_BYTES);
    program->alone = tn_program_cycles(program) < (double)(passed * CYCLES_PER_PASSED_BYTE);
}

/* Elements of these widths move through the kernels of the arithmetic dtype that is as wide. */
static void start_copy(const tn_problem *problem, tn_nest *nest, tn_dtype *source) {
    const int bytes = problem->opaque_bytes;
    if (problem->dtype != TN_OPAQUE) {
        *source = problem->source_dtype;
        nest->bytes[TN_A] = tn_dtype_bytes(*source);
        return;
    }
    *source = nest->dtype = bytes == 4    ? TN_F32
                            : bytes == 8  ? TN_F64
                            : bytes == 16 ? TN_C128
                                          : TN_OPAQUE;
    nest->bytes[TN_A] = nest->bytes[TN_D] = bytes;
}

static void plan_problem(tn_program *program, tn_arena *arena, const void *what) {
    const tn_problem *problem = what;
    const bool is_complex = tn_is_complex(problem->dtype);
    bool no_terms = false;
    for (int i = 0; i < problem->rank; i++)
        if (problem->axes[i].extent == 0)
            *(problem->axes[i].summed ? &no_terms : &program->empty) = true;
    program->dtype = problem->dtype;
    program->copy = problem->copy;
    program->has_c = problem->has_c;
    if (program->empty)
        return;

    tn_nest nest, c_nest;
    tn_nest_start(&nest, problem->dtype);
    tn_nest_start(&c_nest, problem->dtype);
    nest.conjugate[TN_A] = is_complex && problem->conjugate[TN_A];
    nest.conjugate[TN_B] = is_complex && problem->has_b && problem->conjugate[TN_B];
    for (int input = 0; input < TN_INPUTS; input++) {
        nest.bytes[input] /= problem->real[input] ? 2 : 1;
        nest.cold[input] = problem->cold[input];
    }
    program->c_first = c_nest.conjugate[TN_A] = is_complex && problem->conjugate[TN_C];
    for (int i = 0; i < problem->rank; i++) {
        const tn_label_axis *axis = &problem->axes[i];
        const int64_t d = axis->summed ? 0 : axis->stride[TN_D];
        const int64_t c = problem->has_c ? axis->stride[TN_C] : d;
        if (!no_terms)
            tn_nest_add(&nest, axis->extent, axis->stride[TN_A],
                        problem->has_b ? axis->stride[TN_B] : 0, d);
        if (!axis->summed) {
            tn_nest_add(&c_nest, axis->extent, c, 0, d);
            program->c_first |= axis->extent > 1 && c != d;
        }
    }
    program->c_nest =
        memcpy(tn_arena_take(arena, nest_bytes(&c_nest)), &c_nest, nest_bytes(&c_nest));
    if (no_terms)
        return;
    tn_dtype source = problem->dtype;
    if (problem->copy)
        start_copy(problem, &nest, &source);
    plan_steps(program, arena, &nest, problem->has_b, source);
    const size_t bytes = offsetof(tn_problem, axes) + (size_t)problem->rank * sizeof *problem->axes;
    for (const tn_step *step = program->steps.first; step && !program->problem; step = step->next)
        if (step->engine == TN_ENGINE_BLAS)
            program->problem = memcpy(tn_arena_take(arena, bytes), problem, bytes);
}

static void plan_side(tn_program *program, tn_arena *arena, const void *what) {
    tn_nest nest;
    tn_nest_copy(&nest, what);
    plan_steps(program, arena, &nest, false, nest.dtype);
}

typedef void plan_fn(tn_program *program, tn_arena *arena, const void *what);

/* A function of its own, so that nothing that the jump could spoil is local to it. */
static __attribute__((noinline)) tn_program *try_planning(tn_arena *arena, const tn_target *target,
                                                          plan_fn *plan, const void *what) {
    jmp_buf out_of_memory;
    arena->out_of_memory = &out_of_memory;
    if (setjmp(out_of_memory)) {
        arena->out_of_memory = NULL;
        return NULL;
    }
    tn_program *program = TN_NEW(arena, tn_program, 1);
    *program = (tn_program){.target = *target};
    plan(program, arena, what);
    arena->out_of_memory = NULL;
    return program;
}

static tenon_status create(const tn_target *target, plan_fn *plan, const void *what,
                           tn_program **result) {
    tn_arena arena = {0};
    tn_program *program = try_planning(&arena, target, plan, what);
    if (!program) {
        tn_arena_free(arena);
        return tn_fail(TENON_ERROR_MEMORY, "out of memory for the plan");
    }
    program->arena = arena;
    *result = program;
    return TENON_OK;
}

tenon_status tn_program_create(const tn_problem *problem, const tn_target *target,
                               tn_program **program) {
    return create(target, plan_problem, problem, program);
}

void tn_program_destroy(tn_program *program) {
    if (!program)
        return;
    for (int which = 0; which < SIDE_PROGRAMS; which++)
        tn_program_destroy(atomic_load(&program->side[which]));
    tn_arena_free(program->arena);
}

static tenon_status create_side(const tn_program *program, int which, tn_program **side) {
    if (which == WITHOUT_BLAS) {
        tn_target target = program->target;
        target.without_blas = true;
        return create(&target, plan_problem, program->problem, side);
    }
    tn_nest nest;
    tn_nest_copy(&nest, program->c_nest);
    nest.conjugate[TN_A] &= which == SCALE_C;
    for (int i = 0; which == CLEAR && i < nest.rank; i++)
        nest.axes[i].stride[TN_A] = 0;
    return create(&program->target, plan_side, &nest, side);
}

static tenon_status side_program(const tn_program *program, int which, const tn_program **result) {
    _Atomic(tn_program *) *slot = &((tn_program *)program)->side[which];
    tn_program *side = atomic_load(slot), *other = NULL;
    if (!side) {
        const tenon_status status = create_side(program, which, &side);
        if (status != TENON_OK)
            return status;
        if (!atomic_compare_exchange_strong(slot, &other, side)) {
            tn_program_destroy(side);
            side = other;
        }
    }
    *result = side;
    return TENON_OK;
}

static bool is_zero(tenon_scalar x) {
    return x.re == 0 && x.im == 0;
}

/* Sets D to beta*op(C). */
static tenon_status scale_c(const tn_program *program, const tn_arguments *arguments, const char *c,
                            tn_team *team) {
    static const double zero[2];
    const tenon_scalar beta = arguments->beta;
    if (c == arguments->d && !program->c_first && beta.re == 1 && beta.im == 0)
        return TENON_OK;
    const tn_program *side;
    const tenon_status status = side_program(program, is_zero(beta) ? CLEAR : SCALE_C, &side);
    if (status != TENON_OK)
        return status;
    const tn_step *step = side->steps.first;
    char *d = (char *)arguments->d + step->place[TN_D].offset;
    const char *from = is_zero(beta) ? (const char *)zero : c + step->place[TN_A].offset;
    const tn_operands data = {from,  from, d, d, is_zero(beta) ? (tenon_scalar){1, 0} : beta,
                              {0, 0}};
    tn_map_run(step->map, &data, team);
    return TENON_OK;
}

/* 0 if the stack will do. */
static size_t pooled_bytes(const tn_program *program, int threads) {
    int64_t most = program->worker_bytes;
    for (const tn_step *step = program->steps.first; most && threads > 1 && step; step = step->next)
        if (step->tiled)
            most = tn_max(most,
                          tn_tiled_scratch(step->tiled) * tn_tiled_workers(step->tiled, threads));
    const int64_t bytes = program->steps.temporary_bytes + most;
    return bytes <= STACK_SCRATCH && !program->steps.materializations ? 0 : (size_t)bytes;
}

tenon_status tn_program_run(const tn_program *program, const tn_arguments *arguments, tn_team *team,
                            tn_pool *pool) {
    if (program->empty)
        return TENON_OK;
    if (program->problem && !tn_openblas_open()) {
        const tenon_status status = side_program(program, WITHOUT_BLAS, &program);
        if (status != TENON_OK)
            return status;
    }
    tn_arguments own = *arguments;
    if (program->copy) {
        own.alpha = (tenon_scalar){1, 0};
        own.beta = (tenon_scalar){0, 0};
    }
    if (!program->has_c || is_zero(own.beta))
        own.c = own.d;
    if (!program->steps.first || is_zero(own.alpha))
        return scale_c(program, &own, own.c, team);

    _Alignas(TN_CACHE_LINE) char stack[STACK_SCRATCH];
    const size_t bytes = pooled_bytes(program, team->limit);
    char *scratch = bytes ? tn_pool_take(pool, bytes) : stack;
    if (!scratch)
        return TENON_ERROR_MEMORY;
    tenon_status status = TENON_OK;
    if (program->c_first && !is_zero(own.beta)) {
        status = scale_c(program, &own, own.c, team);
        own.c = own.d;
        own.beta = (tenon_scalar){1, 0};
    }
    if (status == TENON_OK)
        tn_run_steps(&program->steps, program->dtype, &own,
                     program->alone ? &(tn_team){.limit = 1} : team, scratch);
    if (status == TENON_OK && program->steps.materializations)
        tn_pool_count_materializations(pool, program->steps.materializations);
    if (bytes)
        tn_pool_give(pool, scratch);
    return status;
}

size_t tn_program_scratch(const tn_program *program, int threads) {
    const size_t bytes = pooled_bytes(program, threads);
    return bytes ? tn_pool_block_bytes(bytes) : 0;
}

size_t tn_program_bytes(const tn_program *program) {
    return program->arena.bytes;
}

double tn_program_flops(const tn_program *program) {
    return program->copy ? 0 : program->steps.flops;
}

static double step_cycles(const tn_step *step) {
    return step->tiled ? step->tiled->cycles : step->map->cycles;
}

double tn_program_cycles(const tn_program *program) {
    double cycles = 0;
    for (const tn_step *step = program->steps.first; step; step = step->next)
        cycles += step_cycles(step);
    return cycles;
}

/* The step with the product, if there is one; otherwise the longest. */
tn_engine tn_program_engine(const tn_program *program) {
    const tn_step *longest = program->steps.first;
    for (const tn_step *step = longest; step; step = step->next) {
        const tn_buffer b = step->place[TN_B].buffer;
        if (step->tiled && b != TN_IN_ONES)
            return step->engine;
        if (step_cycles(step) > step_cycles(longest))
            longest = step;
    }
    return longest ? longest->engine : TN_ENGINE_MAP;
}

static int describe_step(const tn_step *step, char *text, size_t bytes) {
    static const char *const map_kinds[] = {"runs", "vectors", "elements"};
    static const char *const lanes[TN_TILE_KINDS] = {"M", "batch", "K", "batch", "K"};
    const char *engine = tn_engine_name(step->engine);
    const tn_tiled *t = step->tiled;
    if (!t)
        return snprintf(text, bytes, "%s of %s in %lld boxes", engine, map_kinds[step->map->kind],
                        (long long)step->map->loops.boxes);
    long long boxes[TN_GROUPS];
    for (int group = 0; group < TN_GROUPS; group++)
        boxes[group] = t->loops[group].boxes;
    char how[64];
    if (t->gemm)
        (void)snprintf(how, sizeof how, "OpenBLAS %s", tn_openblas_core());
    else
        (void)snprintf(how, sizeof how, "%dx%d tiles, lanes along %s, %d inputs packed", t->rows,
                       t->columns, lanes[t->kind],
                       !!t->packing[TN_A].panel_bytes + !!t->packing[TN_B].panel_bytes);
    char rounds[32] = "";
    if (t->rounds > 1)
        (void)snprintf(rounds, sizeof rounds, "%lld rounds of ", (long long)t->rounds);
    return snprintf(text, bytes, "%s (%s) in %lldx%lldx%lldx%lld boxes and %s%lld slices", engine,
                    how, boxes[TN_G], boxes[TN_M], boxes[TN_N], boxes[TN_K], rounds,
                    (long long)t->splits);
}

void tn_program_describe(const tn_program *program, char *text, size_t bytes) {
    size_t used = (size_t)snprintf(text, bytes, "%s", program->steps.first ? "" : "no terms");
    for (const tn_step *step = program->steps.first; step && used < bytes; step = step->next) {
        used += (size_t)describe_step(step, text + used, bytes - used);
        if (step->next && used < bytes)
            used += (size_t)snprintf(text + used, bytes - used, ", then ");
    }
}
