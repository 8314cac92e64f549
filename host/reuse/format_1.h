/*
 * Turns what ledger format 1 recorded of a module into an ordinary record. That format had no
 * paths, and kept a key as six unnamed hashes, so this needs the plan. No other file of the engine
 * knows it.
 */
#ifndef REUSE_FORMAT_1_H
#define REUSE_FORMAT_1_H

#include "reuse/snapshot.h"

/* When the plan has been loaded or has grown: finds the old records their modules and outputs. */
void format_1_attach(struct reuse *reuse);
/*
 * Before a module's first check, when what it needs is settled: gives its record a key, or the
 * reason why its success no longer stands. snapshot is only room to work in.
 */
void format_1_convert(struct snapshot *snapshot, struct reuse *reuse, uint32_t id);

#endif
