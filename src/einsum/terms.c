/* Two terms are one product if their factors begin at the same addresses, and their labels can be
 * paired off with equal extents and strides. So `ik,kj->ij` and `jk,ki->ij` on the same arrays are,
 * and so is the first on their transposed views, in the other order. */
#include "einsum/terms.h"

#include "base/error.h"
#include "kernels/program.h"
#include "plan/problem/nest.h"
#include "plan/problem/problem.h"
#include "pool/index.h"

#include <stdlib.h>

/* Loads for each element of the output, up to which a term with a sum joins a pass. */
enum { MOST_LIGHT_LOADS = 8 };

static void list_axes(tn_arena *arena, const tn_expression *term, const tn_labels *labels,
                      tn_summand *summand) {
    const tn_tensor *output = tn_output_of(term);
    summand->axes = TN_NEW(arena, tn_summand_axis *, labels->graph.label_count);
    for (int label = 0; label < labels->graph.label_count; label++) {
        const tn_graph_label *own = &labels->graph.labels[label];
        if (own->extent == 1)
            continue;
        tn_summand_axis *axis = summand->axes[summand->rank++] =
            tn_arena_zeros(arena, sizeof *axis + term->factors * sizeof *axis->strides);
        const int64_t name = labels->names[label];
        axis->extent = own->extent;
        axis->output =
            own->in_output ? tn_labels_find(output->labels, output->layout.rank, name) : -1;
        axis->factors = term->factors;
        for (int i = 0; i < term->factors; i++) {
            const tn_tensor *factor = &term->tensors[i];
            for (int j = 0; j < factor->layout.rank; j++)
                axis->strides[i] += factor->labels[j] == name ? factor->layout.strides[j] : 0;
        }
    }
}

static tn_summand_kind kind_of(const tn_expression *term, const tn_labels *labels, bool *sums) {
    double products = 1;
    for (const tn_graph_label *label = labels->graph.labels;
         label < labels->graph.labels + labels->graph.label_count; label++)
        products *= label->in_output ? 1 : (double)label->extent;
    *sums = products != 1;
    const bool is_light =
        *sums ? term->factors <= TN_INPUTS && products * term->factors <= MOST_LIGHT_LOADS
              : term->factors <= TN_PASS_INPUTS;
    const bool fits = tn_output_of(term)->layout.count < TN_VOLUME_LIMIT / MOST_LIGHT_LOADS;
    return labels->empty ? TN_NO_PRODUCTS : is_light && fits ? TN_LIGHT : TN_HEAVY;
}

/* By the strides in the factors, whose order `context` has. */
static int compare_axes(const void *left, const void *right, void *context) {
    const tn_summand_axis *x = *(tn_summand_axis *const *)left,
                          *y = *(tn_summand_axis *const *)right;
    const uint8_t *order = context;
    for (int i = 0; i < x->factors; i++)
        if (x->strides[order[i]] != y->strides[order[i]])
            return tn_compare_int64(&x->strides[order[i]], &y->strides[order[i]]);
    return tn_compare_int64(&x->extent, &y->extent) * 2 + tn_compare_int64(&x->output, &y->output);
}

/* Sorts a term's axes, and returns the number of its product in the index. */
static int64_t find_product(tn_index *index, const tn_expression *term, const int64_t *twins,
                            tn_summand *summand) {
    tn_axis_list factors = {0};
    uint64_t keys[TN_PASS_INPUTS];
    for (int i = 0; i < term->factors; i++) {
        keys[i] = (uint64_t)twins[i];
        tn_insert_axis(&factors, i, keys);
    }
    qsort_r((void *)summand->axes, (size_t)summand->rank, sizeof(tn_summand_axis *), compare_axes,
            factors.axis);
    int64_t *words = TN_NEW(index->arena, int64_t, (summand->rank + 1) * (term->factors + 1));
    int count = 0;
    words[count++] = term->factors;
    for (int i = 0; i < term->factors; i++) {
        const tn_tensor *factor = &term->tensors[factors.axis[i]];
        words[count++] =
            twins[factors.axis[i]] << 16 | factor->layout.dtype << 1 | factor->conjugate;
    }
    for (int j = 0; j < summand->rank; j++) {
        const tn_summand_axis *axis = summand->axes[j];
        words[count++] = axis->output < 0 ? -axis->extent : axis->extent;
        for (int i = 0; i < term->factors; i++)
            words[count++] = axis->strides[factors.axis[i]];
    }
    return tn_index_add(index, words, count);
}

tenon_status tn_read_summands(tn_arena *arena, const tn_expression *sum, tn_summand *summands) {
    tn_index products = {.arena = arena};
    for (int i = 0, first = 0; i < sum->term_count; first += sum->terms[i++].factors) {
        const tn_expression *term = &sum->terms[i];
        tn_summand *own = &summands[i];
        tn_labels labels;
        const tenon_status status = tn_labels_read(arena, term, &labels);
        if (status)
            return tn_fail_at("term", i, status);
        *own = (tn_summand){.first = first, .original = i};
        own->kind = kind_of(term, &labels, &own->sums);
        if (term->factors <= TN_PASS_INPUTS)
            list_axes(arena, term, &labels, own);
        if (own->kind != TN_HEAVY || !own->axes)
            continue;
        const int64_t known = products.count;
        const int64_t number = find_product(&products, term, sum->twins + first, own);
        if (number == known)
            products.entries[number].value = i;
        own->original = (int)products.entries[number].value;
        own->repeats = summands[own->original].repeats = own->original != i;
    }
    return TENON_OK;
}
