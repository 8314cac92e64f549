/* Winds inherited files back, and finds the pipes that a command names. */
#include "exec/inputs.h"

#include "proc/spawn.h"
#include "runner/environment.h"
#include "util/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <shell.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_read_only(int fd)
{
    return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

static void note_position(file_positions *positions, int fd)
{
    struct stat info;
    off_t offset;

    if (fstat(fd, &info) != 0 || !(S_ISREG(info.st_mode) || S_ISBLK(info.st_mode)))
        return;
    offset = lseek(fd, 0, SEEK_CUR);
    if (offset >= 0)
        array_push(positions, (struct file_position){.fd = fd, .offset = offset});
}

file_positions inputs_note_positions(void)
{
    int_array inherited = spawn_inherited_descriptors();
    file_positions positions = {0};

    note_position(&positions, STDIN_FILENO);
    array_each (fd, &inherited)
        if (is_read_only(*fd))
            note_position(&positions, *fd);
    free(inherited.items);
    return positions;
}

bool inputs_rewind(const file_positions *positions)
{
    array_each (position, positions)
        if (lseek(position->fd, position->offset, SEEK_SET) < 0)
            return false;
    return true;
}

struct pipe_search {
    struct shell_reader reader;
    char *found;
};

/* Whether text is the number of a descriptor that the command inherits, and reads a pipe from. */
static bool is_inherited_pipe(const char *text)
{
    char *end;
    int fd = (int)strtol(text, &end, 10);
    struct stat info;

    if (!isdigit((unsigned char)*text) || *end || fd <= STDERR_FILENO || fcntl(fd, F_GETFD) != 0)
        return false;
    if (fstat(fd, &info) != 0 || !(S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode)))
        return false;
    return (fcntl(fd, F_GETFL) & O_ACCMODE) != O_WRONLY;
}

static bool is_fifo(const char *path)
{
    const char *descriptor = strstr(path, "/fd/");
    struct stat info;

    if (descriptor && (text_starts(path, "/dev/") || text_starts(path, "/proc/")))
        return is_inherited_pipe(descriptor + strlen("/fd/"));
    return !text_starts(path, "/dev/std") && stat(path, &info) == 0 && S_ISFIFO(info.st_mode);
}

/* As in "read -u 3" and "gpg --passphrase-fd 3". A bare number is not enough: "make -j 3". */
static bool takes_descriptor(const char *option)
{
    return strcmp(option, "-u") == 0 || (*option == '-' && text_ends(option, "fd"));
}

static bool names_pipe(const struct shell_word *word, const char *previous)
{
    const char *text = word->text;

    if (word->role == WORD_TEXT)
        return false;
    if (word->role != WORD_ARGUMENT || takes_descriptor(previous))
        return is_inherited_pipe(text) || is_fifo(text); /* <&3 has the role of a target */
    if (is_fifo(text) || (text_starts(text, "-u") && is_inherited_pipe(text + strlen("-u"))))
        return true;
    /* As in if=FIFO, curl's @FIFO, --input-fd=3 and openssl's fd:3. */
    for (const char *at = text; (at = strpbrk(at, "=@:")); at++) {
        bool follows_fd = at - text >= 2 && strncmp(at - 2, "fd", 2) == 0;

        if (is_fifo(at + 1) || (follows_fd && is_inherited_pipe(at + 1)))
            return true;
    }
    return false;
}

static void search_command(void *data, const struct shell_step *command)
{
    struct pipe_search *search = data;
    const char *previous = "";

    array_each (word, &command->words) {
        if (!search->found && names_pipe(word, previous))
            search->found = xstrdup(word->text);
        /* The script of "sh -c", or of "bash -ec". */
        if (*previous == '-' && text_ends(previous, "c"))
            shell_read(&search->reader, word->text);
        previous = word->text;
    }
}

static const char *value_in_environment(void *data, const char *name, size_t length, bool *several)
{
    (void)several;
    return environment_value(data, name, length);
}

char *inputs_find_named_pipe(const char *command)
{
    struct pipe_search search = {.reader = {.value_of = value_in_environment,
                                            .on_step = search_command,

                                            .data = &search}};

    shell_read(&search.reader, command);
    return search.found;
}
