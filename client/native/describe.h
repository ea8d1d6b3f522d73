/* The guards' own classifier and steps, as functions that pijit._request states its facts with. */
#pragma once

#include "client/native/api.h"

extern PyMethodDef pj_describe_functions[];
