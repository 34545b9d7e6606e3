// Swift cannot make variadic calls.
#include <sqlite3.h>

static inline int sqlite_stop_counting_memory(void) { return sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); }
