#include "storage/compaction.h"

#include <algorithm>
#include <map>

#include "storage/segment_writer.h"

namespace tarn::storage {
namespace {

constexpr size_t kFewestMerged = 4;
// Merging this little costs less than a scan's visit to one more segment.
constexpr int64_t kNegligibleBytes = 16 << 10;

// Segments that are merged whole or not at all, by their positions in the version.
struct Unit {
  std::vector<size_t> positions;
  int64_t bytes = 0;  // in memory, roughly
};

int64_t LiveBytes(const LiveSegment& live) {
  const StoredSegment& segment = StoredSegment::Of(*live.segment);
  const auto row_bytes = segment.LogicalBytes() / static_cast<int64_t>(segment.rows()) +
                         8 * std::ssize(segment.record().columns) + 24;
  return row_bytes * live.live_rows();
}

bool MostlyWorthKeeping(const LiveSegment& live) {
  return live.deleted.size() * 4 < live.segment->rows();
}

bool IsSmall(const LiveSegment& live) {
  return live.segment->rows() < kSegmentRows / 2 &&
         StoredSegment::Of(*live.segment).LogicalBytes() < kSegmentBytes / 4;
}

// The positions of the smallest units, up to one that is larger than all those before it together.
std::vector<size_t> ChooseTier(std::vector<Unit> units, int64_t most_bytes) {
  std::ranges::stable_sort(units, {}, &Unit::bytes);
  size_t count = 0;
  int64_t total = 0;
  for (size_t i = 0; i < units.size() && total + units[i].bytes <= most_bytes; ++i) {
    if (units[i].bytes <= std::max(total, kNegligibleBytes)) count = i + 1;
    total += units[i].bytes;
  }
  std::vector<size_t> positions;
  for (size_t i = 0; count >= kFewestMerged && i < count; ++i) {
    positions.insert(positions.end(), units[i].positions.begin(), units[i].positions.end());
  }
  return positions;
}

std::vector<size_t> ChooseInPartition(const Version& version, std::span<const size_t> positions,
                                      bool clustered, int64_t most_bytes) {
  std::vector<size_t> chosen;
  std::map<uint64_t, Unit> units;
  for (const size_t position : positions) {
    const LiveSegment& live = version.segments[position];
    if (!MostlyWorthKeeping(live)) {
      chosen.push_back(position);
    } else if (clustered || IsSmall(live)) {
      Unit& unit = units[clustered ? StoredSegment::Of(*live.segment).record().run : position];
      unit.positions.push_back(position);
      unit.bytes += LiveBytes(live);
    }
  }
  std::vector<Unit> candidates;
  for (auto& [key, unit] : units) candidates.push_back(std::move(unit));
  for (const size_t position : ChooseTier(std::move(candidates), most_bytes))
    chosen.push_back(position);
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace

std::vector<std::vector<LiveSegment>> ChooseMerges(const Version& version, bool clustered,
                                                   size_t buffer_bytes) {
  std::map<std::string_view, std::vector<size_t>> partitions;
  for (size_t i = 0; i < version.segments.size(); ++i) {
    partitions[version.segments[i].segment->partition()].push_back(i);
  }
  const auto most_bytes = static_cast<int64_t>(buffer_bytes / 2);
  std::vector<std::vector<LiveSegment>> merges;
  for (const auto& [partition, positions] : partitions) {
    std::vector<LiveSegment> inputs;
    for (const size_t position : ChooseInPartition(version, positions, clustered, most_bytes)) {
      inputs.push_back(version.segments[position]);
    }
    if (!inputs.empty()) merges.push_back(std::move(inputs));
  }
  return merges;
}

Result<std::vector<LiveSegment>> Rewrite(std::span<const LiveSegment> inputs, const Schema& schema,
                                         SegmentWriter& writer) {
  Micros modified = 0;
  std::vector<uint32_t> kept;
  for (const LiveSegment& input : inputs) {
    modified = std::max(modified, input.modified);
    if (input.live_rows() == 0) continue;
    Batch batch{.rows = input.segment->rows()};
    for (const Field& field : schema) {
      TARN_TRY(const DecodedColumn column, input.segment->Read(field));
      batch.columns.push_back(column.Flat());
    }
    if (!input.deleted.empty()) {
      input.deleted.Complement(0, batch.rows, kept);
      batch = batch.Take(kept);
    }
    TARN_CHECK(writer.Add(std::move(batch)));
  }
  TARN_TRY(std::vector<LiveSegment> outputs, writer.Finish());
  for (LiveSegment& output : outputs) output.modified = modified;
  return outputs;
}

bool MayNeedMerges(const Version& version, const TableEdit& edit) {
  return !edit.added.empty() && (version.segments.size() >= kFewestMerged ||
                                 !std::ranges::all_of(edit.added, MostlyWorthKeeping));
}

}  // namespace tarn::storage
