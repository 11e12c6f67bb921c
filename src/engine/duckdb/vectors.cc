#include "engine/duckdb/vectors.h"

#include <algorithm>

#include "duckdb/common/vector_operations/vector_operations.hpp"
#include "values/column_builder.h"

namespace tarn::engine {
namespace {

using duckdb::LogicalType;

constexpr size_t kWordBits = 64;

// A vector's buffer that holds a column's owner.
template <typename Base>
struct OwnerBuffer final : Base {
  explicit OwnerBuffer(std::shared_ptr<const void> held)
      : Base(std::is_same_v<Base, duckdb::VectorBuffer> ? duckdb::VectorBufferType::OPAQUE_BUFFER
                                                        : duckdb::VectorBufferType::STRING_BUFFER),
        owner(std::move(held)) {}
  std::shared_ptr<const void> owner;
};

// A flat vector over part of a column.
class ColumnVector : public duckdb::Vector {
 public:
  // `enclosing` is the validity of the STRUCT that this is a field of, if any: DuckDB wants the
  // fields of a NULL struct to be NULL too.
  ColumnVector(const LogicalType& engine_type, const Column& column, size_t offset, size_t count,
               const duckdb::ValidityMask* enclosing = nullptr)
      : Vector(engine_type, false, false, std::max<size_t>(count, STANDARD_VECTOR_SIZE)) {
    CopyValidity(column, offset, count);
    if (enclosing != nullptr) validity.Combine(*enclosing, count);
    if (column.type.Is(TypeKind::kStruct)) {
      ViewFields(column, offset, count);
    } else if (column.type.Is(TypeKind::kArray)) {
      ViewArrays(column, offset, count);
    } else {
      ViewScalars(column, offset, count);
    }
  }

 private:
  // A copy, as DuckDB sometimes writes to the mask of a vector that it did not make.
  void CopyValidity(const Column& column, size_t offset, size_t count) {
    if (column.validity == nullptr || count == 0) return;
    validity.Initialize(validity.Capacity());
    const uint64_t* from = column.validity + offset / kWordBits;
    const size_t shift = offset % kWordBits;
    const size_t last_read = (shift + count - 1) / kWordBits;
    uint64_t* to = validity.GetData();
    for (size_t word = 0; word * kWordBits < count; ++word) {
      to[word] = from[word] >> shift;
      if (shift != 0 && word < last_read) to[word] |= from[word + 1] << (kWordBits - shift);
    }
    // The bits past the end come into use when DuckDB flattens a constant.
    if (count % kWordBits != 0) to[count / kWordBits] |= ~uint64_t{0} << (count % kWordBits);
  }

  void ViewScalars(const Column& column, size_t offset, size_t count) {
    if (count == 0 || column.data == nullptr) {
      duckdb::ValidityMask nulls = validity;
      Initialize(true, std::max<size_t>(count, 1));
      validity = nulls;
      return;
    }
    const TypeKind kind = column.type.kind();
    data = const_cast<uint8_t*>(column.As<uint8_t>()) + offset * PhysicalWidth(kind);
    if (IsText(kind)) {
      auxiliary = duckdb::make_buffer<OwnerBuffer<duckdb::VectorStringBuffer>>(column.owner);
      buffer = auxiliary;
    } else {
      buffer = duckdb::make_buffer<OwnerBuffer<duckdb::VectorBuffer>>(column.owner);
    }
  }

  void ViewFields(const Column& column, size_t offset, size_t count) {
    auto fields = duckdb::make_buffer<duckdb::VectorStructBuffer>();
    const auto view = [&](size_t index, const Column& field, size_t from) {
      ColumnVector child(duckdb::StructType::GetChildType(type, index), field, from, count,
                         &validity);
      fields->GetChildren().push_back(duckdb::make_uniq<Vector>(std::move(child)));
    };
    for (size_t i = 0; i < column.children.size(); ++i) view(i, column.children[i], offset);
    if (column.children.empty()) view(0, Column{.type = TypeKind::kBool, .size = count}, 0);
    auxiliary = std::move(fields);
  }

  // DuckDB often works through all of a list's child, so it sees only the elements of these rows.
  void ViewArrays(const Column& column, size_t offset, size_t count) {
    const ArrayEntry* from = column.As<ArrayEntry>() + offset;
    const auto has_elements = [&](size_t row) {
      return validity.RowIsValid(row) && from[row].length > 0;
    };
    uint64_t begin = column.children[0].size;
    uint64_t end = 0;
    for (size_t row = 0; row < count; ++row) {
      if (!has_elements(row)) continue;
      begin = std::min(begin, from[row].offset);
      end = std::max(end, from[row].offset + from[row].length);
    }
    begin = std::min(begin, end);
    buffer = duckdb::VectorBuffer::CreateStandardVector(type, std::max<size_t>(count, 1));
    data = buffer->GetData();
    auto* to = reinterpret_cast<ArrayEntry*>(data);
    for (size_t row = 0; row < count; ++row) {
      to[row] = has_elements(row) ? ArrayEntry{from[row].offset - begin, from[row].length}
                                  : ArrayEntry{0, 0};
    }
    ColumnVector elements(duckdb::ListType::GetChildType(type), column.children[0], begin,
                          end - begin);
    auto list = duckdb::make_buffer<duckdb::VectorListBuffer>(
        duckdb::make_uniq<Vector>(std::move(elements)), end - begin);
    list->SetSize(end - begin);
    auxiliary = std::move(list);
  }
};

// Requires that `vector` and all its children are flat.
Column LendFlat(duckdb::Vector& vector, size_t rows, const Type& type) {
  Column column{.type = type,
                .size = rows,
                .data = vector.GetData(),
                .validity = duckdb::FlatVector::Validity(vector).GetData()};
  if (type.Is(TypeKind::kArray)) {
    column.children.push_back(LendColumn(duckdb::ListVector::GetEntry(vector),
                                         duckdb::ListVector::GetListSize(vector), type.element()));
  } else if (type.Is(TypeKind::kStruct)) {
    auto& fields = duckdb::StructVector::GetEntries(vector);
    for (size_t i = 0; i < type.fields().size(); ++i) {
      column.children.push_back(LendColumn(*fields[i], rows, type.fields()[i].type));
    }
  }
  return column;
}

}  // namespace

LogicalType EngineType(const Type& type) {
  switch (type.kind()) {
    case TypeKind::kBool:
      return LogicalType::BOOLEAN;
    case TypeKind::kInt64:
    case TypeKind::kTime:
    case TypeKind::kDatetime:
    case TypeKind::kTimestamp:
      return LogicalType::BIGINT;
    case TypeKind::kDate:
      return LogicalType::INTEGER;
    case TypeKind::kFloat64:
      return LogicalType::DOUBLE;
    case TypeKind::kNumeric:
      return LogicalType::DECIMAL(38, 9);
    case TypeKind::kString:
    case TypeKind::kJson:
      return LogicalType::VARCHAR;
    case TypeKind::kBytes:
    case TypeKind::kBigNumeric:
    case TypeKind::kGeography:
      return LogicalType::BLOB;
    case TypeKind::kInterval:
      return LogicalType::INTERVAL;
    case TypeKind::kRange:
      return LogicalType::HUGEINT;
    case TypeKind::kArray:
      return LogicalType::LIST(EngineType(type.element()));
    case TypeKind::kStruct:
      break;
  }
  duckdb::child_list_t<LogicalType> fields;
  for (const StructField& field : type.fields()) {
    fields.emplace_back(Format("f{}", fields.size()), EngineType(field.type));
  }
  if (fields.empty()) fields.emplace_back("f0", LogicalType::BOOLEAN);
  return LogicalType::STRUCT(std::move(fields));
}

Column LendColumn(duckdb::Vector& vector, size_t rows, const Type& type) {
  vector.Flatten(rows);
  return LendFlat(vector, rows, type);
}

Column CopyColumn(duckdb::Vector& vector, size_t rows, const Type& type) {
  ColumnBuilder builder(type, rows);
  builder.AppendColumn(LendColumn(vector, rows, type));
  return builder.Finish();
}

void ReferenceColumn(const Column& column, size_t offset, size_t count, duckdb::Vector& vector) {
  vector.Reference(ColumnVector(vector.GetType(), column, offset, count));
}

void ReferenceConstant(Cell cell, duckdb::Vector& vector) {
  ReferenceColumn(cell.column(), cell.row(), 1, vector);
  vector.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

void WriteColumn(const Column& column, duckdb::Vector& vector, size_t offset) {
  const ColumnVector source(vector.GetType(), column, 0, column.size);
  duckdb::VectorOperations::Copy(source, vector, column.size, 0, offset);
}

duckdb::Value EngineValue(Cell cell) {
  return ColumnVector(EngineType(cell.type()), cell.column(), cell.row(), 1).GetValue(0);
}

}  // namespace tarn::engine
