/* Content hashes of code objects. They cover all that affects behaviour, and not the file, the
 * name or line numbers. */
#pragma once

#include "client/native/api.h"

/* A new reference to an interned str, or NULL with an exception set. */
PyObject *pj_digest_code(PyCodeObject *code);
