/* The listening socket, and the lock that makes one daemon its owner. */
#pragma once

#include "src/support/error.h"

typedef struct {
    const char *path;
    int socket, lock;
} pj_listener;

/* Replaces a socket that a dead daemon left, and fails if a live one has it. */
bool pj_listener_open(pj_listener *listener, const char *path, pj_error *error);

/* Frees the path for a successor. The descriptor stays open, for whoever accepts on it. */
void pj_listener_withdraw(pj_listener *listener);
