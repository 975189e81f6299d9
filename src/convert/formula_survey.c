#include "convert/formula_survey.h"

#include "base/memory.h"
#include "convert/evaluator.h"
#include "convert/row_maker.h"
#include "json/escape.h"

struct formula_survey {
    shaping plan; /* of no schema: it only has to find the rows */
    parser *parser;
    row_maker *maker;
    evaluator *evaluators;
    const char *input;
    buf record;
};

formula_survey *formula_survey_new(const shape *how, const convert_options *options, error *err) {
    formula_survey *f = NEW(formula_survey);
    shaping_init(&f->plan, how, &(field){.kind = TYPE_STRUCT}, false, false);
    f->parser = parser_new(&(parser_options){.schema = &f->plan.parsed,
                                             .guide = &how->for_parser,
                                             .notes_records = true,
                                             .timezone = options->timezone,
                                             .memory = options->memory});
    f->maker = row_maker_new(&f->plan, (row_needs){.records = true, .texts = true});
    f->evaluators = NEW_ARRAY(evaluator, how->formula_count);
    for (size_t i = 0; i < how->formula_count; i++) {
        if (!evaluator_init(&f->evaluators[i], how->formulas[i].program, how->formulas[i].path,
                            err)) {
            formula_survey_free(f);
            return NULL;
        }
    }
    return f;
}

void formula_survey_free(formula_survey *f) {
    if (!f)
        return;
    for (size_t i = 0; i < f->plan.shape->formula_count; i++)
        evaluator_free(&f->evaluators[i]);
    free(f->evaluators);
    row_maker_free(f->maker);
    parser_free(f->parser);
    shaping_free(&f->plan);
    buf_free(&f->record);
    free(f);
}

static record_text results_of(formula_survey *f, span row) {
    const shape *how = f->plan.shape;
    const want *types = want_find(&how->wants, SPAN(FORMULAS_KEY));
    buf *out = &f->record;
    out->len = 0;
    buf_add_text(out, "{\"" FORMULAS_KEY "\":{");
    for (size_t i = 0; i < how->formula_count; i++) {
        span value = types->members[i].type ? (span){0} : evaluator_run(&f->evaluators[i], row);
        json_add_string(out, types->members[i].key);
        buf_add_byte(out, ':');
        buf_add_span(out, value.len ? value : SPAN("null"));
        buf_add_text(out, i + 1 < how->formula_count ? "," : "}}");
    }
    buf_text(out);
    return (record_text){out->ptr, out->len};
}

void formula_survey_add(formula_survey *f, const piece *p, const char *input, survey *into) {
    for (size_t i = 0; input != f->input && i < f->plan.shape->formula_count; i++)
        evaluator_set_input(&f->evaluators[i], input);
    f->input = input;
    for (size_t offset = 0; offset < p->records.len;) {
        parsed done = parser_parse(f->parser, &p->records, &offset);
        row_maker_start(f->maker, &done, 0);
        for (const made_rows *made; (made = row_maker_next(f->maker));) {
            for (size_t row = 0; row < made->batch->rows; row++) {
                record_text results = results_of(f, made->texts[row]);
                input_position at = p->at;
                at.offset += (uint64_t)(made->records[row].ptr - p->records.text);
                survey_add(into, &results, at);
            }
        }
    }
}
