/* A command's input and output are files in memory, so no pipe has to be served. */
#include "slurm/client.h"

#include "proc/spawn.h"
#include "util/executable.h"
#include "util/file.h"
#include "util/text.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL_MAX_MS 120000
#define OUTPUT_MAX (256 << 20)

static bool read_output(int *fd, struct buf *text)
{
    struct buf raw = {0};
    bool ok = *fd >= 0 && lseek(*fd, 0, SEEK_SET) == 0 && file_read_fd(*fd, OUTPUT_MAX, &raw);

    buf_reserve(text, 0);
    text_clean(text, buf_text(&raw), raw.length);
    buf_finish(&raw);
    file_close(fd);
    return ok;
}

static void conclude(void *data)
{
    struct client *client = data;
    callback *done = client->done;

    timer_stop(&client->deadline);
    client->ok &= read_output(&client->out_fd, &client->out);
    client->ok &= read_output(&client->err_fd, &client->err);
    text_flatten(client->err.data);
    buf_resize(&client->err, strlen(client->err.data));
    client->explained = client->err.length && !WIFSIGNALED(client->child.status);
    if (!client->err.length)
        buf_puts(&client->err, "it gave no answer");
    client->done = NULL;
    done(client->data);
}

static void on_command_exit(void *data)
{
    struct client *client = data;

    client->ok = client->child.status == 0;
    conclude(client);
}

static void kill_command(void *data)
{
    const struct client *client = data;

    kill(-client->child.pid, SIGKILL);
}

static int input_file(const struct buf *input)
{
    int fd = memfd_create("in", MFD_CLOEXEC);

    if (fd < 0 || !input)
        return fd;
    if (!file_write_all(fd, input->data, input->length) || lseek(fd, 0, SEEK_SET) != 0)
        file_close(&fd);
    return fd;
}

void client_call(struct client *client, string_array *argv, const char *const *env,
                 const struct buf *input, callback *done, void *data)
{
    char *program = executable_find(argv->items[0], getenv("PATH"));
    int in_fd = input_file(input);
    pid_t pid = -1;

    assert(!client->done);
    client_finish(client);
    *client = (struct client){
        .done = done,
        .data = data,
        .out_fd = memfd_create("out", MFD_CLOEXEC),
        .err_fd = memfd_create("err", MFD_CLOEXEC),
    };
    array_push(argv, NULL);
    if (in_fd >= 0 && client->out_fd >= 0 && client->err_fd >= 0)
        pid = spawn_start(&(struct spawn){
            .program = program ? program : "",
            .argv = (const char **)argv->items,
            .env = env,
            .in = in_fd,
            .out = client->out_fd,
            .err = client->err_fd,
        });
    if (pid < 0) {
        buf_printf(&client->err, "cannot start %s: %m", argv->items[0]);
        timer_start(&client->deadline, 0, conclude, client);
    } else {
        child_await(&client->child, pid, on_command_exit, client);
        timer_start(&client->deadline, CALL_MAX_MS, kill_command, client);
    }
    file_close(&in_fd);
    string_array_finish(argv);
    free(program);
}

void client_finish(struct client *client)
{
    if (client->child.exited)
        kill_command(client);
    if (client->done) {
        file_close(&client->out_fd);
        file_close(&client->err_fd);
    }
    child_forget(&client->child);
    timer_stop(&client->deadline);
    buf_finish(&client->out);
    buf_finish(&client->err);
    client->done = NULL;
}

void argv_add(string_array *argv, const char *format, ...)
{
    struct buf word = {0};
    va_list args;

    va_start(args, format);
    buf_vprintf(&word, format, args);
    va_end(args);
    array_push(argv, buf_take(&word));
}
