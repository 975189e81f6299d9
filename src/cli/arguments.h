/* arguments.h: from the words of a command line to a call. Options may stand anywhere, as
 * `--name value`, `--name=value` or `-o value`; after `--` every word is an argument. */
#pragma once

#include "cli/command.h"

/* What every command takes. */
typedef struct {
    const char *lake, *config;
    bool help, version;
} common_settings;
extern const option common_options[];

typedef struct {
    const command *command; /* NULL if none is named */
    common_settings common;
    invocation call;
} command_line;

/* `commands` ends with NULL. Errors are ERR_USAGE. On failure too, `out` must be freed. */
MUST_USE bool command_line_parse(const command *const *commands, char **words, size_t count,
                                 command_line *out, error *err);
void command_line_free(command_line *line);
