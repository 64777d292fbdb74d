#include "plan/engines/blas.h"

#include "plan/model/model.h"
#include "plan/pass/series.h"

#include <string.h>

enum {
    /* Where Tenon has only generic kernels, OpenBLAS gets products with M, N and K this large. */
    LARGE_EXTENT = 96,
    /* Rows and columns of one GEMM: more would repack less, fewer would share out better. */
    BLOCK_SIDE = 384,
    /* Bytes of real numbers along one GEMM's sum, which OpenBLAS may add up in a single chain. */
    BLOCK_SUM_BYTES = 2048,
    /* OpenBLAS does real multiply-adds on so many bytes of D in a cycle. */
    FMA_BYTES_PER_CYCLE = 64,
};

bool tn_blas_is_chosen(const tn_nest *nest, const tn_target *target) {
    const bool asked = target->engine == TN_ENGINE_BLAS;
    /* It would have to copy converted operands whole. */
    if (target->without_blas || tn_is_integer(nest->dtype) || tn_nest_converts_any(nest))
        return false;
    if (!asked && (target->engine != TN_ENGINE_AUTO || target->isa != TN_ISA_GENERIC))
        return false;
    int64_t total[TN_GROUPS];
    tn_nest_totals(nest, total);
    if (tn_max(total[TN_K], tn_max(total[TN_M], total[TN_N])) > INT32_MAX)
        return false;
    if (asked)
        return tn_openblas_open();
    return tn_min(total[TN_K], tn_min(total[TN_M], total[TN_N])) >= LARGE_EXTENT &&
           tn_openblas_open() && tn_openblas_fit(tn_openblas_core()) == TN_BLAS_TUNED;
}

bool tn_blas_prefers_swap(const tn_nest *nest) {
    tn_axis_list order;
    tn_nest_order(nest, TN_D, &order);
    for (int i = 0; i < order.count; i++) {
        const int group = tn_group_of(nest, order.axis[i]);
        if (group != TN_G)
            return group == TN_N;
    }
    return false;
}

typedef struct side {
    int64_t extent, stride;
} side;

/* A group as one side of a matrix; its extent is 0 if the axes do not follow each other. */
static side fused(const tn_nest *nest, const tn_axis_list *axes, int input) {
    const int64_t *stride = nest->of[input].stride;
    side all = {1, axes->count ? stride[axes->axis[0]] : 0};
    for (const uint8_t *axis = axes->axis; axis < axes->axis + axes->count; axis++)
        all.extent *= stride[*axis] == all.stride * all.extent ? nest->extent[*axis] : 0;
    return all;
}

/* The leading dimension of a matrix with these sides, or 0 if `down` does not go down columns. */
static int64_t leading_dimension(side down, side across) {
    const int64_t pitch = across.extent == 1 ? down.extent : across.stride;
    const bool fits = down.extent && across.extent && (down.extent == 1 || down.stride == 1);
    return fits && pitch >= down.extent && pitch <= INT32_MAX ? pitch : 0;
}

/* How OpenBLAS can read an input in place: its leading dimension and op, or 0. */
static int64_t as_matrix(const tn_nest *nest, const tn_axis_list *walk, int input, tn_blas_op *op) {
    const side down = fused(nest, &walk[input == TN_A ? TN_M : TN_K], input);
    const side across = fused(nest, &walk[input == TN_A ? TN_K : TN_N], input);
    const int64_t plain = nest->of[input].conjugate ? 0 : leading_dimension(down, across);
    *op = plain ? TN_BLAS_PLAIN : nest->of[input].conjugate ? TN_BLAS_ADJOINT : TN_BLAS_TRANSPOSE;
    return plain ? plain : leading_dimension(across, down);
}

void tn_blas_choose_orders(const tn_nest *nest, tn_blocking *blocking) {
    tn_axis_list *walk = blocking->walk, sums[TN_INPUTS];
    bool stays[TN_INPUTS];
    tn_blas_op op;
    tn_nest_group_order(nest, TN_G, TN_D, &walk[TN_G]);
    for (int input = 0; input < TN_INPUTS; input++) {
        tn_nest_group_order(nest, TN_M + input, input, &walk[TN_M + input]);
        tn_nest_group_order(nest, TN_K, input, &walk[TN_K]);
        sums[input] = walk[TN_K];
        stays[input] = as_matrix(nest, walk, input, &op) != 0;
    }
    const bool a_leads = stays[TN_A] != stays[TN_B]
                             ? stays[TN_A]
                             : tn_nest_elements(nest, TN_A) >= tn_nest_elements(nest, TN_B);
    walk[TN_K] = sums[a_leads ? TN_A : TN_B];
    for (int input = 0; input < TN_INPUTS; input++)
        if (!as_matrix(nest, walk, input, &op))
            tn_nest_group_order(nest, TN_M + input, TN_D, &walk[TN_M + input]);
}

bool tn_blas_needs_copy(const tn_nest *nest, const tn_blocking *blocking, int input,
                        tn_axis_list *kept) {
    tn_blas_op op;
    if (as_matrix(nest, blocking->walk, input, &op))
        return false;
    const int groups[TN_INPUTS][3] = {{TN_M, TN_K, TN_G}, {TN_K, TN_N, TN_G}};
    kept->count = 0;
    for (int i = 0; i < 3; i++) {
        const tn_axis_list *axes = &blocking->walk[groups[input][i]];
        for (int j = 0; j < axes->count; j++)
            tn_append_axis(kept, axes->axis[j]);
    }
    return true;
}

void tn_blas_choose_block(const tn_nest *nest, const tn_target *target, tn_choice *choice) {
    tn_blocking *blocking = &choice->blocking;
    const int64_t limit[TN_GROUPS] = {1, BLOCK_SIDE, BLOCK_SIDE,
                                      BLOCK_SUM_BYTES / tn_dtype_bytes(tn_part_dtype(nest->dtype))};
    for (int group = 0; group < TN_GROUPS; group++) {
        /* Whole axes, then a part of one: a block is a range of the matrix's rows or columns. */
        int64_t size = 1, blocks = 1;
        for (int i = 0; i < blocking->walk[group].count; i++) {
            const int axis = blocking->walk[group].axis[i];
            const int64_t extent = nest->extent[axis];
            const int64_t count = blocks > 1 ? extent : tn_ceil_div(extent, limit[group] / size);
            blocking->cuts[axis] = tn_cut_axis(extent, tn_ceil_div(extent, count), 1);
            size *= blocking->cuts[axis].blocksize;
            blocks *= blocking->cuts[axis].count;
        }
        blocking->size[group] = size;
        blocking->blocks[group] = blocks;
    }
    choice->views[0].kernels = tn_kernels_for(target->isa, nest->dtype);
    blocking->view = &choice->views[0];
    choice->engine = TN_ENGINE_BLAS;
    const double per_cycle =
        (double)FMA_BYTES_PER_CYCLE / nest->of[TN_D].bytes / (tn_is_complex(nest->dtype) ? 2 : 1);
    choice->tiling = (tn_tiling){.cycles = (double)tn_nest_volume(nest) / per_cycle};
}

/* `buffer` is the nest with A's strides replaced by those of the buffer that OpenBLAS writes. */
static int make_group(tn_arena *arena, const tn_nest *nest, const tn_nest *buffer,
                      const tn_blocking *blocking, int group, tn_tiled *tiled) {
    const tn_axis_list *axes = &blocking->walk[group];
    const int variants = tn_make_loops(arena, nest, axes, blocking->cuts, &tiled->loops[group]);
    tn_cache_block *blocks =
        memset(TN_NEW(arena, tn_cache_block, variants), 0, (size_t)variants * sizeof *blocks);
    int64_t blocksize[TN_NEST_RANK];
    const tn_walk walk = {buffer, axes, blocksize};
    for (int variant = 0; variant < variants; variant++) {
        tn_cache_block *block = &blocks[variant];
        tn_variant_blocksizes(axes, blocking->cuts, variant, blocksize);
        const tn_vectors vectors = {tiled->kernels->lanes, tn_walk_elements(&walk, axes->count),
                                    true, 0};
        block->source[TN_A].count = block->source[TN_B].count = vectors.run;
        if (group == TN_M) {
            block->packed[TN_A] = tn_vector_table(arena, &walk, TN_A, &vectors, 0);
            block->source[TN_D] = tn_vector_table(arena, &walk, TN_D, &vectors, 0);
        } else if (group == TN_N) {
            block->packed[TN_A] = tn_element_table(arena, &walk, TN_A);
            block->source[TN_D] = tn_element_table(arena, &walk, TN_D);
        }
    }
    tiled->blocks[group] = blocks;
    return variants;
}

tn_tiled *tn_make_blas(tn_arena *arena, const tn_nest *nest, const tn_choice *choice) {
    const tn_blocking *blocking = &choice->blocking;
    tn_gemm *gemm = TN_NEW(arena, tn_gemm, 1);
    *gemm = (tn_gemm){.dtype = nest->dtype, .ldc = blocking->size[TN_M]};
    gemm->lda = as_matrix(nest, blocking->walk, TN_A, &gemm->op_a);
    gemm->ldb = as_matrix(nest, blocking->walk, TN_B, &gemm->op_b);

    tn_nest buffer;
    tn_nest_copy(&buffer, nest, NULL);
    int64_t elements = 1;
    for (int group = TN_M; group <= TN_N; group++) {
        for (int i = 0; i < blocking->walk[group].count; i++) {
            const int axis = blocking->walk[group].axis[i];
            buffer.of[TN_A].stride[axis] = elements;
            elements *= blocking->cuts[axis].blocksize;
        }
    }
    tn_tiled *tiled = TN_NEW(arena, tn_tiled, 1);
    *tiled = (tn_tiled){
        .kernels = blocking->view->kernels,
        .dtype = nest->dtype,
        .m_superblock = blocking->blocks[TN_M],
        .n_superblock = 1,
        .k_superblock = blocking->blocks[TN_K],
        .gemm = gemm,
        .gemm_bytes = tn_round_up(elements * nest->of[TN_D].bytes, TN_CACHE_LINE),
        .cycles = choice->tiling.cycles,
        .fill = {1, 1, 1},
    };
    int variants[TN_GROUPS];
    for (int group = 0; group < TN_GROUPS; group++)
        variants[group] = make_group(arena, nest, &buffer, blocking, group, tiled);
    const tn_series **series = TN_NEW(arena, const tn_series *, variants[TN_M] * variants[TN_N]);
    tiled->packing[TN_D] = (tn_packing){TN_M, TN_N, TN_G, series, variants[TN_M], .run = NULL};
    for (const tn_cache_block *n = tiled->blocks[TN_N]; n < tiled->blocks[TN_N] + variants[TN_N];
         n++) {
        for (const tn_cache_block *m = tiled->blocks[TN_M];
             m < tiled->blocks[TN_M] + variants[TN_M]; m++) {
            const tn_tables tables = {2,
                                      0,
                                      (tn_table[]){m->packed[TN_A], m->source[TN_D]},
                                      (tn_table[]){n->packed[TN_A], n->source[TN_D]},
                                      nest->of[TN_D].bytes,
                                      tiled->kernels->lanes,
                                      0};
            *series++ = tn_deal_tables(
                arena, &tables,
                &(tn_course){.vectors = 1, .rows = 1, .height = TN_STREAMS, .longest = TN_STREAMS},
                &(int64_t){0});
        }
    }
    return tiled;
}
