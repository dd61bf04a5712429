/* What code that was compiled on Debian 12 takes from glibc, and version 2.28 lacks. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

/* Before 2.33, these were inline calls of __xstat and its kin. x86-64 has one form of the struct.
 */
#define DEFINE_STAT(name, old_name, File)             \
  int old_name(int version, File file, void* status); \
  int name(File file, void* status) {                 \
    return old_name(1, file, status);                 \
  }

DEFINE_STAT(stat, __xstat, const char*)
DEFINE_STAT(stat64, __xstat64, const char*)
DEFINE_STAT(lstat, __lxstat, const char*)
DEFINE_STAT(lstat64, __lxstat64, const char*)
DEFINE_STAT(fstat, __fxstat, int)
DEFINE_STAT(fstat64, __fxstat64, int)

char __libc_single_threaded = 0;

typedef int ClockWait(pthread_cond_t*, pthread_mutex_t*, clockid_t, const struct timespec*);
static ClockWait* own_clockwait;

__attribute__((constructor)) static void find_clockwait(void) {
  own_clockwait = (ClockWait*)dlvsym(RTLD_DEFAULT, "pthread_cond_clockwait", "GLIBC_2.30");
}

/* glibc's own is used where there is one, since setting the wall clock back cannot prolong it. */
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const struct timespec* until) {
  if (own_clockwait != NULL) return own_clockwait(condition, mutex, clock, until);
  const long second = 1000000000;
  struct timespec now, wall;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  const long nanoseconds = second + wall.tv_nsec + until->tv_nsec - now.tv_nsec;
  wall.tv_sec += until->tv_sec - now.tv_sec - 1 + nanoseconds / second;
  wall.tv_nsec = nanoseconds % second;
  return pthread_cond_timedwait(condition, mutex, &wall);
}
