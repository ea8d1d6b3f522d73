/* The worker's embedded interpreter. */
#pragma once

#include "src/support/error.h"

/* Starts Python as `executable` would, with its standard library and NumPy, and with the pijit
 * package that holds this program. */
bool pj_python_start(const char *executable, const char *program, pj_error *error);

/* Turns the raised exception into an internal error, and returns false. */
bool pj_python_failed(pj_error *error, const char *context);
