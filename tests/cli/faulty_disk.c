// A library to preload, which watches the writes and syncs under one folder and can fail them.
//
//   DISK_ROOT    the folder
//   DISK_NOTES   another, for `trace`, with a line for each call; `struck`, made once the fault has
//                come; and what each file or folder held at its last sync, under its inode's number
//   DISK_FAULT   `write` or `sync` fails one such call; `full` fails every write from one on, the
//                first of them half done; `power` kills the process at a call of either kind
//   DISK_FILES   a pattern for the paths whose calls are counted
//   DISK_CALL    which of those calls it is, from 1
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;  // One watched call at a time.
static long calls;
static bool is_full;

static bool IsFault(const char* name) { return strcmp(getenv("DISK_FAULT"), name) == 0; }

static int OpenNote(const char* name, int flags) {
  char path[PATH_MAX];
  snprintf(path, sizeof(path), "%s/%s", getenv("DISK_NOTES"), name);
  return open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
}

static bool IsWatched(int descriptor, char path[PATH_MAX]) {
  char link[64];
  snprintf(link, sizeof(link), "/proc/self/fd/%d", descriptor);
  const ssize_t size = readlink(link, path, PATH_MAX - 1);
  path[size < 0 ? 0 : size] = '\0';
  const char* root = getenv("DISK_ROOT");
  return strncmp(path, root, strlen(root)) == 0;
}

static bool Strikes(const char* call, const char* path) {
  const int trace = OpenNote("trace", O_APPEND);
  dprintf(trace, "%s %s\n", call, path);
  close(trace);
  const bool counts = IsFault(call) || IsFault("power") || (IsFault("full") && *call == 'w');
  if (!counts || fnmatch(getenv("DISK_FILES"), path, 0) != 0) return false;
  if (++calls != atol(getenv("DISK_CALL"))) return false;
  close(OpenNote("struck", 0));
  if (IsFault("power")) raise(SIGKILL);
  return true;
}

// What it opens stays open, so that no inode's number is used again and no lock is dropped.
static void NoteSynced(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  struct stat status;
  if (fstat(file, &status) != 0) return;
  char name[32];
  snprintf(name, sizeof(name), "%ju", (uintmax_t)status.st_ino);
  const int note = OpenNote(name, O_TRUNC);
  if (S_ISDIR(status.st_mode)) {
    DIR* folder = opendir(path);
    for (const struct dirent* entry; (entry = readdir(folder)) != NULL;) {
      if (entry->d_name[0] == '.') continue;
      if (fstat(openat(file, entry->d_name, O_PATH | O_CLOEXEC), &status) != 0) continue;
      dprintf(note, "%ju %s%s\n", (uintmax_t)status.st_ino, entry->d_name,
              S_ISDIR(status.st_mode) ? "/" : "");
    }
    closedir(folder);
  } else {
    while (sendfile(note, file, NULL, INT_MAX) > 0) continue;
  }
  close(note);
}

// A negative offset stands for the file's own.
static ssize_t WriteAt(int descriptor, const void* bytes, size_t size, off_t offset) {
  return offset < 0 ? REAL(write)(descriptor, bytes, size)
                    : REAL(pwrite)(descriptor, bytes, size, offset);
}

static ssize_t Write(int descriptor, const void* bytes, size_t size, off_t offset) {
  char path[PATH_MAX];
  if (!IsWatched(descriptor, path)) return WriteAt(descriptor, bytes, size, offset);
  pthread_mutex_lock(&turn);
  const bool strikes = Strikes("write", path);
  ssize_t written = -1;
  if (strikes && IsFault("full")) {
    is_full = true;
    if (size > 1) written = WriteAt(descriptor, bytes, size / 2, offset);
  } else if (!strikes && !is_full) {
    written = WriteAt(descriptor, bytes, size, offset);
  }
  if (strikes || is_full) errno = is_full ? ENOSPC : EIO;
  pthread_mutex_unlock(&turn);
  return written;
}

// The note stands in for the real sync.
static int Sync(int descriptor) {
  char path[PATH_MAX];
  if (!IsWatched(descriptor, path)) return REAL(fsync)(descriptor);
  pthread_mutex_lock(&turn);
  const bool strikes = Strikes("sync", path);
  if (!strikes) NoteSynced(path);
  pthread_mutex_unlock(&turn);
  if (strikes) errno = EIO;
  return strikes ? -1 : 0;
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  return Write(descriptor, bytes, size, -1);
}
ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  return Write(descriptor, bytes, size, offset);
}
ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) {
  return Write(descriptor, bytes, size, offset);
}
int fsync(int descriptor) { return Sync(descriptor); }
int fdatasync(int descriptor) { return Sync(descriptor); }
