#include "job/ddl/job.h"

bool ddl_write(ddl_job *job, error *err) {
    (void)job;
    return fail(err, ERR_INPUT, "INSERT and CREATE TABLE AS are not supported");
}
