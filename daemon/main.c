#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/server.h"
#include "daemon/system.h"

int main(int argc, char **argv)
{
    pj_options options = pj_options_parse(argc, argv);
    /* Whoever can write to the socket's folder or the store can run code in every client. */
    umask(S_IRWXG | S_IRWXO);
    signal(SIGPIPE, SIG_IGN);
    setlocale(LC_CTYPE, "C.UTF-8");

    pj_error error = {0};
    if (access(options.python, X_OK) != 0)
        pj_fail(&error, "--python %s: %s", options.python, strerror(errno));
    else if (sodium_init() < 0)
        pj_fail(&error, "libsodium did not start");
    else if (pj_server_run(&options, &error))
        return EXIT_SUCCESS;
    pj_log("%s", error.message);
    return EXIT_FAILURE;
}
