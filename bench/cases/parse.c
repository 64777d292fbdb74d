/* The syntax of a case: its subscripts, its extents and the values of its options. */
#include "cases/parse.h"

#include "base/memory.h"
#include "base/messages.h"
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Keeps every count of bytes, padding included, far inside 64 bits. */
#define MAX_ELEMENTS 1e15

static const char *const long_dtype_names[DTYPES] = {"float32", "float64", "complex64",
                                                     "complex128"};

typedef struct parser {
    bench_case c;
    bool dtypes[DTYPES];
    const char *where;
} parser;

static int find_name(const char *text, const char *const *names, int count) {
    for (int i = 0; i < count; i++)
        if (strcasecmp(text, names[i]) == 0)
            return i;
    return -1;
}

static tenon_scalar parse_scalar(const char *text, const char *what, const char *where) {
    char *end = NULL;
    tenon_scalar x = {strtod(text, &end), 0};
    bool valid = end != text;
    if (valid && (*end == '+' || *end == '-')) {
        x.im = strtod(end, &end);
        valid = strcmp(end, "i") == 0 || strcmp(end, "j") == 0;
    } else if (*end) {
        valid = false;
    }
    if (!valid || !isfinite(x.re) || !isfinite(x.im))
        refuse(where, "%s must be a finite number such as 0.5 or 1-2i, not '%s'", what, text);
    return x;
}

static void parse_text(char *field, const char *text, const char *what, const char *where) {
    if (strlen(text) >= MAX_NAME || strpbrk(text, "'\"\r\n"))
        refuse(where, "%s must be under %d bytes, with no quote or line break", what, MAX_NAME);
    snprintf(field, MAX_NAME, "%s", text);
}

static void add_dtype(parser *p, const char *text) {
    int type = find_name(text, dtype_names, DTYPES);
    if (type < 0)
        type = find_name(text, long_dtype_names, DTYPES);
    if (type < 0)
        refuse(p->where, "--dtype must be f32, f64, c64 or c128, not '%s'", text);
    p->dtypes[type] = true;
}

static void add_threads(parser *p, const char *text) {
    if (p->c.thread_counts == MAX_THREAD_COUNTS)
        refuse(p->where, "--threads takes at most %d counts", MAX_THREAD_COUNTS);
    p->c.threads[p->c.thread_counts++] =
        (int)parse_integer(text, 1, TENON_MAX_THREADS, "--threads", p->where);
}

static void parse_commas(parser *p, const char *text, void (*add)(parser *, const char *)) {
    do {
        char item[MAX_NAME];
        int length = (int)strcspn(text, ",");
        snprintf(item, sizeof item, "%.*s", length, text);
        add(p, item);
        text += length;
    } while (*text++);
}

static layout parse_layout(const char *text, const char *where) {
    int found = find_name(text, layout_names, LAYOUTS);
    if (found < 0)
        refuse(where, "--layout must be row, column or sliced, not '%s'", text);
    return (layout)found;
}

static void parse_option(parser *p, const argument *a) {
    if (!is_case_option(a))
        refuse(p->where, "'%s' is not an option of a case; see --help", a->word);
    const char *value = value_of(a, p->where);
    switch (a->kind) {
    case OPTION_DTYPE:
        memset(p->dtypes, 0, sizeof p->dtypes);
        parse_commas(p, value, add_dtype);
        break;
    case OPTION_THREADS:
        p->c.thread_counts = 0;
        parse_commas(p, value, add_threads);
        break;
    case OPTION_ALPHA:
        p->c.alpha = parse_scalar(value, "--alpha", p->where);
        break;
    case OPTION_BETA:
        p->c.beta = parse_scalar(value, "--beta", p->where);
        break;
    case OPTION_LAYOUT:
        p->c.layout = parse_layout(value, p->where);
        break;
    case OPTION_ENGINE:
        parse_text(p->c.engine, value, "--engine", p->where);
        break;
    case OPTION_NAME:
        parse_text(p->c.name, value, "--name", p->where);
        break;
    default:
        break;
    }
}

static int parse_label(const parser *p, const char *word, int at) {
    const char *found = strchr(label_letters, word[at]);
    if (!found)
        refuse(p->where, "labels are the letters a-z and A-Z, but '%s' goes on with '%s'", word,
               word + at);
    return (int)(found - label_letters);
}

static void parse_subscripts(parser *p, const char *word) {
    bench_case *c = &p->c;
    if (!strstr(word, "->"))
        refuse(p->where, "expected subscripts such as 'ik,kj->ij', not '%s'", word);
    c->inputs = 1;
    int operand = INPUT_A;
    for (int i = 0; word[i]; i++) {
        if (operand != OUTPUT && word[i] == ',') {
            if (++c->inputs > 2)
                refuse(p->where, "'%s' has more than two inputs", word);
            operand = INPUT_B;
        } else if (operand != OUTPUT && word[i] == '-' && word[i + 1] == '>') {
            operand = OUTPUT;
            i++;
        } else if (word[i] == ' ') {
            if (i > 0 && isalpha((unsigned char)word[i - 1]) &&
                isalpha((unsigned char)word[i + strspn(word + i, " ")]))
                refuse(p->where, "'%s' has a space between labels: is a comma missing?", word);
        } else {
            int label = parse_label(p, word, i);
            if (operand == OUTPUT && (labels_of(c, OUTPUT) & only(label)))
                refuse(p->where, "the output of '%s' repeats label '%c'", word, word[i]);
            if (c->rank[operand] == TENON_MAX_RANK)
                refuse(p->where, "an operand has more than %d axes", TENON_MAX_RANK);
            c->labels[operand][c->rank[operand]++] = (uint8_t)label;
        }
    }
}

static void parse_extent(parser *p, const char *word) {
    int letters = (int)strcspn(word, "=");
    if (letters == 0 || !word[letters])
        refuse(p->where, "expected an extent such as i=64, not '%s'", word);
    char what[MAX_NAME];
    snprintf(what, sizeof what, "the extent of '%.*s'", letters, word);
    int64_t extent = parse_integer(word + letters + 1, 1, (int64_t)MAX_ELEMENTS, what, p->where);
    for (int i = 0; i < letters; i++) {
        int label = parse_label(p, word, i);
        if (p->c.extent[label])
            refuse(p->where, "label '%c' is given two extents", word[i]);
        p->c.extent[label] = extent;
    }
}

static void check_extents(const parser *p) {
    const bench_case *c = &p->c;
    label_set used = labels_of(c, INPUT_A) | labels_of(c, INPUT_B) | labels_of(c, OUTPUT);
    for (int label = 0; label < LABELS; label++) {
        char letter = label_letters[label];
        if ((used & only(label)) && !c->extent[label])
            refuse(p->where, "label '%c' has no extent: add one such as %c=64", letter, letter);
        if (!(used & only(label)) && c->extent[label])
            refuse(p->where, "label '%c' has an extent but is not in the subscripts", letter);
    }
    for (int operand = 0; operand < OPERANDS; operand++) {
        double elements = 1;
        for (int axis = 0; axis < c->rank[operand]; axis++)
            elements *= (double)c->extent[c->labels[operand][axis]];
        if (elements > MAX_ELEMENTS)
            refuse(p->where, "an operand of %.3g elements is too large", elements);
    }
}

void check_case_options(argument_list options) {
    parser p = {0};
    for (int i = 0; i < options.count; i++) {
        if (options.items[i].kind == PLAIN_WORD)
            refuse(NULL, "unexpected '%s': only options may go with a suite or a file",
                   options.items[i].word);
        parse_option(&p, &options.items[i]);
    }
}

void parse_case(argument_list arguments, argument_list overrides, const char *where,
                case_list *list) {
    parser p = {.c.alpha = {1, 0}, .dtypes[F64] = true, .where = where};
    snprintf(p.c.where, sizeof p.c.where, "%s", where ? where : "");
    for (int i = 0; i < arguments.count; i++) {
        const argument *a = &arguments.items[i];
        if (a->kind != PLAIN_WORD)
            parse_option(&p, a);
        else if (p.c.inputs == 0)
            parse_subscripts(&p, a->word);
        else
            parse_extent(&p, a->word);
    }
    for (int i = 0; i < overrides.count; i++)
        parse_option(&p, &overrides.items[i]);
    if (p.c.inputs == 0)
        refuse(where, "no case: give subscripts such as 'ik,kj->ij'%s",
               where ? "" : ", a suite or a file; see --help");
    check_extents(&p);

    for (dtype type = F32; type < DTYPES; type++) {
        if (!p.dtypes[type])
            continue;
        if (!is_complex(type) && (p.c.alpha.im != 0 || p.c.beta.im != 0))
            refuse(where, "%s needs a real --alpha and --beta", dtype_names[type]);
        p.c.dtype = type;
        list->cases = resize(list->cases, (size_t)(list->count + 1) * sizeof p.c);
        list->cases[list->count++] = p.c;
    }
}
