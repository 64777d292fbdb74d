/* Starts tenon-bench with temporary files for its streams. */
#include "program.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3, MAX_OUTPUT = 1 << 20, MAX_CELL = 512 };

output bench_with_input(const char *arguments, const char *input, size_t bytes, int status) {
    static char texts[STREAMS][MAX_OUTPUT];
    FILE *files[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        ck_assert_ptr_nonnull(files[i] = tmpfile());
    ck_assert_uint_eq(fwrite(input, 1, bytes, files[STDIN_FILENO]), bytes);
    ck_assert_int_eq(fseek(files[STDIN_FILENO], 0, SEEK_SET), 0);

    char command[1024];
    snprintf(command, sizeof command, "exec \"$0\" %s", arguments);
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < STREAMS; i++)
            dup2(fileno(files[i]), i);
        execl("/bin/sh", "sh", "-c", command, BENCH_PATH, (char *)NULL);
        _exit(127);
    }
    int outcome = 0;
    ck_assert_int_eq(waitpid(child, &outcome, 0), child);
    for (int i = 0; i < STREAMS; i++) {
        ck_assert_int_eq(fseek(files[i], 0, SEEK_SET), 0);
        texts[i][fread(texts[i], 1, MAX_OUTPUT - 1, files[i])] = '\0';
        fclose(files[i]);
    }
    ck_assert_msg(WIFEXITED(outcome) && WEXITSTATUS(outcome) == status,
                  "tenon-bench %s: wait status %#x, expected exit %d: %.1500s", arguments, outcome,
                  status, texts[STDERR_FILENO]);
    return (output){texts[STDOUT_FILENO], texts[STDERR_FILENO]};
}

output bench(const char *arguments, int status) {
    return bench_with_input(arguments, "", 0, status);
}

int count_lines(const char *text) {
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

/* Copies one cell and returns where the next begins. */
static const char *read_cell(const char *at, char *text) {
    bool quoted = *at == '"';
    int length = (int)strcspn(at + quoted, quoted ? "\"" : ",\n");
    snprintf(text, MAX_CELL, "%.*s", length, at + quoted);
    at += length + (quoted ? 2 : 0);
    return *at ? at + 1 : at;
}

const char *cell(const char *csv, int row, const char *column) {
    static char text[MAX_CELL];
    ck_assert_int_gt(count_lines(csv), row + 1);
    const char *line = csv;
    for (int i = 0; i <= row; i++)
        line += strcspn(line, "\n") + 1;
    char name[MAX_CELL];
    do {
        csv = read_cell(csv, name);
        line = read_cell(line, text);
    } while (strcmp(name, column) != 0 && csv[-1] == ',');
    ck_assert_str_eq(name, column);
    return text;
}

double number(const char *csv, int row, const char *column) {
    const char *text = cell(csv, row, column);
    ck_assert_str_ne(text, "");
    return strtod(text, NULL);
}
