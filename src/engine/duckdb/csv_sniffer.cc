#include "engine/csv_sniffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <mutex>

#include "base/text.h"
#include "duckdb.h"

namespace tarn::engine {
namespace {

// Ragged rows and titles must not count against a delimiter: the loader judges those.
constexpr const char* kSniff =
    "SELECT Delimiter FROM sniff_csv($1, quote = $2, escape = $2, comment = '', header = false, "
    "all_varchar = true, strict_mode = false, ignore_errors = true, null_padding = true, "
    "compression = 'none', max_line_size = 1048576, buffer_size = 2097152)";

// The sniffer reads only files, so the sample becomes one in memory.
class SampleFile {
 public:
  explicit SampleFile(std::string_view text)
      : descriptor_(memfd_create("sample", MFD_CLOEXEC)),
        ok_(write(descriptor_, text.data(), text.size()) == std::ssize(text)) {}
  SampleFile(const SampleFile&) = delete;
  ~SampleFile() { close(descriptor_); }

  bool ok() const { return ok_; }
  std::string path() const { return Format("/proc/self/fd/{}", descriptor_); }

 private:
  int descriptor_;
  bool ok_;
};

// Runs one fixed statement, on one thread, with no extension.
class Sniffer {
 public:
  Sniffer() {
    duckdb_config config = nullptr;
    duckdb_create_config(&config);
    duckdb_set_config(config, "threads", "1");
    duckdb_set_config(config, "temp_directory", "");
    duckdb_set_config(config, "autoinstall_known_extensions", "false");
    duckdb_set_config(config, "autoload_known_extensions", "false");
    duckdb_set_config(config, "enable_external_file_cache", "false");
    if (duckdb_open_ext(nullptr, &database_, config, nullptr) == DuckDBSuccess)
      duckdb_connect(database_, &connection_);
    duckdb_destroy_config(&config);
  }

  // Empty if it fails.
  std::string Delimiter(const std::string& path, const std::string& quote) {
    const std::lock_guard lock(mutex_);
    duckdb_prepared_statement statement = nullptr;
    duckdb_result result{};
    duckdb_prepare(connection_, kSniff, &statement);
    duckdb_bind_varchar(statement, 1, path.c_str());
    duckdb_bind_varchar(statement, 2, quote.c_str());
    const bool sniffed = duckdb_execute_prepared(statement, &result) == DuckDBSuccess;
    const std::unique_ptr<char, decltype(&duckdb_free)> found(
        sniffed ? duckdb_value_varchar(&result, 0, 0) : nullptr, &duckdb_free);
    duckdb_destroy_result(&result);
    duckdb_destroy_prepare(&statement);
    return found ? found.get() : "";
  }

 private:
  std::mutex mutex_;
  duckdb_database database_ = nullptr;
  duckdb_connection connection_ = nullptr;
};

}  // namespace

std::optional<char> SniffDelimiter(std::string_view lines, std::optional<char> quote) {
  static Sniffer sniffer;
  const SampleFile file(lines);
  if (!file.ok()) return std::nullopt;
  const std::string found = sniffer.Delimiter(file.path(), quote ? std::string(1, *quote) : "");
  return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

}  // namespace tarn::engine
