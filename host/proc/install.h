/* Where the shipped files are, found from the running program: in a prefix or in a build tree. */
#ifndef PROC_INSTALL_H
#define PROC_INSTALL_H

enum install_part { INSTALL_PRIVATE, INSTALL_PLUGINS, INSTALL_CHAINS, INSTALL_TEMPLATE };

/* The caller frees it. */
char *install_path(enum install_part part, const char *name);

#endif
