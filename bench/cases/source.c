/* Cuts files and suites into lines and words, whatever editor saved them. */
#include "cases/source.h"

#include "base/arith.h"
#include "base/memory.h"
#include "base/messages.h"
#include "cases/parse.h"
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORDS = 256, MAX_FILE_BYTES = 16 << 20 };

/* What editors and web pages put in place of ASCII. A byte-order mark counts as a space wherever
 * it is, since joining two files leaves one in the middle. */
static const struct {
    const char *text;
    char plain;
} lookalikes[] = {{"\r\n", '\n'},  {"\r", '\n'},     {"\t", ' '},      {"\f", ' '},
                  {"\x1a", ' '},   {"\uFEFF", ' '},  {"\u00A0", ' '},  {"\u200B", ' '},
                  {"\u202F", ' '}, {"\u2018", '\''}, {"\u2019", '\''}, {"\u201C", '"'},
                  {"\u201D", '"'}, {"\u2212", '-'}};

static char *plain_copy(const char *text) {
    char *copy = resize(NULL, strlen(text) + 1);
    char *to = copy;
    while (*text) {
        size_t length = 1;
        *to = *text;
        for (int i = COUNT_OF(lookalikes) - 1; i >= 0; i--) {
            if (strncmp(text, lookalikes[i].text, strlen(lookalikes[i].text)) == 0) {
                length = strlen(lookalikes[i].text);
                *to = lookalikes[i].plain;
            }
        }
        text += length;
        to++;
    }
    *to = '\0';
    return copy;
}

/* Cuts the line in place as a shell does: at spaces outside quotes, up to a word that starts with
 * #. */
static int find_words(char *line, char **words, const char *where) {
    for (int count = 0;; count++) {
        line += strspn(line, " ");
        if (!*line || *line == '#')
            return count;
        if (count == MAX_WORDS)
            refuse(where, "the line has more than %d words", MAX_WORDS);
        char *to = words[count] = line;
        char quote = '\0';
        for (; *line && (quote || *line != ' '); line++) {
            if (*line == quote)
                quote = '\0';
            else if (!quote && (*line == '\'' || *line == '"'))
                quote = *line;
            else
                *to++ = *line;
        }
        if (quote)
            refuse(where, "the quote %c is not closed", quote);
        line += *line != '\0';
        *to = '\0';
    }
}

void read_text(const char *text, const char *origin, argument_list overrides, case_list *list) {
    char *copy = plain_copy(text);
    char *rest = copy;
    for (int number = 1; rest; number++) {
        char where[sizeof list->cases->where];
        char *argv[1 + MAX_WORDS + 1] = {where};
        snprintf(where, sizeof where, "%.240s:%d", origin, number);
        int argc = 1 + find_words(strsep(&rest, "\n"), argv + 1, where);
        argument_list arguments = read_arguments(argc, argv);
        if (arguments.count)
            parse_case(arguments, overrides, where, list);
        free(arguments.items);
    }
    free(copy);
}

/* Replaces `*size` bytes of UTF-16, which Windows PowerShell writes by default, with UTF-8. */
static char *from_utf16(char *bytes, size_t *size, const char *path) {
    size_t room = 2 * *size;
    char *text = resize(NULL, room + 1);
    char *from = bytes, *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1 || iconv(converter, &from, size, &to, &room) == (size_t)-1)
        refuse(path, "cannot decode its UTF-16; save it as UTF-8");
    iconv_close(converter);
    free(bytes);
    *size = (size_t)(to - text);
    return text;
}

void read_file(const char *path, argument_list overrides, case_list *list) {
    bool piped = strcmp(path, "-") == 0;
    const char *origin = piped ? "stdin" : path;
    FILE *file = piped ? stdin : fopen(path, "rb");
    if (!file)
        refuse(origin, "%s", strerror(errno));
    char *text = resize(NULL, MAX_FILE_BYTES + 1);
    size_t size = fread(text, 1, MAX_FILE_BYTES + 1, file);
    if (ferror(file))
        refuse(origin, "%s", strerror(errno));
    if (size > MAX_FILE_BYTES)
        refuse(origin, "a file of cases may have %d MiB at most", MAX_FILE_BYTES >> 20);
    fclose(file);

    if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        text = from_utf16(text, &size, origin);
    if (memchr(text, '\0', size))
        refuse(origin, "it has NUL bytes; save it as UTF-8 text");
    text[size] = '\0';
    read_text(text, origin, overrides, list);
    free(text);
    if (list->count == 0)
        refuse(origin, "it has no cases");
}
