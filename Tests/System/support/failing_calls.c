// Preloaded into a PAM host, this fails one call that pam_biod.so makes, and leaves everyone else's alone.
// $FAIL names the call, as "recv 2" for a process's second recv. Each call is noted in the file $CALLS in
// that form, and the one that failed is followed by the line "failed".
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int fails(const char *name, int *count, void *caller) {
  Dl_info from;
  if (!dladdr(caller, &from) || !strstr(from.dli_fname, "pam_biod.so")) return 0;
  char call[64];
  snprintf(call, sizeof call, "%s %d", name, ++*count);
  int chosen = strcmp(call, getenv("FAIL")) == 0;
  FILE *calls = fopen(getenv("CALLS"), "ae");
  fprintf(calls, "%s\n%s", call, chosen ? "failed\n" : "");
  fclose(calls);
  return chosen;
}

// Every one of these takes at most six integers or pointers, so one signature passes them all on. It is
// given its name by the assembler, where it does not clash with the headers' declarations.
#define CALL(name, happens_anyway)                                                     \
  long failing_##name(long, long, long, long, long, long) __asm__(#name);              \
  long failing_##name(long a, long b, long c, long d, long e, long f) {                \
    static int count;                                                                  \
    long (*real)(long, long, long, long, long, long) = dlsym(RTLD_NEXT, #name);        \
    if (!fails(#name, &count, __builtin_return_address(0))) return real(a, b, c, d, e, f); \
    if (happens_anyway) real(a, b, c, d, e, f);                                        \
    errno = ENOMEM;                                                                    \
    return -1;                                                                         \
  }

CALL(access, 0)
// Linux frees the descriptor even when close fails.
CALL(close, 1)
CALL(connect, 0)
CALL(fcntl, 0)
CALL(fork, 0)
CALL(getsockopt, 0)
CALL(isatty, 0)
CALL(kill, 0)
CALL(open, 0)
CALL(poll, 0)
CALL(prctl, 0)
CALL(read, 0)
CALL(recv, 0)
CALL(send, 0)
CALL(signalfd, 0)
CALL(socket, 0)
CALL(socketpair, 0)
CALL(tcdrain, 0)
CALL(tcflush, 0)
CALL(tcgetattr, 0)
CALL(tcgetpgrp, 0)
CALL(tcsetattr, 0)
CALL(waitid, 0)
CALL(waitpid, 0)
CALL(write, 0)
