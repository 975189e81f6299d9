#include "convert/survey_pass.h"

#include "base/memory.h"
#include "convert/crew.h"
#include "convert/formula_survey.h"

#define SAMPLE_BYTES (2 * MIB)

/* One thread's part. */
typedef struct {
    source *from;
    survey *survey;
    formula_survey *formulas; /* NULL if there are none whose types are wanted */
} surveyor;

static bool surveyor_init(surveyor *s, source *from, const convert_options *options,
                          const shape *how, error *err) {
    *s = (surveyor){from, survey_new(how ? &how->for_survey : NULL)};
    const guide *types = how ? guide_member(&how->for_survey, SPAN(FORMULAS_KEY)) : NULL;
    return !types || !types->member_count || (s->formulas = formula_survey_new(how, options, err));
}

static bool survey_piece(void *context, source_reader *reader, uint64_t task, const piece *p,
                         error *err) {
    (void)reader, (void)task, (void)err;
    surveyor *s = context;
    if (p->oversize_file)
        return true;
    survey_add(s->survey, &p->records, p->at);
    if (s->formulas)
        formula_survey_add(s->formulas, p, s->from->input_name(s->from, p->at.input), s->survey);
    return true;
}

static bool survey_sample(source_reader *reader, surveyor *s, bool *is_whole, error *err) {
    const piece *p = NULL;
    for (size_t bytes = 0; bytes < SAMPLE_BYTES;) {
        uint64_t task = 0;
        if (!p && !reader->next_task(reader, &task, err))
            return false;
        *is_whole = task == NO_TASK;
        if (*is_whole)
            return true;
        if (!interrupt_check(err) || !reader->next_piece(reader, &p, err) ||
            (p && !survey_piece(s, reader, task, p, err)))
            return false;
        bytes += p ? p->records.len : 0;
    }
    return true;
}

bool infer_from_sample(source *from, const convert_options *options, const shape *how,
                       infer_options rules, inference *out, bool *is_whole, error *err) {
    from->begin(from, 1, false, true);
    source_reader *reader = from->open_reader(from);
    surveyor s;
    bool ok =
        surveyor_init(&s, from, options, how, err) && survey_sample(reader, &s, is_whole, err);
    reader->close(reader);
    if (ok) {
        rules.is_sample = !*is_whole;
        *out = survey_resolve(s.survey, &rules);
    }
    formula_survey_free(s.formulas);
    survey_free(s.survey);
    return ok;
}

typedef struct {
    crew crew;
    source *from;
    const shape *how;
    survey **surveys;
} survey_pass;

static void survey_tasks(void *context, size_t index) {
    survey_pass *pass = context;
    surveyor s;
    error err;
    if (surveyor_init(&s, pass->from, pass->crew.options, pass->how, &err))
        crew_work(&pass->crew, pass->from, &(task_handler){survey_piece, NULL, &s});
    else
        crew_fail(&pass->crew, &err);
    formula_survey_free(s.formulas);
    pass->surveys[index] = s.survey;
}

bool infer_from_all(source *from, const convert_options *options, const shape *how,
                    infer_options rules, inference *out, error *err) {
    /* Not the last pass, even if nothing is converted: the notes may need to look up a line. */
    size_t threads = from->begin(from, options->threads, false, false);
    survey_pass pass = {.from = from, .how = how, .surveys = NEW_ARRAY(survey *, threads)};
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
