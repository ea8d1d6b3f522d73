#include "daemon/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/system.h"

enum { LOCK_ATTEMPTS = 400, LOCK_PAUSE_MICROSECONDS = 5000 };

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static bool is_served(const struct sockaddr_un *address)
{
    int probe = new_socket();
    if (probe < 0)
        return false;
    bool served =
        connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 || errno == EAGAIN;
    close(probe);
    return served;
}

/* A holder that does not listen is either about to, or about to let go. */
static bool take_lock(int lock, const struct sockaddr_un *address, pj_error *error)
{
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        bool locked = flock(lock, LOCK_EX | LOCK_NB) == 0;
        if (is_served(address))
            return pj_fail(error, "a daemon is already listening on %s", address->sun_path);
        if (locked)
            return true;
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return pj_fail(error, "another process holds the lock %s.pid", address->sun_path);
}

static bool listen_on(pj_listener *listener, const struct sockaddr_un *address, pj_error *error)
{
    struct stat status;
    if (lstat(listener->path, &status) == 0 && !S_ISSOCK(status.st_mode))
        return pj_fail(error, "%s exists and is not a socket", listener->path);
    unlink(listener->path);
    listener->socket = new_socket();
    if (listener->socket >= 0 &&
        bind(listener->socket, (const struct sockaddr *)address, sizeof *address) == 0 &&
        listen(listener->socket, SOMAXCONN) == 0)
        return true;
    return pj_fail(error, "cannot listen on %s: %s", listener->path, strerror(errno));
}

bool pj_listener_open(pj_listener *listener, const char *path, pj_error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return pj_fail(error, "a socket's path can have at most %zu bytes: %s",
                       sizeof address.sun_path - 1, path);
    memcpy(address.sun_path, path, strlen(path));
    if (!pj_make_parents(path))
        return pj_fail(error, "cannot make the folder of %s: %s", path, strerror(errno));

    char lock_path[sizeof address.sun_path + sizeof ".pid"];
    snprintf(lock_path, sizeof lock_path, "%s.pid", path);
    listener->path = path;
    listener->lock = open(lock_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (listener->lock < 0)
        return pj_fail(error, "cannot open %s: %s", lock_path, strerror(errno));
    if (!take_lock(listener->lock, &address, error) || !listen_on(listener, &address, error))
        return false;
    if (ftruncate(listener->lock, 0) == 0)
        dprintf(listener->lock, "%d\n", getpid());
    return true;
}

void pj_listener_withdraw(pj_listener *listener)
{
    unlink(listener->path);
    close(listener->lock);
}
