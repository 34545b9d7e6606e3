// What Swift's Glibc module leaves out: GNU extensions and variadic calls.
#include <getopt.h>
#include <grp.h>
#include <libintl.h>
#include <locale.h>
#include <malloc.h>
#include <shadow.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>

// struct ucred, which glibc hides without _GNU_SOURCE.
struct linux_ucred {
  int pid;
  unsigned uid, gid;
};

// MFD_CLOEXEC and POSIX_SPAWN_SETSID, hidden likewise.
static const unsigned linux_memfd_cloexec = 1;
static const short linux_spawn_setsid = 0x80;

int linux_accept4(int, void *, void *, int) __asm__("accept4");
int linux_memfd_create(const char *, unsigned) __asm__("memfd_create");
int linux_setresuid(unsigned, unsigned, unsigned) __asm__("setresuid");
char *linux_strptime(const char *, const char *, struct tm *) __asm__("strptime");

static inline int linux_forbid_dumps(void) { return prctl(PR_SET_DUMPABLE, 0); }
static inline void linux_signal_at_parents_death(int signal) { prctl(PR_SET_PDEATHSIG, signal); }

// A message with room for one descriptor. The macros that find it are not visible to Swift.
union linux_control {
  struct cmsghdr header;
  char bytes[CMSG_LEN(sizeof(int))];
};
static inline long linux_send_with_file(int socket, const void *bytes, size_t count, int file) {
  union linux_control control = {{CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS}};
  struct iovec data = {(void *)bytes, count};
  struct msghdr message = {
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control.bytes};
  memcpy(CMSG_DATA(&control.header), &file, sizeof file);
  return sendmsg(socket, &message, MSG_NOSIGNAL);
}
static inline long linux_receive_with_file(int socket, void *bytes, size_t limit, int *file) {
  union linux_control control = {{0}};
  struct iovec data = {bytes, limit};
  struct msghdr message = {
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control.bytes};
  long count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
  if (count >= 0 && control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len == CMSG_LEN(sizeof *file))
    memcpy(file, CMSG_DATA(&control.header), sizeof *file);
  return count;
}

// Globals, which Swift 6 will not touch.
extern char **environ;
static inline char **linux_environment(void) { return environ; }
static inline void linux_getopt_restart(void) { optind = 0; }
static inline int linux_optind(void) { return optind; }
static inline const char *linux_optarg(void) { return optarg; }
