// What Swift's Glibc module leaves out: GNU extensions and variadic calls.
#include <getopt.h>
#include <grp.h>
#include <malloc.h>
#include <shadow.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>

// struct ucred, which glibc hides without _GNU_SOURCE.
struct linux_ucred {
  int pid;
  unsigned uid, gid;
};

int linux_accept4(int, void *, void *, int) __asm__("accept4");
char *linux_strptime(const char *, const char *, struct tm *) __asm__("strptime");

static inline int linux_forbid_dumps(void) { return prctl(PR_SET_DUMPABLE, 0); }

// Globals, which Swift 6 will not touch.
extern char **environ;
static inline char **linux_environment(void) { return environ; }
static inline void linux_getopt_restart(void) { optind = 0; }
static inline int linux_optind(void) { return optind; }
static inline const char *linux_optarg(void) { return optarg; }
