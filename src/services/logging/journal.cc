#include "services/logging/journal.h"

#include <charconv>

#include "values/time/time_text.h"

namespace tarn::services {
namespace {

constexpr size_t kTimeDigits = 16;
constexpr size_t kRecordsAtOnce = 256;

}  // namespace

std::string JournalKey(std::string_view prefix, Micros time) {
  return Format("{}{:016x}", prefix, std::max<Micros>(time, 0));
}

Status ReadJournal(const storage::MetaStore& meta, std::string_view prefix, TimeSpan span,
                   const std::function<Result<bool>(const JournalRecord&)>& visit) {
  for (std::string from = JournalKey(prefix, span.first);;) {
    std::vector<JournalRecord> records;
    TARN_CHECK(meta.Scan(prefix, from, [&](std::string_view key, std::string_view value) {
      const std::string_view digits = key.substr(prefix.size(), kTimeDigits);
      Micros time = 0;
      std::from_chars(digits.begin(), digits.end(), time, 16);
      if (time > span.last) return false;
      records.push_back({std::string(key), time, std::string(value)});
      return records.size() < kRecordsAtOnce;
    }));
    for (const JournalRecord& record : records) {
      TARN_TRY(const bool more, visit(record));
      if (!more) return Ok();
    }
    if (records.size() < kRecordsAtOnce) return Ok();
    from = records.back().key + '\0';
  }
}

Status TrimJournal(storage::MetaStore& meta, std::string_view prefix, Micros last,
                   const std::function<bool(const JournalRecord&)>& doomed) {
  std::vector<std::string> keys;
  const auto erase = [&] {
    if (keys.empty()) return Ok();
    return meta.Commit(
        [&](storage::WriteBatch& batch) {
          for (std::string& key : std::exchange(keys, {})) batch.Erase(std::move(key));
          return Ok();
        },
        storage::Durability::kUnsynced);
  };
  TARN_CHECK(ReadJournal(meta, prefix, {0, last}, [&](const JournalRecord& record) -> Result<bool> {
    if (!doomed || doomed(record)) keys.push_back(record.key);
    if (keys.size() == kRecordsAtOnce) TARN_CHECK(erase());
    return true;
  }));
  return erase();
}

std::string ExactTime(Micros time) {
  std::string text;
  AppendDatetime(text, {time}, 'T');
  return text + 'Z';
}

}  // namespace tarn::services
