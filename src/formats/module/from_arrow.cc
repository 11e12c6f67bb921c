#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/float16.h>

#include "formats/convert.h"
#include "formats/module/arrow_columns.h"
#include "formats/module/arrow_status.h"
#include "values/number/decimal.h"
#include "values/time/civil.h"
#include "values/time/interval.h"

namespace tarn::formats {
namespace {

using enum TypeKind;
using ArrayPtr = std::shared_ptr<arrow::Array>;
using Id = arrow::Type;

constexpr int kDeepestNesting = 64;

Result<TypeKind> KindOf(const arrow::DataType& type, const DecimalTargets& decimals) {
  const Id::type id = type.id();
  if (id == Id::BOOL) return kBool;
  if (arrow::is_integer(id) || id == Id::NA || id == Id::DURATION) return kInt64;
  if (arrow::is_floating(id)) return kFloat64;
  if (arrow::is_decimal(id)) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    return decimals.Pick(decimal.precision(), decimal.scale());
  }
  if (arrow::is_string(id) || id == Id::STRING_VIEW) return kString;
  if (arrow::is_binary(id) || id == Id::BINARY_VIEW || id == Id::FIXED_SIZE_BINARY) return kBytes;
  if (id == Id::DATE32 || id == Id::DATE64) return kDate;
  if (id == Id::TIME32 || id == Id::TIME64) return kTime;
  if (id == Id::TIMESTAMP) return kTimestamp;
  if (id == Id::INTERVAL_MONTH_DAY_NANO) return kInterval;
  return Invalid("The type {} has no BigQuery equivalent", type.ToString());
}

Field Record(std::string name, std::vector<Field> fields, bool required) {
  Field record{.name = std::move(name), .type = Type::Struct({}), .required = required};
  record.fields = std::move(fields);
  RebuildType(record);
  return record;
}

Field Repeated(std::string name, Field element) {
  return {.name = std::move(name),
          .type = Type::Array(element.type),
          .fields = std::move(element.fields)};
}

Result<Field> DescribeField(const arrow::Field& field, const SchemaOptions& options, int depth,
                            bool in_list = false) {
  if (depth > kDeepestNesting) return Invalid("Field {} is nested too deeply", field.name());
  const arrow::DataType& type = *field.type();
  if (type.id() == Id::DICTIONARY || type.id() == Id::EXTENSION) {
    const auto& inner = type.id() == Id::DICTIONARY
                            ? static_cast<const arrow::DictionaryType&>(type).value_type()
                            : static_cast<const arrow::ExtensionType&>(type).storage_type();
    return DescribeField(*field.WithType(inner), options, depth + 1, in_list);
  }
  const bool is_list = arrow::is_list_like(type.id());
  std::vector<Field> parts;
  for (const auto& part : type.fields()) {
    TARN_TRY(parts.emplace_back(), DescribeField(*part, options, depth + 1, is_list));
  }
  const bool required = !field.nullable();
  if (type.id() == Id::STRUCT) return Record(field.name(), std::move(parts), required);
  if (!is_list) {
    TARN_TRY(const TypeKind kind, KindOf(type, options.decimals));
    return Field{.name = field.name(), .type = kind, .required = required};
  }
  Field& element = parts[0];
  const bool is_map = type.id() == Id::MAP;
  // Arrow names the element of a repeated field that is no LIST after the field.
  const bool bare = is_map ? options.maps_as_arrays
                           : options.lists_as_arrays || (element.name == field.name() && !in_list);
  if (bare && !in_list) return Repeated(field.name(), std::move(element));
  if (is_map || element.name == "array") {
    return Record(field.name(), {Repeated(is_map ? "key_value" : "array", element)}, required);
  }
  if (element.name != "item" && element.name != "array_element") element.name = "element";
  return Record(field.name(), {Repeated("list", Record("list", {element}, true))}, required);
}

// Holds what a column that points into an Arrow array needs.
struct Borrowed {
  arrow::BufferVector buffers;
  std::vector<uint64_t> validity;
  std::vector<Text> texts;
  std::vector<ArrayEntry> entries;
};

// The column with the array's NULLs and no data yet.
Column Borrow(const arrow::Array& array, const Type& type, std::shared_ptr<Borrowed>& held) {
  held = std::make_shared<Borrowed>();
  Column column{.type = type, .size = static_cast<size_t>(array.length()), .owner = held};
  if (array.null_count() > 0) {
    held->validity.resize(column.size / 64 + 1);
    arrow::internal::CopyBitmap(array.null_bitmap_data(), array.offset(), array.length(),
                                reinterpret_cast<uint8_t*>(held->validity.data()), 0);
    column.validity = held->validity.data();
  }
  column.owned_bytes = column.size * PhysicalWidth(type.kind()) + held->validity.size() * 8;
  return column;
}

// Shares values that lie as Tarn's do.
Column ShareFixed(const arrow::Array& array, const Type& type) {
  std::shared_ptr<Borrowed> held;
  Column column = Borrow(array, type, held);
  held->buffers = {array.data()->buffers[1]};
  if (column.size > 0) {
    column.data = held->buffers[0]->data() + array.offset() * PhysicalWidth(type.kind());
  }
  return column;
}

template <typename ArrowArray>
Column ShareText(const arrow::Array& array, const Type& type) {
  std::shared_ptr<Borrowed> held;
  Column column = Borrow(array, type, held);
  const auto& values = static_cast<const ArrowArray&>(array);
  held->texts.reserve(column.size);
  bool any_long = false;
  for (size_t row = 0; row < column.size; ++row) {
    const std::string_view text = column.IsNull(row) ? "" : values.GetView(row);
    any_long |= text.size() > Text::kInlineBytes;
    held->texts.emplace_back(text);
  }
  column.data = held->texts.data();
  if (any_long) {
    const bool offsets = arrow::is_base_binary_like(array.type_id());
    held->buffers.assign(array.data()->buffers.begin() + (offsets ? 2 : 1),
                         array.data()->buffers.end());
    for (const auto& buffer : held->buffers) column.owned_bytes += buffer->capacity();
  }
  return column;
}

// `append(out, row)` converts each value that is not NULL.
template <typename Append>
Result<Column> ConvertRows(const arrow::Array& array, const Type& type, Append append) {
  ColumnBuilder out(type, array.length());
  const bool any_null = array.null_count() > 0;
  for (int64_t row = 0; row < array.length(); ++row) {
    if (any_null && array.IsNull(row)) {
      out.AppendNull();
    } else if constexpr (std::is_void_v<decltype(append(out, row))>) {
      append(out, row);
    } else {
      TARN_CHECK(append(out, row));
    }
  }
  return out.Finish();
}

// What turns a value of `type` into Tarn's unit: a factor if positive, else minus a divisor.
int64_t UnitScale(const arrow::DataType& type) {
  constexpr std::array<int64_t, 4> kByUnit = {kSecond, kMillisecond, 1, -1000};
  if (type.id() == Id::DATE64) return -kDay / kMillisecond;
  if (type.id() == Id::TIMESTAMP)
    return kByUnit[static_cast<const arrow::TimestampType&>(type).unit()];
  if (arrow::is_time(type.id())) return kByUnit[static_cast<const arrow::TimeType&>(type).unit()];
  return 1;
}

template <typename T>
Result<Column> ConvertIntegers(const arrow::Array& array, const Type& type) {
  const T* values = array.data()->GetValues<T>(1);
  const int64_t scale = UnitScale(*array.type());
  if (sizeof(T) < sizeof(int64_t) && type.Is(kInt64)) {
    return ConvertRows(array, type, [&](ColumnBuilder& out, int64_t row) {
      out.Append(static_cast<int64_t>(values[row]));
    });
  }
  return ConvertRows(array, type, [&](ColumnBuilder& out, int64_t row) {
    return AppendInUnits(out, values[row], scale);
  });
}

template <typename T, typename Widen>
Result<Column> ConvertFloats(const arrow::Array& array, Widen widen) {
  const T* values = array.data()->GetValues<T>(1);
  return ConvertRows(array, kFloat64,
                     [&](ColumnBuilder& out, int64_t row) { out.Append(widen(values[row])); });
}

Result<Column> ConvertDecimals(const arrow::Array& array, const Type& type) {
  const auto& values = static_cast<const arrow::FixedSizeBinaryArray&>(array);
  const int scale = static_cast<const arrow::DecimalType&>(*array.type()).scale();
  return ConvertRows(array, type, [&](ColumnBuilder& out, int64_t row) {
    return AppendScaled(out, values.GetView(row), scale);
  });
}

Result<Column> ConvertIntervals(const arrow::Array& array) {
  const auto& values = static_cast<const arrow::MonthDayNanoIntervalArray&>(array);
  return ConvertRows(array, kInterval, [&](ColumnBuilder& out, int64_t row) -> Status {
    const auto [months, days, nanos] = values.Value(row);
    TARN_TRY(const Interval value, CheckedInterval(months, days, nanos / 1000));
    out.Append(value);
    return Ok();
  });
}

// Arrow's full check, but for decimals, of which BigQuery writes more digits than it declares.
Status ValidateLeaves(const std::shared_ptr<arrow::ArrayData>& data) {
  for (const auto& child : data->child_data) TARN_CHECK(ValidateLeaves(child));
  if (!data->child_data.empty() || arrow::is_decimal(data->type->id())) return Ok();
  return Unwrap(arrow::MakeArray(data)->ValidateFull());
}

// Turns arrays into columns of a type that has the same parts in the same order.
class Importer {
 public:
  // A `stored` array holds only values that Tarn wrote.
  explicit Importer(bool stored) : stored_(stored) {}

  Result<DecodedColumn> Decode(const ArrayPtr& array, const Type& type) const {
    if (array->type_id() != Id::DICTIONARY) {
      TARN_TRY(Column values, Import(*array, type));
      return DecodedColumn{std::move(values)};
    }
    const auto& coded = static_cast<const arrow::DictionaryArray&>(*array);
    TARN_TRY(Column values, Import(*coded.dictionary(), type));
    std::vector<uint32_t> codes(coded.length());
    if (coded.indices()->type_id() == Id::INT32) {
      std::copy_n(coded.indices()->data()->GetValues<uint32_t>(1), codes.size(), codes.data());
    } else {
      for (size_t row = 0; row < codes.size(); ++row) codes[row] = coded.GetValueIndex(row);
    }
    if (coded.null_count() > 0) {
      for (size_t row = 0; row < codes.size(); ++row) {
        if (coded.indices()->IsNull(row)) codes[row] = values.size;
      }
      ColumnBuilder with_null(type, values.size + 1);
      with_null.AppendColumn(values);
      with_null.AppendNull();
      values = with_null.Finish();
    }
    if (values.size * 2 > codes.size()) return DecodedColumn{values.Take(codes)};
    return DecodedColumn{std::move(values), std::move(codes)};
  }

 private:
  Result<Column> Import(const arrow::Array& array, const Type& type) const {
    switch (array.type_id()) {
      case Id::DICTIONARY: {
        TARN_TRY(const DecodedColumn decoded, Decode(arrow::MakeArray(array.data()), type));
        return decoded.Flat();
      }
      case Id::EXTENSION:
        return Import(*static_cast<const arrow::ExtensionArray&>(array).storage(), type);
      case Id::STRUCT:
        return ImportStruct(static_cast<const arrow::StructArray&>(array), type);
      case Id::LIST:
      case Id::MAP:
        return ImportList<arrow::ListArray>(array, type);
      case Id::LARGE_LIST:
        return ImportList<arrow::LargeListArray>(array, type);
      case Id::FIXED_SIZE_LIST:
        return ImportList<arrow::FixedSizeListArray>(array, type);
      case Id::STRING:
      case Id::BINARY:
        return ShareText<arrow::BinaryArray>(array, type);
      case Id::LARGE_STRING:
      case Id::LARGE_BINARY:
        return ShareText<arrow::LargeBinaryArray>(array, type);
      case Id::STRING_VIEW:
      case Id::BINARY_VIEW:
        return ShareText<arrow::BinaryViewArray>(array, type);
      default:
        return ImportFixed(array, type);
    }
  }

  Result<Column> ImportFixed(const arrow::Array& array, const Type& type) const {
    const Id::type id = array.type_id();
    if (id == Id::INT64 || id == Id::DOUBLE ||
        (stored_ && id != Id::BOOL && !IsText(type.kind()))) {
      return ShareFixed(array, type);
    }
    if (arrow::is_decimal(id)) return ConvertDecimals(array, type);
    switch (id) {
      case Id::NA:
        return AbsentColumn(type, array.length());
      case Id::BOOL:
        return ConvertRows(array, type, [&](ColumnBuilder& out, int64_t row) {
          out.Append(static_cast<const arrow::BooleanArray&>(array).Value(row));
        });
      case Id::FIXED_SIZE_BINARY:
        return ShareText<arrow::FixedSizeBinaryArray>(array, type);
      case Id::INTERVAL_MONTH_DAY_NANO:
        return ConvertIntervals(array);
      case Id::HALF_FLOAT:
        return ConvertFloats<uint16_t>(
            array, [](uint16_t bits) { return arrow::util::Float16::FromBits(bits).ToDouble(); });
      case Id::FLOAT:
        return ConvertFloats<float>(array, [](float value) { return double{value}; });
      case Id::INT8:
        return ConvertIntegers<int8_t>(array, type);
      case Id::UINT8:
        return ConvertIntegers<uint8_t>(array, type);
      case Id::INT16:
        return ConvertIntegers<int16_t>(array, type);
      case Id::UINT16:
        return ConvertIntegers<uint16_t>(array, type);
      case Id::INT32:
      case Id::DATE32:
      case Id::TIME32:
        return ConvertIntegers<int32_t>(array, type);
      case Id::UINT32:
        return ConvertIntegers<uint32_t>(array, type);
      case Id::UINT64:
        return ConvertIntegers<uint64_t>(array, type);
      default:
        return ConvertIntegers<int64_t>(array, type);
    }
  }

  Result<Column> ImportStruct(const arrow::StructArray& array, const Type& type) const {
    if (type.Is(kRange)) {
      const Type bounds = Type::Struct({{"start", type.element()}, {"end", type.element()}});
      TARN_TRY(const Column record, ImportStruct(array, bounds));
      return Convert(record, type);
    }
    std::shared_ptr<Borrowed> held;
    Column column = Borrow(array, type, held);
    for (const StructField& field : type.fields()) {
      // Flattening gives the fields of a NULL struct NULL values, which are safe to convert.
      TARN_TRY(const ArrayPtr part, Unwrap(array.GetFlattenedField(column.children.size())));
      TARN_TRY(Column child, Import(*part, field.type));
      column.children.push_back(std::move(child));
    }
    return column;
  }

  template <typename ArrowList>
  Result<Column> ImportList(const arrow::Array& array, const Type& type) const {
    const auto& list = static_cast<const ArrowList&>(array);
    // An array of arrays comes with Parquet's records around the inner one.
    const Type plain = type.Is(kArray) ? type : Type::Array(ElementOfWrapped(list, type));
    std::shared_ptr<Borrowed> held;
    Column column = Borrow(array, plain, held);
    const int64_t first = column.size == 0 ? 0 : list.value_offset(0);
    int64_t end = first;
    for (int64_t row = 0; row < list.length(); ++row) {
      if (list.value_offset(row) != end || list.value_length(row) < 0)
        return Invalid("The offsets of a list are out of order");
      held->entries.emplace_back(list.value_offset(row) - first, list.value_length(row));
      end = list.value_offset(row) + list.value_length(row);
    }
    column.data = held->entries.data();
    TARN_TRY(column.children.emplace_back(),
             Import(*list.values()->Slice(first, end - first), plain.element()));
    return Convert(column, type);
  }

  static Type ElementOfWrapped(const arrow::Array& list, const Type& record) {
    const StructField& repeated = record.fields()[0];
    const bool three_levels = list.type_id() != Id::MAP && repeated.name == "list";
    return three_levels ? repeated.type.element().fields()[0].type : repeated.type.element();
  }

  bool stored_;
};

}  // namespace

Result<Field> FromArrowField(const arrow::Field& field, const SchemaOptions& options) {
  return DescribeField(field, options, 0);
}

Result<DecodedColumn> FromArrow(const ArrayPtr& array) {
  TARN_TRY(const Field field, FromArrowField({"", array->type()}, SchemaOptions::Exact()));
  TARN_CHECK(Unwrap(array->Validate()));
  TARN_CHECK(ValidateLeaves(array->data()));
  return Importer(false).Decode(array, field.type);
}

Result<Batch> FromArrow(const arrow::RecordBatch& batch) {
  Batch columns{.rows = static_cast<size_t>(batch.num_rows())};
  for (int i = 0; i < batch.num_columns(); ++i) {
    const Result<DecodedColumn> column = FromArrow(batch.column(i));
    if (!column.ok()) return Invalid("Column {}: {}", batch.column_name(i), column.error().message);
    columns.columns.push_back(column->Flat());
  }
  return columns;
}

Result<DecodedColumn> FromStoredArrow(const ArrayPtr& array, const Type& type) {
  return Importer(true).Decode(array, type);
}

}  // namespace tarn::formats
