/* Each test_*.c is one executable. It defines its tests and this function; main.c runs them. */
#pragma once

#include <check.h>

void add_tests(TCase *tests);
