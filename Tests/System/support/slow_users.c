// A source of users that knows nobody. Asked for "faraway", it first waits until the pipe in SLOW_USERS is closed.
#include <fcntl.h>
#include <nss.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum nss_status _nss_slow_getpwnam_r(const char *name, struct passwd *entry, char *buffer, size_t size, int *error) {
  const char *path = getenv("SLOW_USERS");
  if (path && strcmp(name, "faraway") == 0) {
    int pipe = open(path, O_RDONLY);
    while (read(pipe, buffer, 1) > 0) continue;
    close(pipe);
  }
  return NSS_STATUS_NOTFOUND;
}
