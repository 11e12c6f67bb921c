// Making a column a value at a time.
#pragma once

#include <cstring>
#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

#include "values/column.h"

namespace tarn {

// Callers append values of the builder's own type; nothing is converted or checked.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(Type type, size_t expected_rows = 0);

  const Type& type() const { return type_; }
  size_t size() const { return size_; }

  // A fixed-width value of physical.h.
  template <typename T>
    requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_array_v<T> &&
             !std::is_same_v<T, std::string_view> && !std::is_same_v<T, Cell> &&
             !std::is_same_v<T, int>)
  void Append(const T& value) {
    if (size_ == capacity_) [[unlikely]]
      Grow();
    std::memcpy(data_.get() + size_++ * sizeof(T), &value, sizeof(T));
  }
  // An INT64, or a DATE, TIME, DATETIME or TIMESTAMP in its own unit.
  void AppendInteger(int64_t value);
  // Copies the bytes.
  void AppendText(std::string_view bytes) {
    Append(Text(bytes.size() <= Text::kInlineBytes ? bytes : Keep(bytes)));
  }
  void AppendNull();
  // Copies a value, or all of a column, of the same shape.
  void AppendCell(Cell cell);
  void AppendColumn(const Column& column);

  // An ARRAY or STRUCT is appended to the children first and then closed: any number of elements
  // to child(0), or one value to each field's child.
  ColumnBuilder& child(size_t index) { return children_[index]; }
  void CloseNested();

  // Forgets the rows from `rows` on, and any nested value not yet closed.
  void Truncate(size_t rows);
  size_t MemoryBytes() const;

  // The column so far. The builder is empty again afterwards.
  Column Finish();

 private:
  void Grow();
  void Reserve(size_t rows);
  std::string_view Keep(std::string_view bytes);
  size_t ClosedElements() const;

  Type type_;
  size_t size_ = 0;
  size_t capacity_ = 0;
  std::unique_ptr<char[]> data_;
  std::vector<uint64_t> validity_;  // rows past its end are not NULL
  std::vector<ColumnBuilder> children_;
  std::vector<std::unique_ptr<char[]>> text_blocks_;
  char* text_cursor_ = nullptr;
  size_t text_room_ = 0;
  size_t text_bytes_ = 0;
};

// `rows` copies of `cell`.
Column Repeat(Cell cell, size_t rows);
// The rows of `batches`, which must not be empty and must agree in types, as one batch.
Batch Concatenate(std::span<const Batch> batches);

}  // namespace tarn
