/* spawn COUNT PROGRAM: starts a program that many times, one after the other. */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int status = argc < 3;
    pid_t pid;

    for (long left = status ? 0 : strtol(argv[1], NULL, 10); left > 0 && !status; left--)
        if (posix_spawn(&pid, argv[2], NULL, NULL, argv + 2, environ) != 0 ||
            waitpid(pid, &status, 0) != pid)
            return 1;
    return status != 0;
}
