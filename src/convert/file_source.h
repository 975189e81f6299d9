/* file_source.h: records from files and pipes: plain, gzip or zstd, in any framing. */
#pragma once

#include "convert/source.h"
#include "store/stored.h"

/* `inputs` must outlive the source, which sets each one's `end`. A reader holds about
 * `memory_per_thread`, or one record if that is more. Pipes are spooled in `scratch_folder`.
 * A file that is not JSON at all fails its reader with ERR_INPUT, saying what it is. */
source *file_source_new(input_list *inputs, const char *scratch_folder, size_t memory_per_thread);

/* Before the first pass: takes over what has already been read of an input, if it is a pipe. */
void file_source_take_pipe(source *s, size_t index, pipe_memory begun);
