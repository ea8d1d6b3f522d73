/* A worker: compiles one request at a time for the pijitd that started it. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "daemon/body.h"
#include "daemon/system.h"
#include "daemon/worker/python.h"
#include "daemon/worker/source.h"

enum { WARM_UP_AFTER_MILLISECONDS = 5 };

static void send_message(const pj_message *message)
{
    pj_message_header *encoded = pj_message_encode(message);
    size_t size = pj_message_size(encoded);
    for (size_t sent = 0; sent < size;) {
        ssize_t count = send(PJ_WORKER_FD, (const char *)encoded + sent, size - sent, MSG_NOSIGNAL);
        if (count < 0)
            exit(EXIT_FAILURE);
        sent += (size_t)count;
    }
    free(encoded);
}

/* The caller frees the message. NULL once the server has gone. */
static pj_message_header *receive_message(void)
{
    pj_message_header header;
    if (recv(PJ_WORKER_FD, &header, sizeof header, MSG_PEEK | MSG_WAITALL) <= 0)
        return NULL;
    size_t size = pj_message_size(&header);
    char *bytes = pj_allocated(malloc(size));
    for (size_t received = 0; received < size;) {
        ssize_t count = recv(PJ_WORKER_FD, bytes + received, size - received, 0);
        if (count <= 0) {
            free(bytes);
            return NULL;
        }
        received += (size_t)count;
    }
    return (pj_message_header *)bytes;
}

static void send_error(const pj_error *error)
{
    send_message(&(pj_message){
        error->kind == PJ_ERR_REQUEST ? PJ_MESSAGE_REJECTED : PJ_MESSAGE_FAILED,
        {pj_text_bytes(error->message), pj_text_bytes(error->field)},
    });
}

static void send_result(const pj_compiled *result)
{
    if (result->need) {
        char *text = pj_allocated(cJSON_PrintUnformatted(result->need));
        send_message(&(pj_message){PJ_MESSAGE_NEED, {pj_text_bytes(text)}});
        cJSON_free(text);
        return;
    }
    pj_message message = {.kind = PJ_MESSAGE_COMPILED};
    message.parts[PJ_PART_GUARDS] = (pj_bytes){result->guards, result->guards_size};
    message.parts[PJ_PART_IMAGE] = (pj_bytes){result->image, result->image_size};
    message.parts[PJ_PART_GRAPH] = pj_text_bytes(result->graph);
    message.parts[PJ_PART_LLVM] = pj_text_bytes(result->llvm);
    send_message(&message);
}

static void serve(pj_bytes body)
{
    pj_arena arena = {0};
    pj_compiled result = {0};
    pj_error error = {0};
    cJSON *json = pj_body_parse(body, &error);
    if (json && (pj_body_has_source(json) ? pj_compile_source(&arena, body, &result, &error)
                                          : pj_compile(&arena, json, &result, &error)))
        send_result(&result);
    else
        send_error(&error);
    cJSON_Delete(result.need);
    cJSON_Delete(json);
    pj_arena_release(&arena);
}

/* A first compilation is slow, because it pages LLVM in. If nobody is waiting, get that over. */
static void warm_up(void)
{
    if (poll(&(struct pollfd){PJ_WORKER_FD, POLLIN, 0}, 1, WARM_UP_AFTER_MILLISECONDS) != 0)
        return;
    static const char sample[] = "{\"source\": \"lambda x: np.exp(x) * 2 + x\","
                                 " \"args\": [{\"dtype\": \"float64\", \"shape\": [8]}]}";
    pj_arena arena = {0};
    pj_compiled result = {0};
    pj_error error = {0};
    if (!pj_compile_source(&arena, pj_text_bytes(sample), &result, &error))
        pj_log("the warm-up compilation failed: %s", error.message);
    cJSON_Delete(result.need);
    pj_arena_release(&arena);
}

int main(int argc, char **argv)
{
    if (argc != 2 || fcntl(PJ_WORKER_FD, F_SETFD, FD_CLOEXEC) != 0) {
        pj_log("pijit-worker is not a command: pijitd starts it");
        return EXIT_FAILURE;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    unsetenv("LD_PRELOAD");                    /* the linker has no use for libpython */
    setenv("OPENBLAS_NUM_THREADS", "1", true); /* nor have we for the threads that NumPy starts */

    pj_error error = {0};
    if (!pj_python_start(argv[1], argv[0], &error) || !pj_compiler_start(&error)) {
        send_error(&error);
        poll(&(struct pollfd){PJ_WORKER_FD, POLLIN, 0}, 1, -1); /* the server reads, then ends us */
        return EXIT_FAILURE;
    }
    send_message(&(pj_message){.kind = PJ_MESSAGE_READY});
    warm_up();
    for (pj_message_header *request; (request = receive_message()); free(request))
        serve(pj_message_decode(request).parts[0]);
    return EXIT_SUCCESS;
}
