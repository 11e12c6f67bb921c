#include "formats/text/text_writer.h"

#include <cmath>

#include "formats/compression.h"
#include "values/cast.h"
#include "values/json/json.h"
#include "values/time/time_text.h"

namespace tarn::formats {
namespace {

using enum TypeKind;

// Appends a scalar that is not NULL, as files spell it.
void AppendPlain(std::string& out, Cell cell) {
  if (cell.kind() == kBytes) {
    out += ToBase64(cell.text());
  } else if (cell.kind() == kTimestamp) {
    AppendDatetime(out, Datetime{cell.integer()});
    out += " UTC";
  } else if (cell.kind() == kDatetime) {
    AppendDatetime(out, cell.As<Datetime>(), 'T');
  } else if (cell.kind() == kFloat64 && !std::isfinite(cell.As<double>())) {
    const double value = cell.As<double>();
    out += std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
  } else {
    AppendAsString(out, cell);
  }
}

class TextWriter : public BatchWriter {
 public:
  TextWriter(Codec codec, ByteSink sink) : sink_(std::move(sink)) {
    if (codec != Codec::kNone) gzip_.emplace(ZlibStream::Direction::kCompress, codec);
  }

  Status Append(const Batch& batch) override {
    for (size_t row = 0; row < batch.rows; ++row) {
      AppendRow(batch, row);
      text_ += '\n';
      if (text_.size() >= kBufferBytes) TARN_CHECK(Drain(false));
    }
    return Ok();
  }

  Status Finish() override { return Drain(true); }

 protected:
  virtual void AppendRow(const Batch& batch, size_t row) = 0;

  std::string text_;
  std::string value_;

 private:
  static constexpr size_t kBufferBytes = 1 << 20;

  Status Drain(bool last) {
    std::string_view plain = text_;
    std::string compressed;
    if (gzip_) TARN_CHECK(gzip_->Run(plain, last, compressed));
    TARN_CHECK(sink_(gzip_ ? compressed : text_));
    text_.clear();
    return Ok();
  }

  ByteSink sink_;
  std::optional<ZlibStream> gzip_;
};

class CsvWriter final : public TextWriter {
 public:
  CsvWriter(const Schema& schema, std::string delimiter, bool header, Codec codec, ByteSink sink)
      : TextWriter(codec, std::move(sink)), delimiter_(std::move(delimiter)) {
    for (size_t i = 0; header && i < schema.size(); ++i) {
      AppendField(schema[i].name);
      text_ += i + 1 < schema.size() ? delimiter_ : "\n";
    }
  }

 private:
  void AppendRow(const Batch& batch, size_t row) override {
    for (size_t i = 0; i < batch.columns.size(); ++i) {
      if (i > 0) text_ += delimiter_;
      if (batch.columns[i].IsNull(row)) continue;
      value_.clear();
      AppendPlain(value_, {batch.columns[i], row});
      AppendField(value_);
    }
  }

  // Empty text is quoted, to tell it from NULL.
  void AppendField(std::string_view field) {
    bool plain = !field.empty();
    for (const char c : field) plain &= c != '"' && c != '\n' && c != '\r' && c != delimiter_[0];
    if (plain) {
      text_ += field;
      return;
    }
    text_ += '"';
    for (const char c : field) text_.append(c == '"' ? 2 : 1, c);
    text_ += '"';
  }

  std::string delimiter_;
};

class JsonWriter final : public TextWriter {
 public:
  JsonWriter(Schema schema, Codec codec, ByteSink sink)
      : TextWriter(codec, std::move(sink)), schema_(std::move(schema)) {}

 private:
  void AppendRow(const Batch& batch, size_t row) override {
    text_ += '{';
    for (size_t i = 0; i < schema_.size(); ++i)
      AppendMember(schema_[i].name, {batch.columns[i], row}, schema_[i].type);
    text_ += '}';
  }

  // NULL members are left out.
  void AppendMember(std::string_view name, Cell cell, const Type& type) {
    if (cell.is_null() && !type.Is(kArray)) return;
    if (text_.back() != '{') text_ += ',';
    AppendJsonString(text_, name);
    text_ += ':';
    AppendValue(cell, type);
  }

  void AppendValue(Cell cell, const Type& type) {
    if (type.Is(kArray)) {
      text_ += '[';
      for (size_t i = 0; !cell.is_null() && i < cell.length(); ++i) {
        if (i > 0) text_ += ',';
        AppendValue(cell[i], type.element());
      }
      text_ += ']';
    } else if (cell.is_null() || type.Is(kRange) || type.Is(kJson) || type.Is(kBool)) {
      AppendAsJson(text_, cell);
    } else if (type.Is(kStruct)) {
      text_ += '{';
      for (size_t i = 0; i < cell.length(); ++i)
        AppendMember(type.fields()[i].name, cell[i], type.fields()[i].type);
      text_ += '}';
    } else if (type.Is(kFloat64) && std::isfinite(cell.As<double>())) {
      AppendPlain(text_, cell);
    } else {
      value_.clear();
      AppendPlain(value_, cell);
      AppendJsonString(text_, value_);
    }
  }

  Schema schema_;
};

}  // namespace

std::unique_ptr<BatchWriter> WriteCsv(const Schema& schema, std::string delimiter, bool header,
                                      Codec codec, ByteSink sink) {
  return std::make_unique<CsvWriter>(schema, std::move(delimiter), header, codec, std::move(sink));
}

std::unique_ptr<BatchWriter> WriteJsonLines(Schema schema, Codec codec, ByteSink sink) {
  return std::make_unique<JsonWriter>(std::move(schema), codec, std::move(sink));
}

}  // namespace tarn::formats
