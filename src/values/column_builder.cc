#include "values/column_builder.h"

#include <algorithm>

namespace tarn {
namespace {

constexpr uint64_t kAllValid = ~uint64_t{0};

struct Buffers {
  std::unique_ptr<char[]> data;
  std::vector<uint64_t> validity;
  std::vector<std::unique_ptr<char[]>> text_blocks;
};

}  // namespace

ColumnBuilder::ColumnBuilder(Type type, size_t expected_rows) : type_(std::move(type)) {
  if (type_.Is(TypeKind::kArray) || type_.Is(TypeKind::kStruct)) {
    for (const StructField& field : type_.fields())
      children_.emplace_back(field.type, expected_rows);
  }
  Reserve(expected_rows);
}

void ColumnBuilder::Grow() { Reserve(std::max<size_t>(capacity_ * 2, 4)); }

void ColumnBuilder::Reserve(size_t rows) {
  if (rows <= capacity_) return;
  const size_t width = PhysicalWidth(type_.kind());
  auto data = std::make_unique_for_overwrite<char[]>(rows * width);
  if (size_ > 0) std::memcpy(data.get(), data_.get(), size_ * width);
  data_ = std::move(data);
  capacity_ = rows;
}

std::string_view ColumnBuilder::Keep(std::string_view bytes) {
  if (bytes.size() > text_room_) {
    constexpr size_t kLargestBlock = size_t{256} << 10;
    text_room_ =
        std::max(bytes.size(), std::min(std::max(text_bytes_, capacity_ * 8), kLargestBlock));
    text_bytes_ += text_room_;
    text_cursor_ =
        text_blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(text_room_)).get();
  }
  const std::string_view kept(text_cursor_, bytes.size());
  text_cursor_ = std::ranges::copy(bytes, text_cursor_).out;
  text_room_ -= bytes.size();
  return kept;
}

size_t ColumnBuilder::ClosedElements() const {
  if (size_ == 0) return 0;
  ArrayEntry last;
  std::memcpy(&last, data_.get() + (size_ - 1) * sizeof last, sizeof last);
  return last.offset + last.length;
}

void ColumnBuilder::AppendInteger(int64_t value) {
  if (type_.Is(TypeKind::kDate)) {
    Append(Date{static_cast<int32_t>(value)});
  } else {
    Append(value);
  }
}

void ColumnBuilder::AppendNull() {
  if (validity_.size() <= size_ / 64) validity_.resize(size_ / 64 + 1, kAllValid);
  validity_[size_ / 64] &= ~(uint64_t{1} << (size_ % 64));
  if (type_.Is(TypeKind::kArray)) {
    CloseNested();
    return;
  }
  for (ColumnBuilder& field : children_) field.AppendNull();
  if (size_ == capacity_) Grow();
  const size_t width = PhysicalWidth(type_.kind());
  std::memset(data_.get() + size_++ * width, 0, width);
}

void ColumnBuilder::CloseNested() {
  if (type_.Is(TypeKind::kArray)) {
    const size_t start = ClosedElements();
    Append(ArrayEntry{start, children_[0].size() - start});
    return;
  }
  if (size_ == capacity_) Grow();
  ++size_;
}

void ColumnBuilder::AppendCell(Cell cell) {
  const TypeKind kind = type_.kind();
  if (cell.is_null()) {
    AppendNull();
  } else if (IsText(kind)) {
    AppendText(cell.text());
  } else if (kind == TypeKind::kArray || kind == TypeKind::kStruct) {
    for (size_t i = 0; i < cell.length(); ++i) {
      children_[kind == TypeKind::kArray ? 0 : i].AppendCell(cell[i]);
    }
    CloseNested();
  } else if (kind == TypeKind::kBool) {
    Append(cell.As<bool>());
  } else if (kind == TypeKind::kDate) {
    Append(cell.As<Date>());
  } else if (PhysicalWidth(kind) == sizeof(int64_t)) {
    Append(cell.As<int64_t>());
  } else {
    Append(cell.As<Numeric>());
  }
}

void ColumnBuilder::AppendColumn(const Column& column) {
  if (column.size == 0) return;
  if (size_ + column.size > capacity_) Reserve(std::max(size_ + column.size, capacity_ * 2));
  if (column.validity == nullptr && children_.empty() && !IsText(type_.kind())) {
    const size_t width = PhysicalWidth(type_.kind());
    if (width > 0) std::memcpy(data_.get() + size_ * width, column.data, column.size * width);
    size_ += column.size;
    return;
  }
  for (size_t row = 0; row < column.size; ++row) AppendCell({column, row});
}

void ColumnBuilder::Truncate(size_t rows) {
  size_ = rows;
  if (validity_.size() > rows / 64) {
    validity_.resize(rows / 64 + 1);
    validity_.back() |= kAllValid << (rows % 64);
  }
  const size_t child_rows = type_.Is(TypeKind::kArray) ? ClosedElements() : rows;
  for (ColumnBuilder& child : children_) child.Truncate(child_rows);
}

size_t ColumnBuilder::MemoryBytes() const {
  size_t bytes = capacity_ * PhysicalWidth(type_.kind()) + text_bytes_;
  for (const ColumnBuilder& child : children_) bytes += child.MemoryBytes();
  return bytes;
}

Column ColumnBuilder::Finish() {
  if (!validity_.empty()) validity_.resize(size_ / 64 + 1, kAllValid);
  Column column{.type = type_, .size = size_, .data = data_.get()};
  column.validity = validity_.empty() ? nullptr : validity_.data();
  column.owned_bytes = capacity_ * PhysicalWidth(type_.kind()) + text_bytes_ + validity_.size() * 8;
  column.owner = std::make_shared<const Buffers>(std::move(data_), std::exchange(validity_, {}),
                                                 std::exchange(text_blocks_, {}));
  for (ColumnBuilder& child : children_) column.children.push_back(child.Finish());
  size_ = capacity_ = text_room_ = text_bytes_ = 0;
  return column;
}

Column Repeat(Cell cell, size_t rows) {
  ColumnBuilder out(cell.type(), rows);
  for (size_t row = 0; row < rows; ++row) out.AppendCell(cell);
  return out.Finish();
}

Batch Concatenate(std::span<const Batch> batches) {
  if (batches.size() == 1) return batches.front();
  Batch whole;
  for (const Batch& batch : batches) whole.rows += batch.rows;
  for (size_t i = 0; i < batches.front().columns.size(); ++i) {
    ColumnBuilder out(batches.front().columns[i].type, whole.rows);
    for (const Batch& batch : batches) out.AppendColumn(batch.columns[i]);
    whole.columns.push_back(out.Finish());
  }
  return whole;
}

}  // namespace tarn
