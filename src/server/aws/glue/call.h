/* call.h: what all of Glue's operations share: members, transactions, exceptions and pages. */
#pragma once

#include "job/define.h"
#include "server/aws/api.h"

extern const aws_operation glue_database_operations[], glue_table_operations[],
    glue_partition_operations[], glue_remark_operations[], glue_crawler_operations[],
    glue_tag_operations[];

/* An operation is `return glue_end(call, glue_begin_read(call) && ...)`. The end commits or rolls
 * back, and names the exception for a failure that is the caller's. */
MUST_USE bool glue_begin_read(aws_call *call);
MUST_USE bool glue_begin_write(aws_call *call);
bool glue_end(aws_call *call, bool ok);

/* Refuses a call that names a transaction of Lake Formation's, or an earlier time. Both ways to
 * begin do this. */
MUST_USE bool glue_check_is_now(aws_call *call);

#define GLUE_DEFINER(call) (&(definer){(call)->lake, .is_confined = true})

/* After a name that was to be looked up has been refused. Glue allows it, so it is merely not
 * there: engines probe for names such as `t$partitions`. Returns false. */
bool glue_name_is_absent(aws_call *call);

/* These read a member of the request, which must be there. */
MUST_USE bool glue_get_text(aws_call *call, const char *member, const char **out);
MUST_USE bool glue_get_object(aws_call *call, const char *member, json_t **out);
MUST_USE bool glue_get_list(aws_call *call, const char *member, size_t most, json_t **out);
MUST_USE bool glue_get_database(aws_call *call, const char *member, table_name *out);

/* The table that DatabaseName and `member` name. `out` must be zeroed; free it in any case. */
MUST_USE bool glue_get_table(aws_call *call, const char *member, table_def *out);

/* False if a listing asks only for what other catalogs share, of which weir has none. */
bool glue_wants_own(const aws_call *call);

typedef struct {
    bool are_chosen; /* otherwise the call wants all */
    bool has_optional;
} glue_attributes;

/* AttributesToGet, if given, must have `required` and may have `optional`, which may be NULL. */
MUST_USE bool glue_read_attributes(aws_call *call, const char *required, const char *optional,
                                   glue_attributes *out);

/* Adds an empty list to the reply, and lends it. */
json_t *glue_reply_list(aws_call *call, const char *member);

/* After one item of a batch has failed. If that was the caller's fault, it joins `errors` with the
 * item as its `member`, and the batch goes on. */
MUST_USE bool glue_note_failure(aws_call *call, json_t *errors, const char *member, json_t *item);

/* One page of a sorted list. Its token is the name of the next entry, so changes between pages
 * neither repeat an entry nor hide one. */
typedef struct {
    const char *from;
    size_t room;
    json_t *items;
} glue_page;

MUST_USE bool glue_page_open(aws_call *call, const char *member, size_t most, glue_page *out);

/* Call it before adding an entry. If the page is full, that entry is the next page's first. */
bool glue_page_has_room(aws_call *call, const glue_page *p, const char *name);

/* Adds CatalogId, and a time in microseconds as `member`. */
void glue_stamp(json_t *entry, const char *member, int64_t time);

/* Fills in what Glue always gives in a StorageDescriptor, which may be NULL. */
void glue_complete_storage(json_t *storage);
