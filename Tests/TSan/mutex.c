// A Swift `Mutex` that is contended waits in the runtime library, where ThreadSanitizer cannot see it take the
// lock, and everything that the lock guards is then reported. Linked in, this waits in plain sight instead.
#include <sched.h>
#include <stdatomic.h>

__attribute__((swiftcall)) void lock_slowly(unsigned thread, atomic_uint *owner __attribute__((swift_context)))
    __asm__("$s15Synchronization12_MutexHandleV9_lockSlowyys6UInt32VF");

__attribute__((swiftcall)) void lock_slowly(unsigned thread, atomic_uint *owner __attribute__((swift_context))) {
  for (unsigned nobody = 0; !atomic_compare_exchange_strong(owner, &nobody, thread); nobody = 0) sched_yield();
}
