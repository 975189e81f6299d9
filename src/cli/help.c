#include "cli/help.h"

#include "cli/arguments.h"

enum { PAGE_WIDTH = 80, HELP_COLUMN = 31 };

/* Adds `text` up to its first line feed, from column `indent` on, and returns what is left. */
static const char *add_paragraph(const char *text, size_t indent, buf *out) {
    for (size_t reached = indent; *text && *text != '\n'; text += strspn(text, " ")) {
        size_t len = strcspn(text, " \n");
        if (reached > indent && reached + 1 + len > PAGE_WIDTH) {
            buf_printf(out, "\n%*s", (int)indent, "");
            reached = indent;
        } else if (reached > indent) {
            buf_add_byte(out, ' ');
            reached++;
        }
        buf_add(out, text, len);
        reached += len;
        text += len;
    }
    buf_add_byte(out, '\n');
    return text + (*text == '\n');
}

static void add_options(const option *table, buf *out) {
    for (const option *o = table; o->name; o++) {
        size_t start = out->len;
        buf_add_text(out, "  ");
        if (o->letter)
            buf_printf(out, "-%c, ", o->letter);
        buf_printf(out, "--%s %s", o->name, o->value ? o->value : "");
        buf_printf(out, "%*s", MAX(HELP_COLUMN - (int)(out->len - start), 1), "");
        add_paragraph(o->help, HELP_COLUMN, out);
    }
}

void help_overview(const command *const *commands, buf *out) {
    buf_add_text(out,
                 "weir turns JSON event logs into partitioned Parquet tables that SQL can read."
                 "\n\nUsage: weir COMMAND [ARGUMENTS] [OPTIONS]\n\nCommands:\n");
    for (const command *const *c = commands; *c; c++)
        buf_printf(out, "  %-10s%s\n", (*c)->name, (*c)->summary);
    buf_add_text(out, "\nOptions:\n");
    add_options(common_options, out);
    buf_add_text(out, "\nExamples:\n");
    for (const command *const *c = commands; *c; c++)
        if ((*c)->examples[0].line)
            buf_printf(out, "  %s\n", (*c)->examples[0].line);
    buf_add_text(out, "\nExit status: 0 done; 1 failed, and nothing was changed; 2 wrong call;\n"
                      "3 done, but records were rejected.\n\n"
                      "`weir help COMMAND` shows a command's options and more examples.\n");
}

void help_command(const command *c, buf *out) {
    buf_printf(out, "Usage: weir %s %s%s[OPTIONS]\n", c->name, c->usage, *c->usage ? " " : "");
    for (const char *text = c->description; *text;) {
        buf_add_byte(out, '\n');
        text = add_paragraph(text, 0, out);
    }
    buf_add_text(out, "\nOptions:\n");
    for (size_t i = 0; i < MAX_OPTION_GROUPS && c->groups[i].table; i++)
        add_options(c->groups[i].table, out);
    add_options(common_options, out);
    buf_add_text(out, "\nExamples:");
    for (size_t i = 0; i < MAX_EXAMPLES && c->examples[i].line; i++)
        buf_printf(out, "\n  # %s\n  %s\n", c->examples[i].purpose, c->examples[i].line);
}
