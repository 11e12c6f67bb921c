// Preloaded into a server, it fails one fdatasync each time that the file $FAIL_NEXT_SYNC appears.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

// NOLINTNEXTLINE(readability-*): the C library's name
extern "C" int fdatasync(int descriptor) {
  if (unlink(std::getenv("FAIL_NEXT_SYNC")) != 0) {
    return static_cast<int>(syscall(SYS_fdatasync, descriptor));
  }
  errno = EIO;
  return -1;
}
