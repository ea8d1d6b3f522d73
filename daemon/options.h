/* pijitd's command line. */
#pragma once

typedef struct {
    const char *socket, *cache_dir, *python;
    double idle_seconds; /* 0 for never */
    double time_limit_seconds;
    double memory_limit_megabytes;
    int workers;
} pj_options;

/* Exits after --help, --version or a mistake. */
pj_options pj_options_parse(int argc, char **argv);
