#include "base/system.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/clock.h"
#include "base/installation.h"
#include "base/json.h"

namespace tarn {

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  for (size_t filled = 0; filled < count;) {
    const ssize_t got = getrandom(bytes.data() + filled, count - filled, 0);
    TARN_ASSERT(got > 0 || errno == EINTR);
    if (got > 0) filled += got;
  }
  return bytes;
}

std::string RandomHex(size_t digits) {
  return ToHex(RandomBytes(digits / 2 + 1)).substr(0, digits);
}

void UseLargeThreadStacks() {
  constexpr size_t kStackBytes = size_t{64} << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

std::string InstalledPath(std::string_view name) {
  std::error_code ignored;
  const auto folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  return std::filesystem::exists(folder / name, ignored) ? folder / name
                                                         : folder / "../lib/tarn" / name;
}

Result<void*> LoadModuleSymbol(std::string_view name, const char* symbol) {
  void* module =
      dlopen(InstalledPath(Format("libtarn_{}.so", name)).c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* address = module == nullptr ? nullptr : dlsym(module, symbol);
  if (address == nullptr) {
    return MakeError(Reason::kInternal, "Could not load the {} module: {}", name, dlerror());
  }
  return address;
}

void Log(Severity severity, std::string_view message) {
  constexpr std::array kNames = {"INFO", "WARNING", "ERROR"};
  const std::string time = FormatRfc3339(Clock().Now());
  const char* level = kNames[static_cast<int>(severity)];
  // Messages quote users' text, which must not start a line of its own or drive the terminal.
  std::string text(message);
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  static const bool to_terminal = isatty(STDERR_FILENO) != 0;
  const std::string line =
      (to_terminal ? Format("{} {} {}", time, level, text)
                   : ToText(JsonObject{{"time", time}, {"severity", level}, {"message", text}})) +
      '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace tarn
