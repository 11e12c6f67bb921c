#include "engine/cache/table_scan.h"

#include <algorithm>

namespace tarn::engine {
namespace {

constexpr size_t kFewestMorselZones = 4;
constexpr size_t kMostMorselZones = 128;
constexpr size_t kMorselsPerThread = 8;

const Value* FindConstant(const plan::Piece& piece, size_t field) {
  for (const auto& [position, value] : piece.constants) {
    if (position == field) return &value;
  }
  return nullptr;
}

}  // namespace

std::optional<ColumnStatistics> PieceStatistics(const plan::ScanTable& table,
                                                const plan::Piece& piece, size_t field) {
  const auto rows = static_cast<int64_t>(piece.source->rows());
  if (const Value* constant = FindConstant(piece, field)) {
    return ColumnStatistics{constant->is_null() ? rows : 0, 0, *constant, *constant};
  }
  if (field == table.row_id) {
    return ColumnStatistics{0, 0, Value::Int64(piece.first_row_id),
                            Value::Int64(piece.first_row_id + rows)};
  }
  return piece.source->Statistics(table.schema[field]);
}

class TableScan::OpenPiece {
 public:
  explicit OpenPiece(size_t columns) : slots_(columns) {}

  template <typename Read>
  Result<const ScanColumn*> Load(size_t index, Read read) {
    Slot& slot = slots_[index];
    const std::lock_guard lock(slot.mutex);
    if (slot.column == nullptr) {
      TARN_TRY(slot.column, read());
    }
    return slot.column.get();
  }

 private:
  struct Slot {
    std::mutex mutex;
    ScanColumnPtr column;
  };

  std::vector<Slot> slots_;
};

TableScan::TableScan(const plan::ScanTable& table, std::vector<size_t> fields, ColumnCache& cache,
                     size_t threads)
    : table_(table), fields_(std::move(fields)), cache_(cache) {
  for (const size_t field : fields_)
    field_keys_.push_back(ColumnCache::FieldKey(table.schema[field]));
  for (const plan::Piece& piece : table.pieces) {
    pieces_.push_back(&piece);
    rows_ += piece.source->rows();
  }
  morsel_rows_ = kZoneRows * std::clamp(rows_ / kZoneRows / threads / kMorselsPerThread,
                                        kFewestMorselZones, kMostMorselZones);
}

size_t TableScan::useful_threads() const { return rows_ / (kFewestMorselZones * kZoneRows) + 1; }

void TableScan::StartFromExtreme(size_t field, bool greatest) {
  std::vector<std::pair<Value, const plan::Piece*>> extremes;
  for (const plan::Piece* piece : pieces_) {
    const std::optional<ColumnStatistics> statistics = PieceStatistics(table_, *piece, field);
    if (!statistics) return;
    extremes.emplace_back(greatest ? statistics->max : statistics->min, piece);
  }
  std::ranges::stable_sort(extremes, [&](const auto& a, const auto& b) {
    const int order = Compare(a.first.cell(), b.first.cell());
    return greatest ? order > 0 : order < 0;
  });
  for (size_t i = 0; i < extremes.size(); ++i) pieces_[i] = extremes[i].second;
}

std::optional<TableScan::Morsel> TableScan::NextMorsel() {
  const std::lock_guard lock(mutex_);
  while (last_.piece == nullptr || last_.end == last_.piece->source->rows()) {
    if (next_piece_ == pieces_.size()) return std::nullopt;
    last_.piece = pieces_[next_piece_++];
    last_.end = 0;
    last_.open = std::make_shared<OpenPiece>(fields_.size());
  }
  last_.begin = last_.end;
  last_.end = std::min(last_.begin + morsel_rows_, last_.piece->source->rows());
  ++last_.number;
  Morsel morsel = last_;
  if (last_.end == last_.piece->source->rows()) last_.open = nullptr;
  return morsel;
}

Result<const ScanColumn*> TableScan::Load(const Morsel& morsel, size_t index) {
  return morsel.open->Load(index, [&] { return Read(*morsel.piece, index); });
}

Result<ScanColumnPtr> TableScan::Read(const plan::Piece& piece, size_t index) {
  const size_t field = fields_[index];
  const size_t rows = piece.source->rows();
  if (const Value* constant = FindConstant(piece, field)) {
    return std::make_shared<const ScanColumn>(ConstantColumn(*constant, rows));
  }
  if (field == table_.row_id) {
    return std::make_shared<const ScanColumn>(CountingColumn(piece.first_row_id, rows));
  }
  return cache_.Get(piece.source, table_.schema[field], field_keys_[index]);
}

}  // namespace tarn::engine
