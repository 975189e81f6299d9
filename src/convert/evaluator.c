#include "convert/evaluator.h"

bool evaluator_init(evaluator *e, const char *program, json_path path, error *err) {
    *e = (evaluator){.program = program ? jq_program_new(program, err) : NULL, .path = path};
    return !program || e->program;
}

void evaluator_free(evaluator *e) {
    jq_program_free(e->program);
    buf_free(&e->result);
    buf_free(&e->scratch);
}

void evaluator_set_input(evaluator *e, const char *path) {
    if (e->program)
        jq_program_set_path(e->program, path);
}

span evaluator_run(void *context, span text) {
    evaluator *e = context;
    if (e->program)
        return jq_program_run(e->program, text);
    e->result.len = 0;
    buf_add_span(&e->result, ISA_CALL(path_find)(text, e->path, &e->scratch));
    e->has_matched |= e->result.len > 0;
    buf_text(&e->result);
    return buf_span(&e->result);
}
