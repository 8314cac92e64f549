/* sandbox = strict, in the worker. Each returns NULL, or why the kernel cannot enforce it. */
#ifndef PLUGIN_SANDBOX_H
#define PLUGIN_SANDBOX_H

/* Before dlopen(): from here on, only system libraries can be opened, and only for reading. */
const char *sandbox_enter(void);
/* After it: nothing can be opened. */
const char *sandbox_tighten(void);

#endif
