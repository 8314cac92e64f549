/* Which folder holds the state, where that is not beside a plan. The caller frees the paths. */
#ifndef PROJECT_STATE_FOLDER_H
#define PROJECT_STATE_FOLDER_H

#include <stdint.h>

/* For exec's ledger. */
char *state_folder_of_user(void);
/* For a plan under --state root. Several projects may share a root, and each gets its own. */
char *state_folder_under(const char *root, const char *plan);
/*
 * Notes in such a folder which plan it serves. Returns the plan_id that the plan had in its last
 * run, which differs after a fresh checkout at the same path; or 0.
 */
uint32_t state_folder_claim(const char *path, const char *plan, uint32_t plan_id);

#endif
