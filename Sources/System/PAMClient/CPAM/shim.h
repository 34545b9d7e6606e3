// libpam, and the parts of libc that the PAM module uses: Embedded Swift has no Glibc module.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libintl.h>
#include <poll.h>
#include <security/pam_appl.h>
#include <security/pam_modules.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/single_threaded.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <syslog.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

// Macros, variadic calls and globals, none of which Swift can use directly.
static inline int libc_errno(void) { return errno; }
static inline int libc_open(const char *path, int flags) { return open(path, flags | O_CLOEXEC); }
static inline int libc_duplicate(int fd) { return fcntl(fd, F_DUPFD_CLOEXEC, 3); }
static inline int libc_closes_on_exec(int fd) { return fcntl(fd, F_GETFD) == FD_CLOEXEC; }
static inline int libc_unlock(int fd) { return fcntl(fd, F_SETLK, &(struct flock){.l_type = F_UNLCK}); }
static inline int libc_fork(void) { return fork(); }
static inline int libc_is_single_threaded(void) { return __libc_single_threaded; }
static inline int libc_die_with_parent(void) { return prctl(PR_SET_PDEATHSIG, SIGKILL); }
static inline void libc_log(const char *text) { syslog(LOG_AUTHPRIV | LOG_ERR, "%s", text); }
static inline int libc_is_default(int signal) {
  struct sigaction action;
  return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}
static inline int libc_swap_subreaper(int on) {
  int was = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &was);
  prctl(PR_SET_CHILD_SUBREAPER, on);
  return was;
}

// glibc declares this only under _GNU_SOURCE, which Swift does not define.
struct libc_dl_info {
  const char *path;
  void *rest[3];
};
int dladdr(const void *address, struct libc_dl_info *info);

// The path under which this code was loaded.
static inline const char *libc_own_path(void) {
  struct libc_dl_info info = {0};
  dladdr("", &info);
  return info.path;
}
