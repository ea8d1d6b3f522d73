/* What pijit._daemon needs to find the daemon and talk to it. Python's own json and base64
 * modules would take longer to import than all the rest of a warm start. */
#pragma once

#include "client/native/api.h"

extern PyMethodDef pj_wire_functions[];
