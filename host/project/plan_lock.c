/*
 * The lock is on the plan's folder, at an offset that stands for its name. So it holds however an
 * editor replaces the file.
 */
#include "project/plan_lock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "util/clock.h"
#include "util/folder.h"
#include "util/hash.h"
#include "util/path.h"
#include "util/random.h"

/* Two that ask at the same moment both give way, so each asks again after a random pause. */
#define LOCK_TRIES 12

bool plan_lock_take(const char *plan, int *fd)
{
    char *folder = path_folder(plan), *real = realpath(plan, NULL);
    off_t at = (off_t)(hash_text(0, path_base(real ? real : plan)) >> 34);

    *fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(folder);
    free(real);
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (folder_lock_byte(*fd, at))
            return true;
        clock_sleep(5 + random_number() % 20);
    }
    return false;
}

uint32_t plan_lock_id(const char *plan)
{
    char *folder = path_folder(plan);
    struct stat info = {0};

    stat(folder, &info);
    free(folder);
    return (uint32_t)hash_number(hash_text(info.st_dev, path_base(plan)), info.st_ino) | 1;
}
