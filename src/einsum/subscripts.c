/* The parser of einsum subscripts. Positions in its messages count characters from 0. */
#include "einsum/subscripts.h"

#include "base/arith.h"
#include "base/error.h"

/* A token is a label's code point, or one of these. */
enum { END = -1, COMMA = -2, ARROW = -3, ELLIPSIS = -4 };

/* Below this, only ASCII letters and digits are labels. From here on everything is, even what
 * Unicode calls a space, because opt_einsum names its labels by counting through the code points.
 */
enum { FIRST_SYMBOL = 0xA1 };

typedef struct scanner {
    const unsigned char *next;
    int next_position;
    int token, position;
} scanner;

/* The subscripts of one operand. */
typedef struct group {
    int count;
    int ellipsis; /* how many labels come before it; -1 if there is none */
    int labels[TENON_MAX_RANK], positions[TENON_MAX_RANK];
} group;

static tenon_status refuse(int position, const char *cause) {
    return tn_fail(TENON_ERROR_ARGUMENT, "subscripts, position %d: %s", position, cause);
}

static tenon_status refuse_label(int position, int label, const char *cause) {
    return tn_fail(TENON_ERROR_ARGUMENT, "subscripts, position %d: %s %s", position,
                   tn_label_name(label, TN_LABELS_SYMBOLIC).text, cause);
}

/* The next code point, or -1 if the bytes are not UTF-8. */
static int decode(scanner *s) {
    static const int least[] = {0, 0x80, 0x800, 0x10000};
    int point = *s->next++;
    s->next_position++;
    if (point < 0x80)
        return point;
    if (point < 0xC0 || point > 0xF4)
        return -1;
    int trailing = point < 0xE0 ? 1 : point < 0xF0 ? 2 : 3;
    point &= 0x3F >> trailing;
    for (int i = 0; i < trailing; i++) {
        if ((*s->next & 0xC0) != 0x80)
            return -1;
        point = point << 6 | (*s->next++ & 0x3F);
    }
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point < least[trailing] || point > 0x10FFFF || surrogate ? -1 : point;
}

/* Takes `text`, which is ASCII, as `token` if it comes next. */
static bool accept(scanner *s, const char *text, int token) {
    int length = 0;
    for (; text[length]; length++)
        if (s->next[length] != (unsigned char)text[length])
            return false;
    s->next += length;
    s->next_position += length;
    s->token = token;
    return true;
}

static tenon_status scan(scanner *s) {
    for (; *s->next == ' '; s->next++)
        s->next_position++;
    s->position = s->next_position;
    s->token = END;
    if (!*s->next || accept(s, ",", COMMA) || accept(s, "->", ARROW) || accept(s, "...", ELLIPSIS))
        return TENON_OK;
    int point = s->token = decode(s);
    if ((point >= 'a' && point <= 'z') || (point >= 'A' && point <= 'Z') ||
        (point >= '0' && point <= '9') || point >= FIRST_SYMBOL)
        return TENON_OK;
    if (point < 0)
        return refuse(s->position, "the text is not valid UTF-8");
    if (point < ' ')
        return refuse(s->position, "a control character is not a label");
    return refuse_label(s->position, point,
                        point == '.'                   ? "is not part of an ellipsis, '...'"
                        : point == '-' || point == '>' ? "is not part of an arrow, '->'"
                                                       : "is not a letter or digit");
}

/* Reads up to the next comma, arrow or end, which it leaves as the scanner's token. */
static tenon_status read_group(scanner *s, group *g) {
    g->count = 0;
    g->ellipsis = -1;
    for (;;) {
        tenon_status status = scan(s);
        if (status || s->token == END || s->token == COMMA || s->token == ARROW)
            return status;
        if (s->token == ELLIPSIS) {
            if (g->ellipsis >= 0)
                return refuse(s->position, "a second ellipsis in one operand");
            g->ellipsis = g->count;
            continue;
        }
        if (g->count == TENON_MAX_RANK)
            return refuse(s->position, "more than 64 labels in one operand");
        g->positions[g->count] = s->position;
        g->labels[g->count++] = s->token;
    }
}

/* Writes the group's labels, with `hidden` axes in place of its ellipsis. */
static void expand(const group *g, int hidden, int64_t *labels) {
    int before = g->ellipsis < 0 ? g->count : g->ellipsis;
    for (int i = 0; i < g->count; i++)
        labels[i < before ? i : i + hidden] = g->labels[i];
    for (int i = 0; i < hidden; i++)
        labels[before + i] = i - hidden;
}

/* Reads the inputs' `total` labels. `hidden` is the most axes that an ellipsis stands for. */
static tenon_status read_inputs(scanner *s, int count, int32_t *ranks, int64_t *labels, int *total,
                                int *hidden) {
    for (int i = 0; i < count; i++) {
        const int start = s->next_position;
        group g;
        tenon_status status = read_group(s, &g);
        if (status)
            return status;
        if ((s->token == COMMA) != (i + 1 < count))
            return tn_fail(TENON_ERROR_ARGUMENT,
                           "subscripts, position %d: they name %s inputs than the %d given",
                           s->position, s->token == COMMA ? "more" : "fewer", count);
        const int rank = ranks[i] = ranks[i] < 0 ? g.count : ranks[i];
        if (g.ellipsis < 0 ? g.count != rank : g.count > rank)
            return tn_fail(TENON_ERROR_SHAPE,
                           "subscripts, position %d: %d labels for input %d, whose rank is %d",
                           start, g.count, i, rank);
        expand(&g, rank - g.count, labels + *total);
        *total += rank;
        *hidden = (int)tn_max(*hidden, rank - g.count);
    }
    return TENON_OK;
}

static tenon_status read_output(scanner *s, const int64_t *labels, int total, int hidden,
                                group *g) {
    tenon_status status = read_group(s, g);
    if (status)
        return status;
    if (s->token != END)
        return refuse(s->position, s->token == COMMA ? "a comma in the output" : "a second arrow");
    if (hidden && g->ellipsis < 0)
        return refuse(s->position, "the output lacks an ellipsis for the axes in the inputs' one");
    for (int i = 0; i < g->count; i++) {
        for (int j = 0; j < i; j++)
            if (g->labels[j] == g->labels[i])
                return refuse_label(g->positions[i], g->labels[i], "is repeated in the output");
        int j = 0;
        while (j < total && labels[j] != g->labels[i])
            j++;
        if (j == total)
            return refuse_label(g->positions[i], g->labels[i], "is in the output but in no input");
    }
    return TENON_OK;
}

/* With no arrow, the output is the ellipsis and then the labels that occur once, in rising order.
 * The group's count may pass what it can hold. Each pass counts a window of code points, so that
 * this needs no memory. */
static void imply_output(const int64_t *labels, int total, group *g) {
    enum { WORDS = 64, WINDOW = 64 * WORDS, NONE = INT32_MAX };
    g->count = g->ellipsis = 0;
    for (int64_t start = 0, next = NONE; start != NONE; start = next, next = NONE) {
        uint64_t seen[WORDS] = {0}, again[WORDS] = {0};
        for (int i = 0; i < total; i++) {
            const int64_t at = labels[i] - start;
            if (at >= WINDOW) {
                next = tn_min(next, labels[i]);
            } else if (at >= 0) {
                again[at / 64] |= seen[at / 64] & UINT64_C(1) << at % 64;
                seen[at / 64] |= UINT64_C(1) << at % 64;
            }
        }
        for (int word = 0; word < WORDS; word++)
            for (uint64_t once = seen[word] & ~again[word]; once; once &= once - 1)
                if (g->count++ < TENON_MAX_RANK)
                    g->labels[g->count - 1] = (int)start + 64 * word + __builtin_ctzll(once);
    }
}

tenon_status tn_subscripts_parse(const char *text, int count, bool sums_ellipsis, int32_t *ranks,
                                 int64_t *labels) {
    scanner s = {.next = (const unsigned char *)text};
    int total = 0, hidden = 0;
    group output;
    tenon_status status = read_inputs(&s, count, ranks, labels, &total, &hidden);
    if (status)
        return status;
    if (s.token == ARROW)
        status = read_output(&s, labels, total, sums_ellipsis ? 0 : hidden, &output);
    else
        imply_output(labels, total, &output);
    if (status)
        return status;
    hidden = output.ellipsis < 0 ? 0 : hidden;
    ranks[count] = output.count + hidden;
    if (ranks[count] > TENON_MAX_RANK)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "subscripts: the output's rank, %d, is over the limit of %d", ranks[count],
                       TENON_MAX_RANK);
    expand(&output, hidden, labels + total);
    return TENON_OK;
}
