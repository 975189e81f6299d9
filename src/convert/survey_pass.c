#include "convert/survey_pass.h"

#include "base/memory.h"
#include "convert/crew.h"

#define SAMPLE_BYTES (2 * MIB)

static bool survey_sample(source_reader *reader, survey *s, bool *is_whole, error *err) {
    const piece *p = NULL;
    for (size_t bytes = 0; bytes < SAMPLE_BYTES;) {
        uint64_t task = 0;
        if (!p && !reader->next_task(reader, &task, err))
            return false;
        *is_whole = task == NO_TASK;
        if (*is_whole)
            return true;
        if (!interrupt_check(err) || !reader->next_piece(reader, &p, err))
            return false;
        if (p && !p->oversize_file) {
            survey_add(s, &p->records, p->at);
            bytes += p->records.len;
        }
    }
    return true;
}

bool infer_from_sample(source *from, infer_options rules, inference *out, bool *is_whole,
                       error *err) {
    from->begin(from, 1, false, true);
    source_reader *reader = from->open_reader(from);
    survey *s = survey_new(NULL);
    bool ok = survey_sample(reader, s, is_whole, err);
    reader->close(reader);
    if (ok) {
        rules.is_sample = !*is_whole;
        *out = survey_resolve(s, &rules);
    }
    survey_free(s);
    return ok;
}

typedef struct {
    crew crew;
    source *from;
    survey **surveys;
} survey_pass;

static bool survey_piece(void *s, source_reader *reader, uint64_t task, const piece *p,
                         error *err) {
    (void)reader, (void)task, (void)err;
    if (!p->oversize_file)
        survey_add(s, &p->records, p->at);
    return true;
}

static void survey_tasks(void *context, size_t index) {
    survey_pass *pass = context;
    pass->surveys[index] = survey_new(NULL);
    crew_work(&pass->crew, pass->from, &(task_handler){survey_piece, NULL, pass->surveys[index]});
}

bool infer_from_all(source *from, const convert_options *options, infer_options rules,
                    bool is_last_pass, inference *out, error *err) {
    size_t threads = from->begin(from, options->threads, is_last_pass, false);
    survey_pass pass = {.from = from, .surveys = NEW_ARRAY(survey *, threads)};
    crew_init(&pass.crew, from, options, "inferring");
    run_on_threads(threads, survey_tasks, &pass);
    for (size_t i = 1; i < threads; i++)
        survey_merge(pass.surveys[0], pass.surveys[i]);
    bool ok = crew_finish(&pass.crew, err);
    if (ok)
        *out = survey_resolve(pass.surveys[0], &rules);
    survey_free(pass.surveys[0]);
    free(pass.surveys);
    return ok;
}
