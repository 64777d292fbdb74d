/* The syntax of a case, and the work that it stands for. */
#include "case.h"

#include "util.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Keeps every count of bytes, padding included, far inside 64 bits. */
#define MAX_ELEMENTS 1e15

const char label_letters[LABELS + 1] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const char *const dtype_names[DTYPES] = {"f32", "f64", "c64", "c128"};
static const char *const long_dtype_names[DTYPES] = {"float32", "float64", "complex64",
                                                     "complex128"};
static const char *const layout_names[LAYOUTS] = {"row", "column", "sliced"};

typedef struct parser {
    bench_case c;
    bool dtypes[DTYPES];
    const char *where;
} parser;

const char *option_value(word_list list, int *at, const char *name, const char *where) {
    const char *word = list.words[*at];
    size_t length = strlen(name);
    if (strncmp(word, name, length) != 0 || (word[length] != '=' && word[length] != '\0'))
        return NULL;
    if (word[length] == '=')
        return word + length + 1;
    if (*at + 1 == list.count || strncmp(list.words[*at + 1], "--", 2) == 0)
        refuse(where, "%s needs a value", name);
    return list.words[++*at];
}

int64_t parse_integer(const char *text, int64_t least, int64_t most, const char *what,
                      const char *where) {
    char *end = NULL;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || errno || value < least || value > most)
        refuse(where, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'", what,
               least, most, text);
    return value;
}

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

static void parse_option(parser *p, word_list list, int *at) {
    const char *value = NULL;
    if ((value = option_value(list, at, "--dtype", p->where))) {
        memset(p->dtypes, 0, sizeof p->dtypes);
        parse_commas(p, value, add_dtype);
    } else if ((value = option_value(list, at, "--threads", p->where))) {
        p->c.thread_counts = 0;
        parse_commas(p, value, add_threads);
    } else if ((value = option_value(list, at, "--alpha", p->where))) {
        p->c.alpha = parse_scalar(value, "--alpha", p->where);
    } else if ((value = option_value(list, at, "--beta", p->where))) {
        p->c.beta = parse_scalar(value, "--beta", p->where);
    } else if ((value = option_value(list, at, "--engine", p->where))) {
        parse_text(p->c.engine, value, "--engine", p->where);
    } else if ((value = option_value(list, at, "--name", p->where))) {
        parse_text(p->c.name, value, "--name", p->where);
    } else if ((value = option_value(list, at, "--layout", p->where))) {
        int found = find_name(value, layout_names, LAYOUTS);
        if (found < 0)
            refuse(p->where, "--layout must be row, column or sliced, not '%s'", value);
        p->c.layout = (layout)found;
    } else {
        refuse(p->where, "'%s' is not an option of a case; see --help", list.words[*at]);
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

void check_case_options(word_list options) {
    parser p = {0};
    for (int at = 0; at < options.count; at++) {
        if (options.words[at][0] != '-')
            refuse(NULL, "unexpected '%s': only options may go with a suite or a file",
                   options.words[at]);
        parse_option(&p, options, &at);
    }
}

void parse_case(word_list words, word_list overrides, const char *where, case_list *list) {
    parser p = {.c.alpha = {1, 0}, .dtypes[F64] = true, .where = where};
    snprintf(p.c.where, sizeof p.c.where, "%s", where ? where : "");
    for (int at = 0; at < words.count; at++) {
        const char *word = words.words[at];
        if (word[0] == '-' && word[1] != '>')
            parse_option(&p, words, &at);
        else if (p.c.inputs == 0)
            parse_subscripts(&p, word);
        else
            parse_extent(&p, word);
    }
    for (int at = 0; at < overrides.count; at++)
        parse_option(&p, overrides, &at);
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

PRINTF_LIKE(2, 3) static void append(char *line, const char *format, ...) {
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, MAX_CASE_LINE - length, format, arguments);
    va_end(arguments);
}

static void append_subscripts(char *line, const bench_case *c) {
    for (int operand = 0; operand < OPERANDS; operand++) {
        if (operand == INPUT_B && c->inputs == 2)
            append(line, ",");
        if (operand == OUTPUT)
            append(line, "->");
        for (int axis = 0; axis < c->rank[operand]; axis++)
            append(line, "%c", label_letters[c->labels[operand][axis]]);
    }
}

static void append_scalar(char *line, const char *option, tenon_scalar x) {
    append(line, " %s %.15g", option, x.re);
    if (x.im != 0)
        append(line, "%+.15gi", x.im);
}

static void append_text(char *line, const char *option, const char *text) {
    bool plain = true;
    for (const char *at = text; *at; at++)
        plain = plain && (isalnum((unsigned char)*at) || strchr("-_./", *at));
    if (*text)
        append(line, plain ? " %s %s" : " %s '%s'", option, text);
}

void format_case(const bench_case *c, char *line) {
    snprintf(line, MAX_CASE_LINE, "'");
    append_subscripts(line, c);
    append(line, "'");
    for (int label = 0; label < LABELS; label++)
        if (c->extent[label])
            append(line, " %c=%" PRId64, label_letters[label], c->extent[label]);
    append(line, " --dtype %s", dtype_names[c->dtype]);
    if (c->alpha.re != 1 || c->alpha.im != 0)
        append_scalar(line, "--alpha", c->alpha);
    if (!is_zero(c->beta))
        append_scalar(line, "--beta", c->beta);
    if (c->layout != ROW_MAJOR)
        append_text(line, "--layout", layout_names[c->layout]);
    append_text(line, "--engine", c->engine);
    for (int i = 0; i < c->thread_counts; i++)
        append(line, i ? ",%d" : " --threads %d", c->threads[i]);
    append_text(line, "--name", c->name);
}

void format_title(const bench_case *c, char *title) {
    snprintf(title, MAX_CASE_LINE, "%s", c->name);
    if (!*title)
        append_subscripts(title, c);
}

label_set labels_of(const bench_case *c, int operand) {
    label_set labels = 0;
    for (int axis = 0; axis < c->rank[operand]; axis++)
        labels |= only(c->labels[operand][axis]);
    return labels;
}

double volume(const bench_case *c, label_set labels) {
    double product = 1;
    for (int label = 0; label < LABELS; label++)
        if (labels & only(label))
            product *= (double)c->extent[label];
    return product;
}

bool is_axpby(const bench_case *c) {
    return c->inputs == 1 && c->rank[INPUT_A] == c->rank[OUTPUT] &&
           labels_of(c, INPUT_A) == labels_of(c, OUTPUT);
}

double case_flops(const bench_case *c) {
    label_set a = labels_of(c, INPUT_A), b = labels_of(c, INPUT_B), d = labels_of(c, OUTPUT);
    double flops = volume(c, (a & b) | (a & d) | (b & d)) * (is_complex(c->dtype) ? 8 : 2);
    /* A label of one input alone is summed away first, at an addition per element. */
    double additions = (a & ~b & ~d ? volume(c, a) : 0) + (b & ~a & ~d ? volume(c, b) : 0);
    return flops + additions * (is_complex(c->dtype) ? 2 : 1);
}

double case_bytes(const bench_case *c) {
    double elements = volume(c, labels_of(c, OUTPUT)) * (is_zero(c->beta) ? 1 : 2);
    for (int input = 0; input < c->inputs; input++)
        elements += volume(c, labels_of(c, input));
    return elements * (double)element_bytes(c->dtype);
}
