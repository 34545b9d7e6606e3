// Swift cannot make variadic calls.
#include <sqlite3.h>

static inline int sqlite_close_without_checkpoint(sqlite3 *database) {
  sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, (int *)0);
  return sqlite3_close(database);
}
static inline int sqlite_stop_counting_memory(void) { return sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); }
