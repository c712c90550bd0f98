/* Makes one libc call on an InfiniBand path the first of its process, before main or any
 * constructor, and says whether the simulated host was there. Usage: first_call [NAME] */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define CLASS "/sys/class/infiniband"
#define LINK CLASS "/mlx5_0"
#define TYPE LINK "//ports/1/../.././node_type"
#define DEVICE "/dev/infiniband/umad0"
#define BELOW_SYS "devices/pci1b00:00/1b00:00:01.0/1b00:01:00.0/infiniband/mlx5_0"
#define TARGET "/sys/" BELOW_SYS

/* For the names that today's headers do not declare. */
#define NAMED(name, first, ...) \
  ((long (*)(__typeof__((first) + 0), ...)) dlsym(RTLD_DEFAULT, #name))(first, __VA_ARGS__)

static char text[PATH_MAX];
static struct stat status;
static struct stat64 status64;
static int visited;

static int is_ca(long fd) {
  return read((int)fd, text, sizeof text) == 6 && strcmp(text, "1: CA\n") == 0;
}
static int reads_ca(FILE* file) {
  return file && fgets(text, 16, file) && strcmp(text, "1: CA\n") == 0;
}
static int is_device(long result) {
  return (int)result == 0 && S_ISCHR(status.st_mode | status64.st_mode);
}
static int is(const char* one, const char* other) { return one && strcmp(one, other) == 0; }
static int is_link(long size) { return size > 0 && is(text, "../../" BELOW_SYS); }
static int exists(long result) { return result >= 0 || errno != ENOENT; }

static int visit(const char* path, const struct stat* seen, int kind, struct FTW* place) {
  visited += is(path, DEVICE) && is(path + place->base, "umad0") && S_ISCHR(seen->st_mode) &&
             kind == FTW_F;
  return 0;
}

static int visit_plainly(const char* path, const struct stat* seen, int kind) {
  return visit(path, seen, kind, &(struct FTW){.base = sizeof "/dev/infiniband"});
}

static int lists(DIR* stream, const char* name, int type) {
  for (const struct dirent* entry = NULL; stream && (entry = readdir(stream));) {
    visited += is(entry->d_name, name) && entry->d_type == type;
  }
  return visited == 1;
}

static int follows_a_change(void) {
  FILE* file = fopen(LINK "/node_desc", "r");
  FILE* writer = fopen(LINK "/node_desc", "w");
  if (!file || !writer || !fgets(text, 99, file)) return 0;
  fprintf(writer, "pid %d", getpid());
  fclose(writer);
  rewind(file);  // NOLINT(*-unsafe-functions): it is under test, as is the next.
  // NOLINTNEXTLINE(*-to-number-conversion)
  return fscanf(file, "pid %d", &visited) == 1 && visited == getpid();
}

static void* wait_in(void* how) {
  const int fd = open(DEVICE, O_RDWR);
  if (is(how, "read")) visited = (int)read(fd, text, sizeof text);
  if (is(how, "poll")) poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
  while (is(how, "issm")) open("/dev/infiniband/issm0", O_RDWR);
  return NULL;
}

static int can_be_cancelled(const char* how) {
  pthread_t thread;
  void* result = NULL;
  pthread_create(&thread, NULL, wait_in, (void*)how);
  usleep(50000); /* Makes the deep case likely. An earlier cancellation must work too. */
  pthread_cancel(thread);
  pthread_join(thread, &result);
  return result == PTHREAD_CANCELED;
}

static int survives_vfork(void) {
  const int fd = open(DEVICE, O_RDWR | O_NONBLOCK);
  // NOLINTNEXTLINE(*-unsafe-functions): it is under test.
  if (vfork() == 0) _exit(dup2(STDOUT_FILENO, fd) < 0 || write(fd, "", 0) < 0);
  wait(NULL);
  return read(fd, text, 1) < 0 && errno == EINVAL;
}

#define CASES(X)                                                                                  \
  X(open, is_ca(open(TYPE, O_RDONLY)))                                                            \
  X(open64, is_ca(open64(TYPE, O_RDONLY)))                                                        \
  X(openat, is_ca(openat(open("/sys", O_RDONLY), &TYPE[5], O_RDONLY)))                            \
  X(openat64, is_ca(openat64(open(LINK, O_RDONLY), "node_type", O_RDONLY)))                       \
  X(__open_2, is_ca(NAMED(__open_2, TYPE, O_RDONLY)))                                             \
  X(__open64_2, is_ca(NAMED(__open64_2, TYPE, O_RDONLY)))                                         \
  X(__openat_2, is_ca(NAMED(__openat_2, AT_FDCWD, TYPE, O_RDONLY)))                               \
  X(__openat64_2, is_ca(NAMED(__openat64_2, AT_FDCWD, TYPE, O_RDONLY)))                           \
  X(creat, creat(TYPE, 0600) < 0 && errno == EACCES)                                              \
  X(fopen, reads_ca(fopen(TYPE, "r")))                                                            \
  X(fopen64, reads_ca(fopen64(TYPE, "re")))                                                       \
  X(freopen, reads_ca(freopen(TYPE, "r", stdin)))                                                 \
  X(stat, is_device(stat(DEVICE, &status)))                                                       \
  X(stat64, is_device(stat64(DEVICE, &status64)))                                                 \
  X(lstat, lstat(LINK, &status) == 0 && S_ISLNK(status.st_mode))                                  \
  X(lstat64, is_device(lstat64(DEVICE, &status64)))                                               \
  X(fstat, fstat(open(TYPE, O_RDONLY), &status) == 0 && status.st_size == 4096 &&                 \
               status.st_mode == (S_IFREG | 0444))                                                \
  X(fstatat, is_device(fstatat(open(DEVICE, O_RDWR), "", &status, AT_EMPTY_PATH)))                \
  X(fstatat64, is_device(fstatat64(AT_FDCWD, DEVICE, &status64, 0)))                              \
  X(statx,                                                                                        \
    statx(AT_FDCWD, DEVICE, 0, STATX_ALL, &extended) == 0 && extended.stx_rdev_major == 231)      \
  X(__xstat, is_device(NAMED(__xstat, 1, DEVICE, &status)))                                       \
  X(__lxstat64, is_device(NAMED(__lxstat64, 1, DEVICE, &status)))                                 \
  X(__fxstat, is_device(NAMED(__fxstat, 1, open(DEVICE, O_RDWR), &status)))                       \
  X(__fxstatat, is_device(NAMED(__fxstatat, 1, AT_FDCWD, DEVICE, &status, 0)))                    \
  X(access, access(TYPE, R_OK) == 0 && access(CLASS "_cm", F_OK) < 0)                             \
  X(eaccess, eaccess(DEVICE, W_OK) == 0)                                                          \
  X(faccessat, faccessat(AT_FDCWD, TYPE, R_OK, AT_EACCESS) == 0)                                  \
  X(chdir, chdir(LINK) == 0 && is(getcwd(text, sizeof TARGET), TARGET) &&                         \
               access("../../../../../../../proc/self", F_OK) == 0)                               \
  X(readlink, is_link(readlink(LINK, text, sizeof text)))                                         \
  X(readlinkat, is_link(readlinkat(AT_FDCWD, LINK, text, sizeof text)))                           \
  X(__readlink_chk, is_link(NAMED(__readlink_chk, LINK, text, 99L, sizeof text)))                 \
  X(realpath, is(realpath(LINK, NULL), TARGET))                                                   \
  X(__realpath_chk,                                                                               \
    NAMED(__realpath_chk, LINK "/ports/..", text, sizeof text) && is(text, TARGET))               \
  X(getxattr, exists(getxattr(TYPE, "user.none", text, sizeof text)))                             \
  X(statfs, statfs(CLASS, &(struct statfs){0}) == 0 && statvfs(CLASS, &(struct statvfs){0}) == 0) \
  X(opendir, lists(opendir("/sys/class"), "infiniband_mad", DT_DIR))                              \
  X(fdopendir, lists(fdopendir(open("/dev/infiniband/", O_RDONLY)), "umad0", DT_CHR))             \
  X(scandir, scandir(CLASS, &entries, NULL, alphasort) == 3 && is(entries[2]->d_name, "mlx5_0"))  \
  X(glob, glob("/sys/class/infini*/*/ports/1/pkeys/0", 0, NULL, &found) == 0 &&                   \
              is(found.gl_pathv[0], LINK "/ports/1/pkeys/0"))                                     \
  X(nftw, nftw("/dev/infiniband/", visit, 4, FTW_PHYS) == 0 && visited == 1)                      \
  X(ftw, ftw("/dev/infiniband", visit_plainly, 4) == 0 && visited == 1)                           \
  X(__read_chk,                                                                                   \
    NAMED(__read_chk, open(DEVICE, O_RDWR), text, 1L, sizeof text) < 0 && errno == EINVAL)        \
  X(rewind, follows_a_change())                                                                   \
  X(cancel_read, can_be_cancelled("read"))                                                        \
  X(cancel_poll, can_be_cancelled("poll"))                                                        \
  X(cancel_issm, can_be_cancelled("issm"))                                                        \
  X(vfork, survives_vfork())                                                                      \
  X(errno_kept,                                                                                   \
    (errno = 77, close(open(TYPE, O_RDONLY)), close(open(DEVICE, O_RDWR)), errno == 77))          \
  X(null_path, (int)NAMED(access, 0L, F_OK) < 0 && errno == EFAULT)                               \
  X(tmpfile_mode, fstat(open("/dev/shm", O_TMPFILE | O_RDWR, 0400), &status) == 0 &&              \
                      (status.st_mode & 0777) == 0400)

#define LIST(name, works) puts(#name);
#define TRY(name, works) \
  if (is(words[1], #name)) _exit((works) ? 0 : 1);

static void before_all(int count, char** words, char** environment) {
  struct statx extended;
  struct dirent** entries = NULL;
  glob_t found;
  /* libc has not been told yet. */
  environ = environment;
  if (count > 1) {
    CASES(TRY)
  }
}

__attribute__((used, section(".preinit_array"))) static void (*const early)(int, char**,
                                                                            char**) = before_all;

int main(int count, char** words) {
  if (count > 1) return fprintf(stderr, "no case %s\n", words[1]);
  CASES(LIST)
  return 0;
}
