/* Tells apart the command, the source of the cases, the program's options and the rest. */
#include "commands/request.h"

#include "base/messages.h"
#include <string.h>

const char *const command_names[COMMANDS] = {"", "regret", "simulate", "overhead", "group", "info"};

static void set_once(const char **field, const argument *option) {
    const char *value = value_of(option, NULL);
    if (*field)
        refuse(NULL, "%.*s is given twice", (int)strcspn(option->word, "="), option->word);
    *field = value;
}

/* The first plain words are the command, if there is one, and the source or the subscripts. */
static bool take_leading_word(request *r, const char *word) {
    if (r->source || r->has_case)
        return false;
    for (command c = REGRET; c < COMMANDS && r->command == RUN; c++) {
        if (strcmp(word, command_names[c]) == 0) {
            r->command = c;
            return true;
        }
    }
    r->has_case = strstr(word, "->") != NULL;
    r->source = r->has_case ? NULL : word;
    return !r->has_case;
}

static bool awaits_value(const argument *a) {
    return !a->value && strncmp(a->word, "--", 2) == 0 && !strchr(a->word, '=');
}

static void take_other(request *r, argument a) {
    /* `--dtype -h` asks for help. */
    r->help |= a.value && strcmp(a.value, "-h") == 0 && !strchr(a.word, '=');
    /* The 3 in `--typo 3` is not the source, and the one in `--alpha --csv 3` is alpha. */
    argument *last = r->rest.count ? &r->rest.items[r->rest.count - 1] : NULL;
    if (last && awaits_value(last) && strncmp(a.word, "--", 2) != 0)
        last->value = a.word;
    else if (a.kind != PLAIN_WORD || !take_leading_word(r, a.word))
        r->rest.items[r->rest.count++] = a;
}

request read_request(int argc, char **argv) {
    argument_list all = read_arguments(argc, argv);
    request r = {.rest.items = all.items}; /* what is left over moves to the front */
    for (int i = 0; i < all.count; i++) {
        const argument *a = &all.items[i];
        switch (a->kind) {
        case OPTION_SEED:
            set_once(&r.seed, a);
            break;
        case OPTION_COUNT:
            set_once(&r.count, a);
            break;
        case OPTION_MATCH:
            set_once(&r.match, a);
            break;
        case OPTION_TIME:
            set_once(&r.time, a);
            break;
        case OPTION_PLUGIN:
            set_once(&r.plugin, a);
            break;
        case OPTION_LIST:
            r.list = true;
            break;
        case OPTION_CSV:
            r.csv = true;
            break;
        case OPTION_HELP:
            r.help = true;
            break;
        default:
            take_other(&r, *a);
        }
    }
    return r;
}
