// The values that an aggregate's state keeps.
#pragma once

#include <optional>

#include "values/column_builder.h"

namespace tarn::aggregates {

// Takes its type from the first value. Not thread-safe, even to read.
class ValueBuffer {
 public:
  void Add(Cell cell) { Open(cell.type()).AppendCell(cell); }
  void Add(const Column& column) { Open(column.type).AppendColumn(column); }

  // All the values so far. Requires that there is one.
  const Column& values() const {
    if (growing_) sealed_ = std::exchange(growing_, std::nullopt)->Finish();
    return sealed_;
  }

 private:
  ColumnBuilder& Open(const Type& type) {
    if (!growing_) [[unlikely]] {
      growing_.emplace(type);
      if (sealed_.size > 0) growing_->AppendColumn(std::exchange(sealed_, {}));
    }
    return *growing_;
  }

  // The values are in one of the two.
  mutable std::optional<ColumnBuilder> growing_;
  mutable Column sealed_;
};

}  // namespace tarn::aggregates
