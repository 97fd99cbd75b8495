/* Preloaded into one process, this shifts its wall clock by as many seconds as the link $CLOCK_SHIFT names. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
  char seconds[24] = "";
  if (syscall(SYS_clock_gettime, clock, time) != 0) return -1;
  if (clock == CLOCK_REALTIME && readlink(getenv("CLOCK_SHIFT"), seconds, sizeof seconds - 1) > 0)
    time->tv_sec += strtol(seconds, NULL, 10);
  return 0;
}
