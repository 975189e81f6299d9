/* help.h: the help pages, made from the commands' own tables. */
#pragma once

#include "base/buf.h"
#include "cli/command.h"

/* `commands` ends with NULL. */
void help_overview(const command *const *commands, buf *out);
void help_command(const command *c, buf *out);
