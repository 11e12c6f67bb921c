// SQLite runs in WAL mode and syncs only around its checkpoints. A commit is made durable by
// syncing the log from here, outside the commit lock, so that commits which arrive meanwhile share
// the next sync.
#include "storage/meta_store.h"

#include <crc32c/crc32c.h>
#include <sqlite3.h>

#include <atomic>
#include <mutex>

namespace tarn::storage {
namespace {

struct CloseDatabase {
  void operator()(sqlite3* database) const { sqlite3_close(database); }
};
struct FinalizeStatement {
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};
using Statement = std::unique_ptr<sqlite3_stmt, FinalizeStatement>;

void Bind(const Statement& statement, int index, std::string_view bytes) {
  sqlite3_bind_blob64(statement.get(), index, bytes.empty() ? "" : bytes.data(), bytes.size(),
                      SQLITE_STATIC);
}

std::string_view BytesAt(const Statement& statement, int column) {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement.get(), column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement.get(), column))};
}

int64_t Checksum(std::string_view key, std::string_view value) {
  return crc32c::Extend(crc32c::Crc32c(key.data(), key.size()),
                        reinterpret_cast<const uint8_t*>(value.data()), value.size());
}

// The least key after all that start with `prefix`.
std::string PrefixEnd(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xFF') + 1));
  if (end.empty()) return std::string(prefix) + std::string(64, '\xFF');
  ++end.back();
  return end;
}

// The one connection. Thread-safe.
class Database {
 public:
  Status Open(std::string path, bool sync) {
    path_ = std::move(path);
    sqlite3* opened = nullptr;
    const int code = sqlite3_open_v2(path_.c_str(), &opened,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(opened);
    TARN_CHECK(Check(code));
    TARN_CHECK(
        Execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
                "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216;"
                "PRAGMA secure_delete = OFF; PRAGMA cache_size = -8192"));
    // A log that a crash left may hold pages that never reached the disk, so none is built upon.
    if (sync) TARN_CHECK(Execute("PRAGMA synchronous = NORMAL; PRAGMA wal_checkpoint(TRUNCATE)"));
    TARN_CHECK(
        Execute("CREATE TABLE IF NOT EXISTS entries"
                "(key BLOB NOT NULL UNIQUE, checksum INTEGER, value BLOB)"));
    TARN_TRY(begin_, Prepare("BEGIN"));
    TARN_TRY(commit_, Prepare("COMMIT"));
    TARN_TRY(put_, Prepare("INSERT INTO entries VALUES (?1, ?2, ?3) "
                           "ON CONFLICT DO UPDATE SET checksum = ?2, value = ?3"));
    TARN_TRY(erase_, Prepare("DELETE FROM entries WHERE key = ?1"));
    TARN_TRY(scan_, Prepare("SELECT key, checksum, value FROM entries "
                            "WHERE key >= ?1 AND key < ?2 ORDER BY key"));
    return Ok();
  }

  Status Write(const std::vector<WriteBatch::Change>& changes) {
    const std::lock_guard lock(mutex_);
    Status written = WriteTransaction(changes);
    if (sqlite3_get_autocommit(database_.get()) == 0) TARN_CHECK(Execute("ROLLBACK"));
    return written;
  }

  Status Scan(std::string_view from, std::string_view to, const MetaStore::Visit& visit) {
    const std::lock_guard lock(mutex_);
    Bind(scan_, 1, from);
    Bind(scan_, 2, to);
    bool intact = true;
    while (sqlite3_step(scan_.get()) == SQLITE_ROW) {
      const std::string_view key = BytesAt(scan_, 0);
      const std::string_view value = BytesAt(scan_, 2);
      intact = sqlite3_column_int64(scan_.get(), 1) == Checksum(key, value);
      if (!intact || !visit(key, value)) break;
    }
    TARN_CHECK(Check(sqlite3_reset(scan_.get())));
    return intact ? Ok() : Damaged("a checksum does not match");
  }

  Status CheckStructure() {
    const std::lock_guard lock(mutex_);
    TARN_TRY(const Statement check, Prepare("PRAGMA integrity_check(1)"));
    TARN_CHECK(Check(sqlite3_step(check.get())));
    return BytesAt(check, 0) == "ok" ? Ok() : Damaged(BytesAt(check, 0));
  }

 private:
  Status WriteTransaction(const std::vector<WriteBatch::Change>& changes) {
    TARN_CHECK(Run(begin_));
    for (const auto& [key, value] : changes) {
      const Statement& statement = value ? put_ : erase_;
      Bind(statement, 1, key);
      if (value) {
        sqlite3_bind_int64(put_.get(), 2, Checksum(key, *value));
        Bind(put_, 3, *value);
      }
      TARN_CHECK(Run(statement));
    }
    return Run(commit_);
  }

  Error Damaged(std::string_view how) const {
    return MakeError(Reason::kDataLoss, "{} is damaged: {}", path_, how);
  }

  Status Check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return Ok();
    const char* cause = sqlite3_errstr(code);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return Damaged(cause);
    const bool full = code == SQLITE_FULL || code == SQLITE_TOOBIG;
    return MakeError(full ? Reason::kResourcesExceeded : Reason::kInternal, "Could not use {}: {}",
                     path_, cause);
  }

  Status Execute(const char* sql) {
    return Check(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr));
  }

  Result<Statement> Prepare(const char* sql) {
    sqlite3_stmt* statement = nullptr;
    TARN_CHECK(Check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr)));
    return Statement(statement);
  }

  Status Run(const Statement& statement) {
    sqlite3_step(statement.get());
    return Check(sqlite3_reset(statement.get()));
  }

  std::string path_;
  std::mutex mutex_;
  std::unique_ptr<sqlite3, CloseDatabase> database_;
  Statement begin_, commit_, put_, erase_, scan_;
};

// Makes an empty file unless there is one, so that it has the file layer's permissions.
Result<std::unique_ptr<WritableFile>> OpenOrCreate(FileSystem& files, const std::string& path) {
  auto file = files.Reopen(path);
  return file.Is(Reason::kNotFound) ? files.Create(path) : std::move(file);
}

}  // namespace

struct MetaStore::Impl {
  explicit Impl(DataDirectory& data) : directory(data) {}

  Status SyncFiles() {
    if (!folder_synced) {
      TARN_CHECK(main_file->Sync());
      TARN_CHECK(directory.files().SyncFolder(directory.path()));
      folder_synced = true;
    }
    return log_file->Sync();
  }

  // Returns once the first `commits` commits are durable.
  Status SyncThrough(uint64_t commits) {
    const std::lock_guard lock(sync_mutex);
    if (synced >= commits) return Ok();
    if (broken) return failure;
    const uint64_t covered = written;
    if (const Status status = SyncFiles(); !status.ok()) {
      failure = MakeError(Reason::kInternal,
                          "{}. The latest changes may or may not be stored. Tarn takes no more "
                          "until it has restarted",
                          status.error().message);
      broken = true;
      return failure;
    }
    synced = covered;
    return Ok();
  }

  DataDirectory& directory;
  // Open throughout: only then does the kernel report every failed write to them.
  std::unique_ptr<WritableFile> main_file;
  std::unique_ptr<WritableFile> log_file;
  Database database;

  std::mutex commit_mutex;
  std::atomic<uint64_t> written = 0;

  std::mutex sync_mutex;
  uint64_t synced = 0;
  bool folder_synced = false;
  Status failure;  // set once, before `broken`
  std::atomic<bool> broken = false;
};

Result<std::unique_ptr<MetaStore>> MetaStore::Open(DataDirectory& directory, bool sync) {
  auto impl = std::make_unique<Impl>(directory);
  // With "./", SQLite cannot take a relative path for a URI.
  const std::string path =
      Format("{}{}/meta.db", directory.path().starts_with("file:") ? "./" : "", directory.path());
  TARN_TRY(impl->main_file, OpenOrCreate(directory.files(), path));
  TARN_CHECK(impl->database.Open(path, sync));
  TARN_TRY(impl->log_file, directory.files().Reopen(path + "-wal"));
  return std::unique_ptr<MetaStore>(new MetaStore(std::move(impl)));
}

MetaStore::MetaStore(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
MetaStore::~MetaStore() = default;

Status MetaStore::Commit(const std::function<Status(WriteBatch&)>& stage, Durability durability) {
  WriteBatch batch;  // outlives the lock, as what its publishers hold may be slow to free
  std::unique_lock lock(impl_->commit_mutex);
  if (impl_->broken) return impl_->failure;
  TARN_CHECK(stage(batch));
  if (!batch.changes.empty()) {
    TARN_CHECK(impl_->database.Write(batch.changes));
    ++impl_->written;
  }
  for (const auto& publish : batch.publishers) publish();
  const uint64_t commits = impl_->written;
  lock.unlock();
  return durability == Durability::kSynced ? impl_->SyncThrough(commits) : Ok();
}

Result<std::optional<std::string>> MetaStore::Get(std::string_view key) const {
  std::optional<std::string> found;
  TARN_CHECK(impl_->database.Scan(key, std::string(key) + '\0',
                                  [&](std::string_view, std::string_view value) {
                                    found = value;
                                    return false;
                                  }));
  return found;
}

Status MetaStore::Scan(std::string_view prefix, std::string_view from, const Visit& visit) const {
  return impl_->database.Scan(std::max(prefix, from), PrefixEnd(prefix), visit);
}

Status MetaStore::Verify() const {
  TARN_CHECK(impl_->database.CheckStructure());
  return Scan("", "", [](std::string_view, std::string_view) { return true; });
}

}  // namespace tarn::storage
