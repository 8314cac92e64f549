#include "runner/slurm.h"

#include "proc/spawn.h"
#include "runner/environment.h"
#include "runner/slurm_client.h"
#include "runner/slurm_end.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/install.h"
#include "util/text.h"

#include <inttypes.h>
#include <unistd.h>

#define POLL_MIN_MS 1000
#define POLL_MAX_MS 30000
#define LOOK_MS 200 /* between looks at the files of a job that is ending */
/* One listing without a job proves nothing. */
#define ABSENCES_TO_DOUBT 3

enum phase {
    UNSENT,    /* to be submitted */
    UNSURE,    /* sbatch may or may not have made a job: the next listing will tell */
    LISTED,    /* queued or running */
    VANISHED,  /* gone from the listings without a report; sacct may know */
    SETTLING,  /* over for Slurm, or stopped by us; its report is awaited */
    GATHERING, /* it succeeded, and its outputs are awaited */
    FINISHED,
};

struct remote {
    TAILQ_ENTRY(remote) link;
    struct job *job;
    enum phase phase;
    struct final_state final;
    int absences, hopeless_polls;
    bool listed, alive; /* in the listing that is being read */
    int64_t deadline_ms, running_ms;
};

struct slurm {
    struct runner runner;
    const struct plan_file *plan;
    const char *folder, *state;
    void (*notice)(const char *message);
    struct label name; /* of all our jobs, in every run */
    struct environment environment;
    ARRAY(const char *) quiet_environment; /* without what would filter a listing */
    struct buf body;
    TAILQ_HEAD(, remote) jobs;
    string_array doomed; /* ids to cancel */
    struct client client;
    struct remote *subject; /* of the running sbatch or sacct */
    bool cancelling, unreachable, impatient;
    struct timer timer;
    int64_t polled_ms, pause_ms;
};

static void advance(void *data);

const char *slurm_missing_program(void)
{
    static const char *const needed[] = {"sbatch", "squeue", "scancel"};

    for (size_t i = 0; i < LENGTH(needed); i++) {
        char *path = spawn_find(needed[i], getenv("PATH"));

        if (!path)
            return needed[i];
        free(path);
    }
    return NULL;
}

bool slurm_was_offered(const struct job *job)
{
    return lease_exists(job);
}

void slurm_abandon(const struct job *job)
{
    if (!claim_revoke(job))
        lease_write(job, "abandoned");
}

static void place(struct remote *remote, const char *id, const char *node)
{
    struct job *job = remote->job;

    if (strcmp(id, job->id) == 0 && (!*node || strcmp(node, job->node) == 0))
        return;
    if (id != job->id)
        snprintf(job->id, sizeof job->id, "%s", id);
    if (*node)
        snprintf(job->node, sizeof job->node, "%s", node);
    job->placed(job->data);
}

static void note_contact(struct slurm *slurm, bool reached)
{
    if (!reached && !slurm->unreachable) {
        char *message = xasprintf("waiting for Slurm: %s", client_complaint(&slurm->client));

        slurm->notice(message);
        free(message);
    }
    slurm->unreachable = !reached;
}

/* A job that never claimed its attempt has nothing to report, and now never will. */
static void settle(struct slurm *slurm, struct remote *remote)
{
    const struct slurm_settings *settings = &slurm->plan->slurm;
    bool stopping = remote->job->ending.cancelled;
    int64_t wait_ms = final_is_loss(&remote->final)      ? settings->lost_wait_ms
                      : remote->final.wait_status & 0x7f ? 0 /* killed before it could write one */
                                                         : settings->output_wait_ms;

    if (claim_revoke(remote->job))
        wait_ms = 0;
    else
        lease_write(remote->job, "stop");
    remote->phase = SETTLING;
    remote->deadline_ms = clock_ms() + wait_ms + (wait_ms && stopping ? slurm->plan->grace_ms : 0);
    slurm->pause_ms = POLL_MIN_MS;
}

static void doom(struct slurm *slurm, const char *id)
{
    if (*id)
        array_push(&slurm->doomed, xstrdup(id));
}

static void submitted(void *data)
{
    struct slurm *slurm = data;
    struct remote *remote = slurm->subject;
    struct job *job = remote->job;
    const char *answer = slurm->client.out.data;
    struct label id = label_printf("%.*s", (int)strspn(answer, "0123456789"), answer);

    slurm->subject = NULL;
    if (slurm->client.ok && *id.text) {
        place(remote, id.text, "");
        if (remote->phase == UNSURE)
            remote->phase = LISTED;
        else
            doom(slurm, id.text);
        slurm->pause_ms = POLL_MIN_MS;
    } else if (remote->phase == UNSURE && client_was_refused(&slurm->client) && claim_revoke(job)) {
        ending_fail(&job->ending, MULLIGAN_KIND_SPAWN, "%s", client_complaint(&slurm->client));
        remote->phase = FINISHED;
    } else {
        note_contact(slurm, false);
    }
    advance(slurm);
}

static void submit(struct slurm *slurm, struct remote *remote)
{
    const struct job *job = remote->job;
    string_array argv = sbatch_arguments(job, &slurm->plan->slurm, slurm->name.text, slurm->folder);
    struct buf script = {0};

    script_write(&script, job, slurm->plan, slurm->folder, slurm->state, slurm->body.data);
    remote->phase = UNSURE;
    slurm->subject = remote;
    client_call(&slurm->client, &argv, environment_for(&slurm->environment, job), &script,
                submitted, slurm);
    buf_finish(&script);
}

static void read_row(struct slurm *slurm, struct remote *remote, const struct listed_job *row)
{
    struct job *job = remote->job;
    char holder[sizeof job->id];

    /* Twins of one attempt: the one that holds the claim counts, and until then any that lives. */
    if (strcmp(row->id, job->id) != 0 || listed_is_over(row)) {
        claim_read(job, holder, sizeof holder);
        if (*holder && !claim_is_revoked(holder) ? strcmp(holder, row->id) != 0 : remote->alive) {
            if (!listed_is_over(row) && *holder)
                doom(slurm, row->id);
            return;
        }
    }
    remote->listed = true;
    remote->alive = !listed_is_over(row);
    place(remote, row->id, row->node);
    if (!remote->running_ms && strcmp(row->state, "RUNNING") == 0)
        remote->running_ms = clock_ms();
    snprintf(remote->final.name, sizeof remote->final.name, "%s", remote->alive ? "" : row->state);
    remote->final.wait_status = row->wait_status;
    remote->hopeless_polls = listed_is_hopeless(row) ? remote->hopeless_polls + 1 : 0;
    if (remote->hopeless_polls > 1 && claim_revoke(job)) {
        ending_fail(&job->ending, MULLIGAN_KIND_SPAWN, "Slurm job %s can never start: %s", row->id,
                    row->reason);
        doom(slurm, row->id);
        remote->phase = FINISHED;
    }
}

static void read_absence(struct slurm *slurm, struct remote *remote)
{
    char holder[sizeof remote->job->id];
    struct job_report report;

    claim_read(remote->job, holder, sizeof holder);
    if (*holder && !claim_is_revoked(holder))
        place(remote, holder, "");
    slurm->pause_ms = POLL_MIN_MS;
    /* Should a job turn up after all, the claim keeps it from running twice. */
    if (!*holder && !*remote->job->id)
        remote->phase = UNSENT;
    else if (report_read(remote->job, &report) || ++remote->absences >= ABSENCES_TO_DOUBT)
        remote->phase = VANISHED;
}

static bool is_in_queue(const struct remote *remote)
{
    return remote->phase == UNSURE || remote->phase == LISTED;
}

static void read_listing(struct slurm *slurm)
{
    struct table by_tag = {0};
    ARRAY(struct remote *) ours = {0};
    struct listed_job row;
    struct remote *remote;

    TAILQ_FOREACH (remote, &slurm->jobs, link) {
        remote->listed = remote->alive = false;
        table_put(&by_tag, &remote->job->tag, sizeof remote->job->tag, ours.count);
        array_push(&ours, remote);
    }
    for (char *rest = slurm->client.out.data; listing_next(&rest, &row);) {
        uint32_t index = table_get(&by_tag, &row.tag, sizeof row.tag);

        /* A site may have put a comment of its own in place of ours. */
        for (size_t i = 0; !row.tag && i < ours.count; i++)
            if (strcmp(ours.items[i]->job->id, row.id) == 0)
                index = i;
        if (index < ours.count && is_in_queue(ours.items[index]))
            read_row(slurm, ours.items[index], &row);
    }
    TAILQ_FOREACH (remote, &slurm->jobs, link) {
        if (!is_in_queue(remote))
            continue;
        if (!remote->listed) {
            read_absence(slurm, remote);
        } else if (remote->alive) {
            remote->phase = LISTED;
            remote->absences = 0;
        } else {
            settle(slurm, remote);
        }
    }
    table_finish(&by_tag);
    free(ours.items);
}

/* A failed poll is no information. */
static void polled(void *data)
{
    struct slurm *slurm = data;

    slurm->polled_ms = clock_ms();
    slurm->pause_ms = MIN(slurm->pause_ms * 3 / 2, POLL_MAX_MS);
    note_contact(slurm, slurm->client.ok);
    if (slurm->client.ok)
        read_listing(slurm);
    advance(slurm);
}

/* sacct fails where there is no accounting, and then the job's own report is all there is. */
static void accounted(void *data)
{
    struct slurm *slurm = data;
    struct remote *remote = slurm->subject;
    char *rest = slurm->client.out.data;
    struct listed_job row;
    bool known = slurm->client.ok && listing_next(&rest, &row);

    slurm->subject = NULL;
    if (remote->phase == VANISHED && known && !listed_is_over(&row) &&
        remote->absences < 10 * ABSENCES_TO_DOUBT) {
        remote->phase = LISTED;
    } else if (remote->phase == VANISHED) {
        if (known && listed_is_over(&row)) {
            snprintf(remote->final.name, sizeof remote->final.name, "%s", row.state);
            remote->final.wait_status = row.wait_status;
        }
        settle(slurm, remote);
    }
    advance(slurm);
}

static void cancelled(void *data)
{
    struct slurm *slurm = data;

    slurm->cancelling = false;
    advance(slurm);
}

static void cancel(struct slurm *slurm)
{
    string_array argv = {0};

    array_push(&argv, xstrdup("scancel"));
    array_each (id, &slurm->doomed)
        array_push(&argv, *id);
    slurm->doomed.count = 0;
    slurm->cancelling = true;
    client_call(&slurm->client, &argv, slurm->quiet_environment.items, NULL, cancelled, slurm);
}

/* Removes the mark of an abandoned job that turned out to be alive. Returns whether it was there.
 */
static bool take_woke(const struct slurm *slurm, const struct job *job)
{
    char *path = woke_path(slurm->state, job);
    bool woke = unlink(path) == 0;

    free(path);
    return woke;
}

static void blame_woke(struct job *job)
{
    ending_fail(&job->ending, MULLIGAN_KIND_LOST,
                "an earlier job that was lost came back and may have written to the same outputs");
}

static void look_for_report(struct slurm *slurm, struct remote *remote)
{
    struct job *job = remote->job;
    struct job_report report;
    bool reported = report_read(job, &report), started;

    if (!reported && clock_ms() < remote->deadline_ms && !slurm->impatient)
        return;
    started = !claim_revoke(job);
    if (!reported && started)
        lease_write(job, "abandoned");
    if (reported)
        place(remote, job->id, report.node);
    job->ending.duration_ms = reported             ? report.duration_ms
                              : remote->running_ms ? clock_ms() - remote->running_ms
                                                   : 0;
    final_explain(job, &remote->final, reported ? &report : NULL, started, slurm->plan->grace_ms);
    remote->phase =
        job->ending.kind == MULLIGAN_KIND_NONE && !job->ending.cancelled ? GATHERING : FINISHED;
    remote->deadline_ms = clock_ms() + slurm->plan->slurm.output_wait_ms;
}

static void look_for_outputs(struct slurm *slurm, struct remote *remote)
{
    struct job *job = remote->job;
    const char *missing = job_missing_output(job);

    if (missing && clock_ms() < remote->deadline_ms && !job->ending.cancelled) {
        refresh_folder_of(missing);
        return;
    }
    if (take_woke(slurm, job) && job->outputs.count)
        blame_woke(job);
    else if (missing)
        job_blame_output(job, missing);
    remote->phase = FINISHED;
}

/* Returns whether some job's files are to be looked at again. */
static bool finish_jobs(struct slurm *slurm)
{
    /* A job is not given up before scancel has been tried, for the host may exit next. */
    bool may_leave = slurm->impatient || (!slurm->doomed.count && !slurm->cancelling),
         waiting = false;

    for (struct remote *remote = TAILQ_FIRST(&slurm->jobs), *next; remote; remote = next) {
        struct job *job = remote->job;

        next = TAILQ_NEXT(remote, link);
        if (remote->phase == SETTLING)
            look_for_report(slurm, remote);
        if (remote->phase == GATHERING)
            look_for_outputs(slurm, remote);
        waiting |= remote->phase == SETTLING || remote->phase == GATHERING;
        if (remote->phase != FINISHED || !may_leave || remote == slurm->subject)
            continue;
        TAILQ_REMOVE(&slurm->jobs, remote, link);
        free(remote);
        job->over(job->data);
    }
    return waiting;
}

static struct remote *first_in(const struct slurm *slurm, enum phase phase)
{
    struct remote *remote = TAILQ_FIRST(&slurm->jobs);

    while (remote && remote->phase != phase)
        remote = TAILQ_NEXT(remote, link);
    return remote;
}

/* One command at a time, so that a listing always knows of the submissions before it. */
static void advance(void *data)
{
    struct slurm *slurm = data;
    int64_t wait_ms = finish_jobs(slurm) ? LOOK_MS : NEVER;
    int64_t poll_in_ms = slurm->polled_ms + slurm->pause_ms - clock_ms();
    bool in_queue = first_in(slurm, UNSURE) || first_in(slurm, LISTED);
    struct remote *unsent = first_in(slurm, UNSENT), *vanished = first_in(slurm, VANISHED);
    string_array argv;

    if (slurm->client.done) {
        /* Its end brings us back. */
    } else if (slurm->doomed.count) {
        cancel(slurm);
    } else if (vanished) {
        slurm->subject = vanished;
        argv = sacct_arguments(vanished->job->id);
        client_call(&slurm->client, &argv, slurm->quiet_environment.items, NULL, accounted, slurm);
    } else if (unsent && !slurm->unreachable) {
        slurm->polled_ms = in_queue ? slurm->polled_ms : clock_ms();
        submit(slurm, unsent);
    } else if ((in_queue || unsent) && poll_in_ms <= 0) {
        argv = squeue_arguments(slurm->name.text);
        client_call(&slurm->client, &argv, slurm->quiet_environment.items, NULL, polled, slurm);
    } else if (in_queue || unsent) {
        wait_ms = MIN(wait_ms, poll_in_ms);
    }
    if (wait_ms == NEVER)
        timer_stop(&slurm->timer);
    else
        timer_start(&slurm->timer, wait_ms, advance, slurm);
}

static bool prepare(struct slurm *slurm, struct errors *errors)
{
    char *path = install_path(INSTALL_PRIVATE, "slurm_job.sh");
    bool ok = file_read(path, 1 << 20, &slurm->body) ||
              errors_add(errors, "mulligan: cannot read %s: %m", path);

    free(path);
    if (!ok)
        return false;
    environment_init(&slurm->environment, slurm->plan, slurm->folder);
    for (char **entry = environ; *entry; entry++)
        if (!text_starts(*entry, "SQUEUE_") && !text_starts(*entry, "SCANCEL_") &&
            !text_starts(*entry, "SACCT_"))
            array_push(&slurm->quiet_environment, *entry);
    array_push(&slurm->quiet_environment, NULL);
    return true;
}

static bool has_any_output(const struct job *job)
{
    array_each (output, &job->outputs)
        if (access(*output, F_OK) == 0)
            return true;
    return false;
}

static bool start(struct runner *runner, struct job *job, struct errors *errors)
{
    struct slurm *slurm = (struct slurm *)runner;
    struct remote *remote;

    if ((!slurm->body.data && !prepare(slurm, errors)) ||
        (!job->adopted && !lease_grant(job, errors)))
        return false;
    job->work = remote = xcalloc(1, sizeof *remote);
    *remote = (struct remote){.job = job, .phase = job->adopted ? UNSURE : UNSENT};
    if (job->adopted)
        slurm->pause_ms = POLL_MIN_MS;
    /* The outputs have just been moved aside, so what is there now is a lost job's. */
    if (!job->adopted && take_woke(slurm, job) && has_any_output(job)) {
        blame_woke(job);
        remote->phase = FINISHED;
    }
    TAILQ_INSERT_TAIL(&slurm->jobs, remote, link);
    timer_start(&slurm->timer, 0, advance, slurm);
    return true;
}

static void stop(struct runner *runner, struct job *job, int number)
{
    struct slurm *slurm = (struct slurm *)runner;
    struct remote *remote = job->work;

    slurm->impatient |= number == SIGKILL;
    if (slurm->impatient && slurm->subject) {
        client_finish(&slurm->client);
        slurm->subject = NULL;
    }
    timer_start(&slurm->timer, 0, advance, slurm);
    /* What Slurm has seen to its end is kept, if all of it is there. */
    if (remote->phase >= SETTLING && (remote->phase != GATHERING || !job_missing_output(job)))
        return;
    job->ending.cancelled = true;
    if (remote->phase == GATHERING)
        return;
    if (!*job->id)
        claim_read(job, job->id, sizeof job->id);
    if (!claim_is_revoked(job->id))
        doom(slurm, job->id);
    remote->final = (struct final_state){0};
    settle(slurm, remote);
}

static void destroy(struct runner *runner)
{
    struct slurm *slurm = (struct slurm *)runner;

    timer_stop(&slurm->timer);
    if (slurm->cancelling)
        child_forget(&slurm->client.child); /* let it finish without us */
    client_finish(&slurm->client);
    environment_finish(&slurm->environment);
    free(slurm->quiet_environment.items);
    string_array_finish(&slurm->doomed);
    buf_finish(&slurm->body);
    free(slurm);
}

struct runner *slurm_create(const struct plan_file *plan, const char *folder, const char *state,
                            void (*notice)(const char *message))
{
    struct slurm *slurm = xcalloc(1, sizeof *slurm);
    char *real = realpath(state, NULL);

    *slurm = (struct slurm){
        {start, stop, destroy},
        plan,
        folder,
        state,
        notice,
        label_printf("mulligan-%08" PRIx32, (uint32_t)hash_text(0, real ? real : state)),
        .pause_ms = POLL_MIN_MS};
    TAILQ_INIT(&slurm->jobs);
    free(real);
    return &slurm->runner;
}
