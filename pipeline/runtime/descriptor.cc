#include "pipeline/runtime/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "pipeline/spec/secrets.h"

namespace freshet {

Descriptor Descriptor::CopyOf(int number) { return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, 0)); }

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Doorbell::Doorbell() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void Doorbell::Ring() const { eventfd_write(descriptor(), 1); }

void Doorbell::Answer() const {
  eventfd_t rings = 0;
  eventfd_read(descriptor(), &rings);
}

absl::Status SystemError(const std::string& name) {
  const char* cause = std::strerror(errno);
  return absl::UnavailableError(Cat(WithoutPassword(name), ": ", cause));
}

absl::Status SyncFolder(const std::string& path) {
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return folder.number() >= 0 && fsync(folder.number()) == 0 ? absl::OkStatus() : SystemError(path);
}

absl::StatusOr<std::string> ReadWholeFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return Invalid(MessageOf(SystemError(path)));
  if (std::filesystem::is_directory(path)) return Invalid(path, ": this is a folder, not a file");
  return std::string(std::istreambuf_iterator<char>(file), {});
}

absl::Status WriteAll(int descriptor, std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = write(descriptor, rest.data(), rest.size());
    if (count >= 0) {
      rest.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno == EPIPE) {
      return absl::CancelledError("the output was closed");
    } else if (errno != EINTR) {
      return absl::UnavailableError(Cat("cannot write the output: ", std::strerror(errno)));
    }
  }
  return absl::OkStatus();
}

}  // namespace freshet
