// One pass over some columns of a table, shared out among threads a morsel at a time.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/cache/column_cache.h"
#include "plan/scan_table.h"

namespace tarn::engine {

// What holds for all rows of `piece` in the table's column `field`, if anything is known.
std::optional<ColumnStatistics> PieceStatistics(const plan::ScanTable& table,
                                                const plan::Piece& piece, size_t field);

// Thread-safe.
class TableScan {
 public:
  // A piece with the columns loaded so far, which its morsels share.
  class OpenPiece;

  // Rows [begin, end) of a piece. `begin` starts a zone.
  struct Morsel {
    const plan::Piece* piece = nullptr;
    size_t begin = 0;
    size_t end = 0;
    size_t number = 0;  // rises in the order of the scan
    std::shared_ptr<OpenPiece> open;
  };

  // `fields` are positions in the table's schema.
  TableScan(const plan::ScanTable& table, std::vector<size_t> fields, ColumnCache& cache,
            size_t threads);

  const plan::ScanTable& table() const { return table_; }
  const std::vector<size_t>& fields() const { return fields_; }
  size_t useful_threads() const;

  // Instead of the table's order, takes first the pieces with the least, or the greatest, values in
  // the table's column `field`. Call it before NextMorsel.
  void StartFromExtreme(size_t field, bool greatest);

  std::optional<Morsel> NextMorsel();
  // The column for `fields()[index]`, which lives as long as `morsel`. It is read on first use.
  Result<const ScanColumn*> Load(const Morsel& morsel, size_t index);

 private:
  Result<ScanColumnPtr> Read(const plan::Piece& piece, size_t index);

  const plan::ScanTable& table_;
  const std::vector<size_t> fields_;
  std::vector<std::string> field_keys_;
  ColumnCache& cache_;
  std::vector<const plan::Piece*> pieces_;
  size_t rows_ = 0;
  size_t morsel_rows_;

  std::mutex mutex_;
  size_t next_piece_ = 0;
  Morsel last_;
};

}  // namespace tarn::engine
