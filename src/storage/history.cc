#include "storage/history.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "formats/bytes.h"
#include "storage/keys.h"

namespace tarn::storage {
namespace {

using formats::ByteReader;
using formats::PutBytes;
using formats::PutInteger;

constexpr char kDefinition = 'd';
constexpr char kHead = 'h';
constexpr char kEntry = 's';

// Flags of a step back.
constexpr int64_t kRedefined = 1;
constexpr int64_t kWasDefined = 2;

// Flags of a step's entry. After kUpdates come the rows that it superseded.
constexpr int64_t kEndsUse = 1;
constexpr int64_t kUpdates = 2;

std::string EncodeEntry(const LiveSegment& live) {
  std::string out;
  PutInteger(out, static_cast<int64_t>(live.segment->id()));
  PutInteger(out, live.modified);
  return out + live.deleted.Encode();
}

Result<LiveSegment> DecodeEntry(std::string_view bytes, SegmentStore& segments) {
  ByteReader in(bytes);
  LiveSegment live;
  TARN_TRY(live.segment, segments.Load(in.Integer()));
  live.modified = in.Integer();
  TARN_TRY(live.deleted, RowSet::Decode(in.rest()));
  return live;
}

// Calls `keep(position)` for each segment that stays as it is, and `put(position, live)` for each
// that is replaced, in order.
template <typename Keep, typename Put>
void Walk(const Version& base, const Difference& difference, Keep keep, Put put) {
  auto change = difference.changed.begin();
  for (size_t position = 0; position < base.segments.size(); ++position) {
    if (change == difference.changed.end() || change->first != position) {
      keep(position);
    } else if (const auto& after = change++->second) {
      put(position, *after);
    }
  }
}

std::vector<uint32_t> RowsOutside(const RowSet& set, const Segment& segment) {
  std::vector<uint32_t> rows;
  set.Complement(0, segment.rows(), rows);
  return rows;
}

// Adds the rows that `before` has and `after`, if there is one, does not.
void AddDeletions(Micros time, const LiveSegment& before, const std::optional<LiveSegment>& after,
                  const RowSet& superseded, std::vector<Change>& changes) {
  const Segment& segment = *before.segment;
  const auto add = [&](Change::Kind kind, RowSet others) {
    if (others.size() < segment.rows())
      changes.push_back({kind, time, before.segment, std::move(others)});
  };
  const RowSet others =
      after ? before.deleted.With(RowsOutside(after->deleted, segment)) : before.deleted;
  const RowSet not_updated = others.With(RowsOutside(superseded, segment));
  add(Change::Kind::kDeleteForUpdate, not_updated);
  add(Change::Kind::kDelete, others.With(RowsOutside(not_updated, segment)));
}

}  // namespace

Result<Difference> Resolve(const Version& base, const TableEdit& edit, Micros time) {
  const std::set<std::string_view> truncated(edit.truncated_partitions.begin(),
                                             edit.truncated_partitions.end());
  // A table can hold one segment twice, after a copy that appends.
  std::multimap<uint64_t, const RowSet*> unmatched;
  for (const LiveSegment& live : edit.removed) unmatched.emplace(live.segment->id(), &live.deleted);
  const bool all = edit.drop || edit.truncate;
  const bool any = all || !truncated.empty() || !unmatched.empty();

  Difference difference{.updates = edit.updates};
  std::multimap<uint64_t, size_t> vacated;  // by segment: an index into `changed`
  for (size_t position = 0; any && position < base.segments.size(); ++position) {
    const LiveSegment& live = base.segments[position];
    const auto [first, last] = unmatched.equal_range(live.segment->id());
    const auto match =
        std::find_if(first, last, [&](auto& seen) { return *seen.second == live.deleted; });
    if (match != last) {
      unmatched.erase(match);
      vacated.emplace(live.segment->id(), difference.changed.size());
    } else if (!all && !truncated.contains(live.segment->partition())) {
      continue;
    }
    difference.changed.emplace_back(position, std::nullopt);
  }
  if (!unmatched.empty()) {
    return MakeError(Reason::kWriteConflict,
                     "The table's rows were changed by a concurrent update");
  }
  for (LiveSegment live : edit.drop ? std::span<const LiveSegment>() : edit.added) {
    live.modified = time;
    const auto place = vacated.lower_bound(live.segment->id());
    if (place == vacated.end() || place->first != live.segment->id()) {
      difference.appended.push_back(std::move(live));
    } else {
      difference.changed[place->second].second = std::move(live);
      vacated.erase(place);
    }
  }
  return difference;
}

std::vector<LiveSegment> SegmentsAfter(const Version& base, const Difference& difference) {
  std::vector<LiveSegment> segments;
  segments.reserve(base.segments.size() + difference.appended.size());
  Walk(
      base, difference, [&](size_t position) { segments.push_back(base.segments[position]); },
      [&](size_t, const LiveSegment& live) { segments.push_back(live); });
  segments.insert(segments.end(), difference.appended.begin(), difference.appended.end());
  return segments;
}

struct History::Undo {
  struct Entry {
    uint64_t place;
    std::string before;  // empty if the step made the place
    bool ends_use;       // the step took that segment out of this place
    // Set if an update made the place, or deleted these rows from it.
    std::optional<std::string> superseded;
  };

  static Undo Decode(std::string_view key, std::string_view value) {
    ByteReader in(value);
    Undo undo{.time = static_cast<Micros>(keys::LastNumber(key.substr(0, key.size() - 8))),
              .step = keys::LastNumber(key),
              .earlier_time = in.Integer(),
              .flags = in.Integer(),
              .definition = std::string(in.Bytes())};
    while (!in.rest().empty()) {
      Entry entry{static_cast<uint64_t>(in.Integer()), std::string(in.Bytes())};
      const int64_t flags = in.Integer();
      entry.ends_use = (flags & kEndsUse) != 0;
      if ((flags & kUpdates) != 0) entry.superseded = in.Bytes();
      undo.entries.push_back(std::move(entry));
    }
    return undo;
  }

  std::string Encode() const {
    std::string out;
    PutInteger(out, earlier_time);
    PutInteger(out, flags);
    PutBytes(out, definition);
    for (const Entry& entry : entries) {
      PutInteger(out, static_cast<int64_t>(entry.place));
      PutBytes(out, entry.before);
      PutInteger(out, (entry.ends_use ? kEndsUse : 0) | (entry.superseded ? kUpdates : 0));
      if (entry.superseded) PutBytes(out, *entry.superseded);
    }
    return out;
  }

  std::string Key(std::string_view prefix) const {
    return keys::With(keys::With(prefix, time), step);
  }

  Micros time = 0;
  uint64_t step = 0;
  Micros earlier_time = 0;  // equal to `time` for a compaction, and 0 for the first version
  int64_t flags = 0;
  std::string definition;
  std::vector<Entry> entries;
};

History::History(MetaStore& meta, SegmentStore& segments, const std::string& table)
    : meta_(meta),
      segments_(segments),
      now_(keys::Named(keys::kNow, table)),
      undo_(keys::Named(keys::kUndo, table)) {}

Result<std::vector<std::string>> History::Tables(const MetaStore& meta, std::string_view prefix) {
  std::vector<std::string> tables;
  for (std::string from(prefix); !from.empty();) {
    TARN_CHECK(
        meta.Scan(prefix, std::exchange(from, {}), [&](std::string_view key, std::string_view) {
          from = key.substr(0, key.find('\0'));
          tables.push_back(from.substr(prefix.size()));
          from += '\1';
          return false;
        }));
  }
  return tables;
}

Result<Head> History::LoadHead() const {
  Head head;
  Version version;
  std::vector<std::string> entries;
  TARN_CHECK(meta_.Scan(now_, {}, [&](std::string_view key, std::string_view value) {
    if (key[now_.size()] == kDefinition) {
      version.definition = std::make_shared<const std::string>(value);
    } else if (key[now_.size()] == kHead) {
      ByteReader in(value);
      version.time = in.Integer();
      head.step = in.Integer();
    } else {
      head.places.push_back(keys::LastNumber(key));
      entries.emplace_back(value);
    }
    return true;
  }));
  for (const std::string& entry : entries) {
    TARN_TRY(version.segments.emplace_back(), DecodeEntry(entry, segments_));
  }
  head.version = std::make_shared<const Version>(std::move(version));
  return head;
}

Head History::Stage(WriteBatch& batch, const Head& head, const Difference& difference, Micros time,
                    std::shared_ptr<const std::string> definition) const {
  const Version& base = *head.version;
  Head next{.step = segments_.NextId()};
  Undo undo{.time = time, .step = next.step, .earlier_time = base.time};
  const auto entry_key = [&](uint64_t place) { return keys::With(now_ + kEntry, place); };

  for (const auto& [position, after] : difference.changed) {
    const uint64_t place = head.places[position];
    const LiveSegment& before = base.segments[position];
    const bool ends_use = !after || after->segment != before.segment;
    undo.entries.push_back({place, EncodeEntry(before), ends_use});
    if (const auto rows = difference.updates.superseded.find(before.segment->id());
        rows != difference.updates.superseded.end()) {
      undo.entries.back().superseded = RowSet().With(rows->second).Encode();
    }
    after ? batch.Put(entry_key(place), EncodeEntry(*after)) : batch.Erase(entry_key(place));
    if (after && ends_use) segments_.AddUse(batch, after->segment, place);
  }
  next.places.reserve(head.places.size() + difference.appended.size());
  const auto keep_place = [&](size_t position, auto&&...) {
    next.places.push_back(head.places[position]);
  };
  Walk(base, difference, keep_place, keep_place);
  for (const LiveSegment& live : difference.appended) {
    const uint64_t place = next.places.emplace_back(segments_.NextId());
    undo.entries.push_back({place, "", false});
    if (difference.updates.segments.contains(live.segment->id()))
      undo.entries.back().superseded = "";
    batch.Put(entry_key(place), EncodeEntry(live));
    segments_.AddUse(batch, live.segment, place);
  }
  if (definition != base.definition) {
    undo.flags = kRedefined | (base.definition ? kWasDefined : 0);
    if (base.definition) undo.definition = *base.definition;
    definition ? batch.Put(now_ + kDefinition, *definition) : batch.Erase(now_ + kDefinition);
  }

  std::string record;
  PutInteger(record, time);
  PutInteger(record, static_cast<int64_t>(next.step));
  batch.Put(now_ + kHead, std::move(record));
  batch.Put(undo.Key(undo_), undo.Encode());
  segments_.ReserveIds(batch);
  next.version =
      std::make_shared<const Version>(time, std::move(definition), SegmentsAfter(base, difference));
  return next;
}

Result<std::vector<History::Undo>> History::Steps(
    Micros from, const std::function<bool(const Undo&)>& wanted) const {
  std::vector<Undo> steps;
  TARN_CHECK(meta_.Scan(undo_, keys::With(undo_, std::max<Micros>(from, 0)),
                        [&](std::string_view key, std::string_view value) {
                          Undo undo = Undo::Decode(key, value);
                          if (!wanted(undo)) return false;
                          steps.push_back(std::move(undo));
                          return true;
                        }));
  return steps;
}

Result<VersionPtr> History::Rewind(const Head& head, Micros time) const {
  TARN_TRY(const auto steps,
           Steps(time + 1, [&](const Undo& undo) { return undo.step <= head.step; }));
  if (steps.empty() || steps[0].earlier_time == 0 || steps[0].earlier_time > time)
    return VersionPtr();

  // The oldest step that touches a thing knows what it was at `time`.
  Version version{steps[0].earlier_time, head.version->definition};
  const auto redefined =
      std::ranges::find_if(steps, [](const Undo& undo) { return undo.flags != 0; });
  if (redefined != steps.end()) {
    version.definition = (redefined->flags & kWasDefined) != 0
                             ? std::make_shared<const std::string>(redefined->definition)
                             : nullptr;
  }
  std::unordered_map<uint64_t, std::string_view> touched;
  for (const Undo& undo : steps) {
    for (const Undo::Entry& entry : undo.entries) touched.emplace(entry.place, entry.before);
  }
  std::map<uint64_t, LiveSegment> by_place;
  for (size_t i = 0; i < head.places.size(); ++i) {
    if (!touched.contains(head.places[i])) by_place[head.places[i]] = head.version->segments[i];
  }
  for (const auto& [place, before] : touched) {
    if (before.empty()) continue;
    TARN_TRY(by_place[place], DecodeEntry(before, segments_));
  }
  for (auto& [place, live] : by_place) version.segments.push_back(std::move(live));
  return std::make_shared<const Version>(std::move(version));
}

Result<std::vector<Micros>> History::Times(const Head& head) const {
  TARN_TRY(const auto steps, Steps(0, [&](const Undo& undo) { return undo.step <= head.step; }));
  std::vector<Micros> times;
  const auto add = [&](Micros time) {
    if (time != 0 && (times.empty() || times.back() != time)) times.push_back(time);
  };
  for (const Undo& undo : steps) add(undo.earlier_time);
  add(head.version->time);
  return times;
}

Result<std::vector<Change>> History::Changes(const Head& head, Micros from,
                                             bool inserts_only) const {
  TARN_TRY(const auto steps, Steps(from, [&](const Undo& undo) { return undo.step <= head.step; }));
  // What each place held after the step at hand, going back from the head.
  std::unordered_map<uint64_t, std::optional<LiveSegment>> places;
  for (size_t i = 0; i < head.places.size(); ++i)
    places[head.places[i]] = head.version->segments[i];
  std::vector<Change> changes;
  for (auto undo = steps.rbegin(); undo != steps.rend(); ++undo) {
    const bool compaction = undo->earlier_time == undo->time;
    for (const Undo::Entry& entry : undo->entries) {
      std::optional<LiveSegment>& held = places[entry.place];
      if (entry.before.empty()) {
        if (compaction || !held || (inserts_only && entry.superseded)) continue;
        changes.push_back({entry.superseded ? Change::Kind::kUpdate : Change::Kind::kInsert,
                           undo->time, held->segment, held->deleted});
        continue;
      }
      TARN_TRY(LiveSegment before, DecodeEntry(entry.before, segments_));
      if (!compaction && !inserts_only) {
        TARN_TRY(const RowSet superseded, RowSet::Decode(entry.superseded.value_or("")));
        AddDeletions(undo->time, before, held, superseded, changes);
      }
      held = std::move(before);
    }
    if (undo->flags == kRedefined) break;  // it made the table
  }
  return changes;
}

Result<bool> History::Forget(WriteBatch& batch, Micros horizon) const {
  constexpr size_t kStepsPerCommit = 1000;
  size_t count = 0;
  TARN_TRY(const auto steps, Steps(0, [&](const Undo& undo) {
             return undo.time < horizon && ++count <= kStepsPerCommit;
           }));
  for (const Undo& undo : steps) {
    batch.Erase(undo.Key(undo_));
    for (const Undo::Entry& entry : undo.entries) {
      if (entry.ends_use)
        SegmentStore::EndUse(batch, ByteReader(entry.before).Integer(), entry.place);
    }
  }
  return !steps.empty();
}

Result<bool> History::ForgetHead(WriteBatch& batch) const {
  TARN_TRY(const bool has_steps, AnyKey(meta_, undo_));
  if (!has_steps) batch.Erase(now_ + kHead);
  return !has_steps;
}

}  // namespace tarn::storage
