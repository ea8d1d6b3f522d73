/* Handing a frame to CPython, and taking it back. CPython runs a real frame with the function's own
 * file, name, lines and exception handlers, in a continuation that is built once and cached. */
#pragma once

#include <Python.h>

/* A function paused at the start of an instruction group (src/bytecode/bytecode.h). */
typedef struct {
    PyFunctionObject *function; /* borrowed; gives the globals, builtins and closure */
    PyCodeObject *code;         /* borrowed; the function's code when the call began */
    int offset;
    int count;        /* the variables, then the stack */
    PyObject **slots; /* owned references or NULLs, with room for pj_frame_capacity */
} pj_frame;

/* Whatever the mode, an exception may reach one of the function's handlers. The frame then runs on
 * to a loop header or, under PJ_RESUME_FINISH, to the end. */
typedef enum {
    PJ_RESUME_STEP,   /* run one instruction group */
    PJ_RESUME_REPLAY, /* run at least one group, and on to a loop header */
    PJ_RESUME_FINISH, /* run to the end */
    PJ_RESUME_THROW,  /* raise the exception that is set now, as if from the group at `offset` */
} pj_resume_mode;

typedef enum {
    PJ_RESUME_RAISED = -1, /* an exception is set, and no slots are left */
    PJ_RESUME_RETURNED,    /* *result is a new reference, and no slots are left */
    PJ_RESUME_STOPPED,     /* offset, count and slots describe the new pause */
} pj_resume_outcome;

/* Once, when the extension is imported. Returns -1 with an exception set on failure. */
int pj_resume_init(void);

static inline int pj_frame_capacity(const PyCodeObject *code)
{
    return code->co_nlocalsplus + code->co_stacksize;
}

/* Consumes the frame's slots. The code must not be a generator's or a coroutine's. */
pj_resume_outcome pj_resume(pj_frame *frame, pj_resume_mode mode, PyObject **result);

/* Resumes the caller of an unfinished inlined frame. The group at `offset` made the call, and its
 * operands are gone from the stack. With the caller's real frame current, `finish` gives the call's
 * result (or NULL, with an exception), and the frame stops at the next group. If the frame cannot
 * start (RecursionError, a signal), `finish` is never called. */
pj_resume_outcome pj_resume_caller(pj_frame *frame, PyObject *(*finish)(void *context),
                                   void *context, PyObject **result);
