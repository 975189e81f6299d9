/* condition.h: what a statement asks of a table's partition keys. A partition that fails it cannot
 * change the result. In the SQL here, partition key N is the column kN. */
#pragma once

#include "base/buf.h"

/* Bit N stands for key N. Conditions leave out any later keys. */
typedef uint128 key_set;
enum { MAX_TESTED_KEYS = 128 };

static inline key_set key_set_of(size_t key) {
    return key < MAX_TESTED_KEYS ? (key_set)1 << key : 0;
}

/* ALL of no parts always holds, and ANY of none never does. */
typedef struct condition condition;
struct condition {
    enum { CONDITION_ALL, CONDITION_ANY, CONDITION_TEST } kind;
    condition *parts, *next;

    /* The rest is of a test. */
    const char *sql;
    key_set keys;    /* that it reads */
    bool is_vacuous; /* it is no filter, like `day IS NOT NULL` */

    /* Set only if it has the form KEY SIGN CONSTANT. IN is "=", with several constants. */
    const char *sign;
    size_t key;
    const char *cast; /* the type that the key is first cast to, or NULL */
    const char **constants;
    size_t constant_count;
};

/* Appends SQL for one test. False, with nothing added, if the test should be taken to hold. */
typedef bool test_writer(const condition *test, const void *context, buf *sql);

/* Appends the condition's SQL, in the same way. */
bool condition_write(const condition *c, test_writer *write, const void *context, buf *sql);

/* Appends `test`, made to hold where it would raise an error: that is the statement's to report. */
void condition_add_guarded(buf *sql, const char *test);

/* Writes the tests that need only the keys in the key_set at `known`. */
test_writer write_known_test;

/* Appends SQL without columns, which is true unless the keys of every row are restricted. */
void condition_add_is_unfiltered(const condition *c, buf *sql);

/* Appends ", CONSTANT" for each value that the key can have, if equalities settle that. */
bool condition_add_values(const condition *c, size_t key, buf *sql);
