/* config_values.h: fills structs from weir.yaml's maps, by the tables of options that flags use. */
#pragma once

#include "base/names.h"
#include "job/option.h"
#include "job/yaml.h"

/* Errors have their file and line. */
typedef struct {
    const char *path, *folder;
    arena *memory;
    name_table *variables; /* those that the file uses, each with its NUL */
    error *err;
    bool lacks_variable; /* see config_excuse */
} config_reader;

/* Keys that fill one struct. A value that is called FILE, FOLDER, SCHEMA or PRESET is relative to
 * the file. */
typedef struct {
    const option *table;
    void *settings;
    bool is_unneeded; /* a value whose variable is not set is passed over */
} key_group;

typedef struct {
    const char *what; /* as in "a table" */
    key_group groups[8];
    const char *const *sections; /* keys that the caller reads; ends with NULL, or is NULL */
    bool is_secret;              /* errors quote nothing that is written in it */
} map_form;

/* Lists that it fills are for options_free, on failure too. */
MUST_USE bool config_read_map(config_reader *r, const yaml_node *map, const map_form *form);

/* The same for one value. */
MUST_USE bool config_read_value(config_reader *r, const yaml_node *node, const option *o,
                                void *member);

/* Replaces each ${NAME}, and makes $${ a plain ${. NULL on failure. */
const char *config_expand(config_reader *r, const char *text, int line);

/* After a failure: its text if the cause is a variable that is not set, and otherwise NULL. A
 * command that does not need the entry may then read on. */
const char *config_excuse(config_reader *r);

/* Makes the error one about that line, with flags called by their keys. Returns false. */
bool config_locate(const char *path, int line, error *err);

/* Any variable may be a secret, so the error shows ${NAME} in place of its value, unless that is
 * too short to tell from other text. Returns false. */
bool config_hide_variables(const name_table *variables, error *err);

/* The same for any text, which it appends to `out`. */
void config_hide_in_text(const name_table *variables, const char *text, buf *out);
