// Preloaded, it makes each fsync wait for as many milliseconds as the file $FSYNC_MS says.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int fd) {
  int ms = 0;
  FILE *file = fopen(getenv("FSYNC_MS"), "r");
  if (file) {
    if (fscanf(file, "%d", &ms) == 1) usleep(ms * 1000);
    fclose(file);
  }
  return syscall(SYS_fsync, fd);
}

int fdatasync(int fd) { return fsync(fd); }
