/* The content of some paths as one digest: folders recursively, a symlink by text and target. */
#ifndef OUTPUTS_SURVEY_H
#define OUTPUTS_SURVEY_H

#include "outputs/memo.h"
#include "util/array.h"
#include "util/buf.h"

#include <stdatomic.h>
#include <sys/stat.h>

struct file_digest {
    uint64_t path, content;
};

typedef ARRAY(struct file_digest) file_digest_array;

struct survey {
    /* Set by the caller. */
    struct strings paths;
    struct strings ignored;     /* left out of folders: a module's own outputs */
    const struct stat *state;   /* the state folder, also left out; may be NULL */
    const atomic_bool *aborted; /* if NULL, only a little work is done: see SURVEY_TOO_LONG */
    bool lists_files;
    const struct few_memos *few;

    enum { SURVEY_OK, SURVEY_FAILED, SURVEY_TOO_LONG } status;
    struct digest content;
    uint64_t times;          /* changes when a file is written, even with the same bytes */
    file_digest_array files; /* with lists_files */
    struct buf memos;        /* what will spare the next survey its reading */
    bool too_fresh;          /* some file was written too recently to get a memo */
    char *problem;           /* with SURVEY_FAILED, such as "out.txt: No such file or directory" */
};

/* May be called again, and on any thread. */
void survey_take(struct survey *survey);
void survey_finish(struct survey *survey);

bool digest_equal(struct digest a, struct digest b);
struct digest digest_mix(struct digest digest, const void *data, size_t size);

#endif
