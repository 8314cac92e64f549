/*
 * Gives a command's attempts to its waiter, and tells the user what becomes of its servers. now_ms
 * is on whichever clock the book's records use.
 */
#ifndef ATTEMPT_WAITING_H
#define ATTEMPT_WAITING_H

#include "attempt/attempt.h"

bool waiting_is_wanted(const struct series *series);
/* Gives a series that has no waiter one, which uses the servers of these names. */
void waiting_begin(struct series *series, struct server_book *book, const string_array *names);
/* Makes it stop waiting in time for a last attempt, after one that took so long. */
void waiting_mind_deadline(struct series *series, int64_t duration_ms, int64_t now_ms);

/* Whether a judged failure is no trouble of a server's, and so tells them what a success does. */
bool waiting_was_answered(const struct hearing *hearing);
/*
 * The server that any other judged failure is about. That is stand_in if it is about one that has
 * no name, and NULL if it is about none.
 */
const char *waiting_server_of(const struct hearing *hearing, const char *stand_in);

/* The series must have a waiter. The first of these sets hearing->wait. */
void waiting_note_failure(struct series *series, struct hearing *hearing,
                          struct known_server *server, int64_t now_ms);
void waiting_note_success(struct series *series, int64_t now_ms);

/* Journals each change of the series' servers once. Returns whether one is no longer down. */
bool waiting_tell(const struct series *series, int64_t now_ms);

#endif
