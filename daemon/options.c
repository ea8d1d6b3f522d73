#include "daemon/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "daemon/system.h"
#include "protocol/paths.h"

enum { EXIT_USAGE = 2, MAX_DEFAULT_WORKERS = 4, MAX_NUMBER = 1000000 };

static const struct option flags[] = {
    {"socket", required_argument, NULL, 's'},
    {"cache-dir", required_argument, NULL, 'c'},
    {"python", required_argument, NULL, 'p'},
    {"idle-exit", required_argument, NULL, 'i'},
    {"workers", required_argument, NULL, 'w'},
    {"time-limit", required_argument, NULL, 't'},
    {"memory-limit", required_argument, NULL, 'm'},
    {"version", no_argument, NULL, 'V'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static void print_help(const pj_options *options)
{
    printf("Usage: pijitd [OPTION]...\n"
           "Compile Python and NumPy code for pijit's clients, over HTTP on a Unix socket.\n\n"
           "  --socket PATH          where to listen [%s]\n"
           "  --cache-dir DIR        where compiled code is kept [%s]\n"
           "  --python PATH          the interpreter whose NumPy the workers use [%s]\n"
           "  --idle-exit SECONDS    exit after this long without a request; 0 for never [%g]\n"
           "  --workers N            the most compilations at one time [%d]\n"
           "  --time-limit SECONDS   for one compilation [%g]\n"
           "  --memory-limit MB      for one worker [%g]\n"
           "  --version              print the build and exit\n"
           "  -h, --help             print this and exit\n\n"
           "PIJIT_SOCKET and PIJIT_CACHE_DIR set the first two, here and in clients.\n",
           options->socket, options->cache_dir, options->python, options->idle_seconds,
           options->workers, options->time_limit_seconds, options->memory_limit_megabytes);
}

static _Noreturn void exit_with_hint(void)
{
    fputs("Try 'pijitd --help'.\n", stderr);
    exit(EXIT_USAGE);
}

static double number(const char *flag, double least)
{
    char *end;
    double value = strtod(optarg, &end);
    if (end != optarg && !*end && value >= least && value <= MAX_NUMBER)
        return value;
    pj_log("--%s takes a number from %g to %d, not '%s'", flag, least, MAX_NUMBER, optarg);
    exit_with_hint();
}

static const char *path(const char *flag)
{
    if (*optarg)
        return optarg;
    pj_log("--%s takes a path, not an empty string", flag);
    exit_with_hint();
}

static pj_options defaults(void)
{
    static char socket[PATH_MAX], cache_dir[PATH_MAX];
    if (!pj_socket_path(socket, sizeof socket) || !pj_cache_dir(cache_dir, sizeof cache_dir)) {
        pj_log("PIJIT_SOCKET or PIJIT_CACHE_DIR is too long for a path");
        exit_with_hint();
    }
    int cores = (int)uv_available_parallelism();
    return (pj_options){
        .socket = socket,
        .cache_dir = cache_dir,
        .python = "/usr/bin/python3",
        .time_limit_seconds = 60,
        .memory_limit_megabytes = 4096,
        .workers = cores < MAX_DEFAULT_WORKERS ? cores : MAX_DEFAULT_WORKERS,
    };
}

pj_options pj_options_parse(int argc, char **argv)
{
    pj_options options = defaults();
    for (int flag, index = 0; (flag = getopt_long(argc, argv, "h", flags, &index)) != -1;) {
        const char *name = flags[index].name;
        switch (flag) {
        case 's':
            options.socket = path(name);
            break;
        case 'c':
            options.cache_dir = path(name);
            break;
        case 'p':
            options.python = path(name);
            break;
        case 'i':
            options.idle_seconds = number(name, 0);
            break;
        case 'w':
            options.workers = (int)number(name, 1);
            break;
        case 't':
            options.time_limit_seconds = number(name, 0.1);
            break;
        case 'm':
            options.memory_limit_megabytes = number(name, 1);
            break;
        case 'V':
            printf("pijitd build %s\n", pj_build_id);
            exit(EXIT_SUCCESS);
        case 'h':
            print_help(&options);
            exit(EXIT_SUCCESS);
        default:
            exit_with_hint();
        }
    }
    if (optind < argc) {
        pj_log("unexpected argument '%s'", argv[optind]);
        exit_with_hint();
    }
    return options;
}
