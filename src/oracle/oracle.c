#include <Python.h>

#include "src/oracle/oracle.h"

/* The assembler embeds the text, so that a worker needs no file beside it. */
__asm__(".pushsection .rodata\n"
        "pj_questions: .incbin \"" PJ_QUESTIONS_PATH "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char pj_questions[] __attribute__((visibility("hidden")));

static PyObject *questions;

bool pj_oracle_start(pj_error *error)
{
    PyObject *code = Py_CompileString(pj_questions, "questions.py", Py_file_input);
    questions = code ? PyImport_ExecCodeModule("pijit_questions", code) : NULL;
    Py_XDECREF(code);
    if (questions)
        return true;
    PyErr_Print();
    return pj_fail(error, "the embedded interpreter cannot import NumPy");
}

/* The answer lasts until the next question, and is empty if there is none. Arguments end at NULL.
 */
static const char *ask(const char *question, const char *a, const char *b, const char *c)
{
    static PyObject *answer;
    const char *format = c ? "(sss)" : b ? "(ss)" : a ? "(s)" : "()";
    Py_XSETREF(answer, PyObject_CallMethod(questions, question, format, a, b, c));
    const char *text = answer ? PyUnicode_AsUTF8(answer) : NULL;
    PyErr_Clear();
    return text ? text : "";
}

static const char *keep(pj_arena *arena, const char *answer)
{
    return *answer ? pj_format(arena, "%s", answer) : NULL;
}

typedef struct {
    char text[3 * PJ_MAX_OPERANDS + 1];
} spelling;

static spelling spell(int count, const pj_operand_type *types)
{
    spelling result = {0};
    char *at = result.text;
    for (int i = 0; i < count; i++) {
        if (i > 0)
            *at++ = ' ';
        if (types[i].weak && types[i].dtype != PJ_BOOL)
            *at++ = '~';
        *at++ = pj_dtypes[types[i].dtype].code;
    }
    return result;
}

static spelling spell_dtype(const pj_dtype *dtype)
{
    return (spelling){{dtype ? pj_dtypes[*dtype].code : '\0'}};
}

int pj_oracle_numpy_minor(void)
{
    return (int)strtol(ask("numpy_minor", NULL, NULL, NULL), NULL, 10);
}

int pj_oracle_arity(const char *ufunc)
{
    int arity = (int)strtol(ask("arity", ufunc, NULL, NULL), NULL, 10);
    return arity <= PJ_MAX_OPERANDS ? arity : 0;
}

bool pj_oracle_loop(const char *ufunc, int count, const pj_operand_type *types,
                    const pj_dtype *result, pj_dtype *loop)
{
    const char *codes = ask("loop", ufunc, spell(count, types).text, spell_dtype(result).text);
    for (int i = 0; i <= count; i++)
        if (!pj_dtype_from_code(codes[i], &loop[i]))
            return false;
    return true;
}

pj_dtype pj_oracle_common(int count, const pj_operand_type *types)
{
    pj_dtype dtype;
    return pj_dtype_from_code(*ask("common", spell(count, types).text, NULL, NULL), &dtype)
               ? dtype
               : PJ_C128;
}

bool pj_oracle_same_kind(pj_dtype from, pj_dtype to)
{
    return from == to || *ask("same_kind", spell_dtype(&from).text, spell_dtype(&to).text, NULL);
}

bool pj_oracle_dtype(const char *text, pj_dtype *dtype)
{
    return pj_dtype_from_code(*ask("dtype", text, NULL, NULL), dtype);
}

const char *pj_oracle_fold(pj_arena *arena, const char *operator, const char * a, const char *b)
{
    return keep(arena, ask("fold", operator, a, b));
}

const char *pj_oracle_sample(pj_arena *arena, const char *call)
{
    return keep(arena, ask("sample", call, NULL, NULL));
}
