/* The syntax and the defaults of the settings. Nothing here depends on the host's locale. */
#include "session/settings.h"

#include "base/arith.h"
#include "base/error.h"
#include "plan/model/prices.h"
#include "threads/topology.h"

#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The default pool limit: a share of the process's memory, up to a cap. The system takes idle pages
 * back when it runs short, but not their addresses, so where those are limited few are kept. */
enum { POOL_SHARE = 16 };
static const int64_t pool_cap = INT64_C(2) << 30, mapped_cap = INT64_C(8) << 20;

/* One setting's value. */
typedef struct setting {
    const char *variable;
    const char *option; /* its field in tenon_session_options; NULL if it is from the environment */
    const char *given;
    char text[64]; /* trimmed and in lower case; "?" if it does not fit */
} setting;

/* False if nothing is left. */
static bool tidy(setting *s, const char *given) {
    static const char padding[] = " \t\r\n\"'";
    if (!given)
        return false;
    s->given = given;
    given += strspn(given, padding);
    size_t length = strlen(given);
    while (length > 0 && strchr(padding, given[length - 1]))
        length--;
    if (length >= sizeof s->text) {
        given = "?";
        length = 1;
    }
    for (size_t i = 0; i < length; i++)
        s->text[i] = (char)(given[i] >= 'A' && given[i] <= 'Z' ? given[i] - 'A' + 'a' : given[i]);
    s->text[length] = '\0';
    return length > 0;
}

/* False if the setting is unset. */
static bool look_up(setting *s, const char *variable, const char *option, const char *value) {
    *s = (setting){.variable = variable, .option = option};
    if (tidy(s, value))
        return true;
    s->option = NULL;
    return tidy(s, getenv(variable));
}

static tenon_status refuse(const setting *s, tenon_status status, const char *allowed) {
    if (s->option)
        return tn_fail(status, "the option %s (%s) is \"%.80s\"; allowed: %s", s->option,
                       s->variable, s->given, allowed);
    return tn_fail(status, "%s is \"%.80s\"; allowed: %s", s->variable, s->given, allowed);
}

/* Reads decimal digits and returns what follows them; NULL if there are none, or on overflow. */
static const char *read_number(const char *text, uint64_t *number) {
    const char *next = text;
    for (*number = 0; *next >= '0' && *next <= '9'; next++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *next - '0', number))
            return NULL;
    return next == text ? NULL : next;
}

static bool parse_int(const char *text, int least, int most, int *value) {
    uint64_t number;
    const char *end = read_number(text, &number);
    if (!end || *end || number < (uint64_t)least || number > (uint64_t)most)
        return false;
    *value = (int)number;
    return true;
}

/* The same for a number that may have a fraction and an exponent, but no sign. */
static const char *read_decimal(const char *text, long double *number) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return NULL;
    char *end;
    *number = strtold_l(text, &end, plain);
    freelocale(plain);
    const size_t length = (size_t)(end - text);
    return length && strspn(text, "0123456789.") && strspn(text, "0123456789.e+-") >= length ? end
                                                                                             : NULL;
}

/* "none", or a number and a unit that is a power of 1024. A fraction of a byte is dropped, but in a
 * small number such as 1.5 it tells that the unit is missing. */
static bool parse_bytes(const char *text, uint64_t *bytes) {
    static const char prefixes[] = "kmgt";
    *bytes = UINT64_MAX;
    if (strcmp(text, "none") == 0)
        return true;
    long double number;
    text = read_decimal(text, &number);
    if (!text)
        return false;
    text += strspn(text, " ");
    const char *prefix = *text ? strchr(prefixes, *text) : NULL;
    if (prefix) {
        number *= UINT64_C(1) << 10 * (prefix - prefixes + 1);
        text += text[1] == 'i' ? 2 : 1;
    }
    text += *text == 'b';
    if (*text || number >= 0x1p64L)
        return false;
    *bytes = (uint64_t)number;
    return prefix || number >= 1024 || number == *bytes;
}

static tenon_status read_threads(int32_t option, int *threads) {
    char value[16] = "";
    if (option)
        (void)snprintf(value, sizeof value, "%d", option);
    setting s;
    if (look_up(&s, "TENON_NUM_THREADS", "threads", value))
        return parse_int(s.text, 1, TENON_MAX_THREADS, threads)
                   ? TENON_OK
                   : refuse(&s, TENON_ERROR_ARGUMENT, "a whole number from 1 to 1024");
    if (look_up(&s, "OMP_NUM_THREADS", NULL, NULL)) {
        uint64_t number;
        const char *end = read_number(s.text, &number);
        end = end ? end + strspn(end, " ") : NULL;
        if (end && (!*end || *end == ',') && number > 0)
            *threads = number < TENON_MAX_THREADS ? (int)number : TENON_MAX_THREADS;
    }
    return TENON_OK;
}

static tenon_status read_bind(const char *option, tn_bind *bind) {
    static const char numa[] = "numa:";
    setting s;
    if (!look_up(&s, "TENON_BIND", "bind", option) || strcmp(s.text, "none") == 0)
        return TENON_OK;
    if (strcmp(s.text, "cores") == 0)
        bind->kind = TN_BIND_CORES;
    else if (strncmp(s.text, numa, strlen(numa)) == 0 &&
             parse_int(s.text + strlen(numa), 0, INT_MAX, &bind->node))
        bind->kind = TN_BIND_NUMA;
    else
        return refuse(&s, TENON_ERROR_ARGUMENT, "none, cores, numa:N");
    return TENON_OK;
}

static tenon_status read_limit(const char *variable, const char *option, const char *value,
                               uint64_t *bytes) {
    setting s;
    if (look_up(&s, variable, option, value) && !parse_bytes(s.text, bytes))
        return refuse(&s, TENON_ERROR_ARGUMENT, "none, or a size such as 0, 1e9, 512M or 1.5 GiB");
    return TENON_OK;
}

static tenon_status read_limits(const tenon_session_options *options, tn_settings *settings) {
    const tenon_status status =
        read_limit("TENON_POOL_LIMIT", "pool_limit", options->pool_limit, &settings->pool_limit);
    return status ? status
                  : read_limit("TENON_MEMORY_LIMIT", "memory_limit", options->memory_limit,
                               &settings->memory_limit);
}

typedef struct name_list {
    char text[128];
} name_list;

static void append(name_list *list, const char *name) {
    size_t used = strlen(list->text);
    (void)snprintf(list->text + used, sizeof list->text - used, "%s%s", used ? ", " : "", name);
}

static tenon_status read_isa(const char *option, tn_isa *isa) {
    setting s;
    bool best = !look_up(&s, "TENON_ISA", "isa", option) || strcmp(s.text, "auto") == 0;
    tenon_status status = TENON_ERROR_ARGUMENT;
    name_list usable = {"on this machine, auto"};
    for (int i = TN_ISAS - 1; i >= 0; i--) {
        *isa = (tn_isa)i;
        bool named = !best && strcmp(s.text, tn_isa_name(*isa)) == 0;
        if (!tn_isa_usable(*isa))
            status = named ? TENON_ERROR_UNSUPPORTED : status;
        else if (best || named)
            return TENON_OK;
        else
            append(&usable, tn_isa_name(*isa));
    }
    return refuse(&s, status, usable.text);
}

static tenon_status read_engine(const char *option, tn_engine *engine) {
    setting s;
    if (!look_up(&s, "TENON_ENGINE", "engine", option))
        return TENON_OK;
    name_list known = {""};
    for (int i = 0; i < TN_ENGINES; i++) {
        *engine = (tn_engine)i;
        if (strcmp(s.text, tn_engine_name(*engine)) == 0)
            return TENON_OK;
        append(&known, tn_engine_name(*engine));
    }
    return refuse(&s, TENON_ERROR_ARGUMENT, known.text);
}

static tenon_status read_verbose(const char *option, bool *verbose) {
    static const char *const words[] = {"0", "1", "off", "on", "false", "true"};
    setting s;
    if (!look_up(&s, "TENON_VERBOSE", "verbose", option))
        return TENON_OK;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcmp(s.text, words[i]) == 0) {
            *verbose = i % 2;
            return TENON_OK;
        }
    return refuse(&s, TENON_ERROR_ARGUMENT, "0, 1, off, on, false, true");
}

tenon_status tn_settings_read(const tenon_session_options *options, tn_settings *settings) {
    tn_topology topology = tn_topology_read();
    *settings = (tn_settings){
        .threads = topology.threads,
        .memory_bytes = topology.memory_bytes,
        .pool_limit = (uint64_t)tn_min((int64_t)(topology.memory_bytes / POOL_SHARE),
                                       topology.limits_mappings ? mapped_cap : pool_cap),
        .memory_limit = UINT64_MAX,
        .target = {.tuning = tn_tuning_for(topology.vendor, topology.family, topology.l2_bytes,
                                           topology.l3_bytes)}};
    tenon_status status = read_threads(options->threads, &settings->threads);
    status = status ? status : read_bind(options->bind, &settings->bind);
    status = status ? status : read_limits(options, settings);
    status = status ? status : read_isa(options->isa, &settings->target.isa);
    settings->target.prices = tn_prices_for(settings->target.isa);
    status = status ? status : read_engine(options->engine, &settings->target.engine);
    return status ? status : read_verbose(options->verbose, &settings->verbose);
}
