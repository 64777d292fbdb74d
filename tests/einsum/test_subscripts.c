/* The parser of subscripts. */
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

static int64_t labels[3 * TENON_MAX_RANK];
static int output_rank;

/* `ranks` has a digit for each input. */
static tenon_status parse(const char *text, const char *ranks) {
    int32_t given[4];
    const int count = (int)strlen(ranks);
    for (int i = 0; i < count; i++)
        given[i] = ranks[i] - '0';
    const tenon_status status = tenon_parse(text, count, 0, given, labels);
    output_rank = status ? -1 : given[count];
    return status;
}

static const struct {
    const char *text, *ranks;
    int output_rank;
    int64_t labels[12];
} valid[] = {
    {"ij,jk->ki", "22", 2, {'i', 'j', 'j', 'k', 'k', 'i'}},
    {" i j , j -> i ", "21", 1, {'i', 'j', 'j', 'i'}},
    {"baZ", "3", 3, {'b', 'a', 'Z', 'Z', 'a', 'b'}},
    {"i0", "2", 2, {'i', '0', '0', 'i'}},
    {"iij", "3", 1, {'i', 'i', 'j', 'j'}},
    {"", "0", 0, {0}},
    {",i,->", "010", 0, {'i'}},
    {"i...,...j", "32", 4, {'i', -2, -1, -1, 'j', -2, -1, 'i', 'j'}},
    {"a...b->b...", "3", 2, {'a', -1, 'b', 'b', -1}},
    {"...i->i", "1", 1, {'i', 'i'}},
    {"i->...i", "1", 1, {'i', 'i'}},
    {"\U0001F600\u00D7\u3000", "3", 3, {0x1F600, 0xD7, 0x3000, 0xD7, 0x3000, 0x1F600}},
};

START_TEST(valid_subscripts_give_their_labels) {
    memset(labels, 0, sizeof labels);
    ASSERT_OK(parse(valid[_i].text, valid[_i].ranks));
    ck_assert_int_eq(output_rank, valid[_i].output_rank);
    ck_assert_mem_eq(labels, valid[_i].labels, sizeof valid[_i].labels);
}
END_TEST

static const struct {
    const char *text, *ranks, *message;
} malformed[] = {
    {"i%", "2", "position 1: '%' is not a letter"},
    {"\u00E9\u00E9$", "2", "position 2: '$' is not a letter"},
    {"i\t", "1", "position 1: a control character"},
    {"i..", "1", "position 1: '.' is not part of an ellipsis"},
    {"...i...", "1", "position 4: a second ellipsis"},
    {"i-i", "1", "position 1: '-' is not part of an arrow"},
    {"i>i", "1", "position 1: '>' is not part of an arrow"},
    {"i->i->i", "1", "position 4: a second arrow"},
    {"i->i,i", "1", "position 4: a comma in the output"},
    {"i,i", "1", "position 1: they name more inputs than the 1 given"},
    {"i->i", "11", "position 1: they name fewer inputs than the 2 given"},
    {"ij->jj", "2", "position 5: 'j' is repeated in the output"},
    {"ij->\u00E9", "2", "position 4: '\u00E9' is in the output but in no input"},
    {"...i->i", "2", "the output lacks an ellipsis"},
    {"i\xC3", "2", "position 1: the text is not valid UTF-8"},
    {"\xC1\xA9", "1", "not valid UTF-8"},
    {"\xED\xA0\x80", "1", "not valid UTF-8"},
    {"\xF4\x90\x80\x80", "1", "not valid UTF-8"},
};

START_TEST(malformed_subscripts_get_position_and_cause) {
    ASSERT_REFUSED(parse(malformed[_i].text, malformed[_i].ranks), TENON_ERROR_ARGUMENT,
                   malformed[_i].message);
}
END_TEST

START_TEST(labels_must_match_the_rank) {
    ASSERT_REFUSED(parse("i,jk", "13"), TENON_ERROR_SHAPE,
                   "position 2: 2 labels for input 1, whose rank is 3");
    ASSERT_REFUSED(parse("ij...", "1"), TENON_ERROR_SHAPE, "2 labels for input 0");
}
END_TEST

START_TEST(ranks_over_the_limit_are_refused) {
    char text[TENON_MAX_RANK + 2] = "";
    memset(text, 'a', TENON_MAX_RANK + 1);
    ASSERT_REFUSED(parse(text, "1"), TENON_ERROR_ARGUMENT, "position 64: more than 64 labels");
    ASSERT_REFUSED(tenon_parse("...,i", 2, 0, (int32_t[]){TENON_MAX_RANK, 1, 0}, labels),
                   TENON_ERROR_ARGUMENT, "the output's rank, 65,");
    ASSERT_REFUSED(tenon_parse("...", 1, 0, (int32_t[]){TENON_MAX_RANK + 1, 0}, labels),
                   TENON_ERROR_ARGUMENT, "input 0: the rank is 65");
}
END_TEST

START_TEST(a_rank_may_be_left_open_and_an_ellipsis_be_summed) {
    int32_t ranks[] = {-1, 3, 0};
    ASSERT_OK(tenon_parse("...ij,...j->i", 2, TENON_SUM_ELLIPSIS, ranks, labels));
    ck_assert(ranks[0] == 2 && ranks[2] == 1);
    ck_assert(!memcmp(labels, INTS('i', 'j', -2, -1, 'j', 'i'), 6 * sizeof *labels));
}
END_TEST

/* Writes a code point from U+0800 to U+FFFF. */
static char *encode(char *text, int point) {
    *text++ = (char)(0xE0 | point >> 12);
    *text++ = (char)(0x80 | (point >> 6 & 0x3F));
    *text++ = (char)(0x80 | (point & 0x3F));
    return text;
}

START_TEST(a_chain_of_the_most_inputs_keeps_its_two_ends) {
    enum { N = TENON_MAX_INPUTS, FIRST = 0x1000 };
    int32_t *inputs = test_allocate(N + 1, sizeof *inputs);
    int64_t *chain = test_allocate(2 * N + TENON_MAX_RANK, sizeof *chain);
    char *text = test_allocate(N, 7), *end = text;
    for (int i = 0; i < N; i++) {
        inputs[i] = 2;
        end = encode(encode(end, FIRST + i), FIRST + i + 1);
        *end++ = i + 1 < N ? ',' : '\0';
    }
    ASSERT_OK(tenon_parse(text, N, 0, inputs, chain));
    ck_assert_int_eq(inputs[N], 2);
    ck_assert_mem_eq(chain + 2 * N, INTS(FIRST, FIRST + N), 2 * sizeof *chain);
    free(inputs);
    free(chain);
    free(text);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("subscripts");
    TCase *all = tcase_create("all");
    tcase_add_loop_test(all, valid_subscripts_give_their_labels, 0, COUNT(valid));
    tcase_add_loop_test(all, malformed_subscripts_get_position_and_cause, 0, COUNT(malformed));
    tcase_add_test(all, labels_must_match_the_rank);
    tcase_add_test(all, a_rank_may_be_left_open_and_an_ellipsis_be_summed);
    tcase_add_test(all, ranks_over_the_limit_are_refused);
    tcase_add_test(all, a_chain_of_the_most_inputs_keeps_its_two_ends);
    suite_add_tcase(suite, all);
    return suite;
}
