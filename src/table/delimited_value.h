/* delimited_value.h: the cells of delimited text as values. All text is padded. */
#pragma once

#include "column/batch.h"
#include "table/storage.h"

/* Takes what stands before the separator of that level. After the last, `rest->ptr` is NULL. */
span delimited_take(const table_storage *rules, span *rest, size_t level);

/* As LazySimpleSerDe reads it: what is not of the column's type is NULL. `level` is that of the
 * separator between the value's own parts. */
void delimited_store(const table_storage *rules, column *c, size_t slot, span cell, size_t level,
                     arena *text);

/* As Athena reads OpenCSVSerde's cells. False if it is neither empty nor of the column's type. */
MUST_USE bool csv_store(const table_storage *rules, column *c, size_t slot, span cell, arena *text);
