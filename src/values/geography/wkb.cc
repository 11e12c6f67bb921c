// Well-known binary, which is also the stored form.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "values/geography/geography.h"
#include "values/geography/geography_text.h"
#include "values/text/encodings.h"

namespace tarn::geo {
namespace {

constexpr char kLittleEndian = 1;
constexpr std::string_view kPointHeader("\1\1\0\0\0", 5);
constexpr size_t kPointBytes = kPointHeader.size() + sizeof(Coordinates);

// Gathers parts. Each step gives false if the bytes are not WKB, or `failure` if that says more.
class WkbReader {
 public:
  // In the stored form a polygon with no rings is the globe. Elsewhere it is empty.
  WkbReader(std::string_view bytes, bool stored) : rest_(bytes), stored_(stored) {}

  Status Read() {
    if (ReadGeometry(0, std::nullopt) && rest_.empty()) return Ok();
    TARN_CHECK(failure_);
    return QueryError("Invalid WKB: the bytes are not a two-dimensional geometry");
  }

  Geography parts;
  bool has_collection = false;

 private:
  template <typename T>
  bool Take(T& value) {
    std::array<char, sizeof(T)> bytes;
    if (rest_.size() < bytes.size()) return false;
    std::copy_n(rest_.begin(), bytes.size(), bytes.begin());
    rest_.remove_prefix(bytes.size());
    if (order_ != kLittleEndian) std::ranges::reverse(bytes);
    value = std::bit_cast<T>(bytes);
    return true;
  }

  // Reads a count, and then that many items.
  template <typename ReadItem>
  bool Repeat(ReadItem read_item) {
    uint32_t count = 0;
    if (!Take(count)) return false;
    for (; count > 0; --count) {
      if (!read_item()) return false;
    }
    return true;
  }

  bool ReadPoint(Path& path, bool may_be_empty) {
    double longitude = 0;
    double latitude = 0;
    if (!Take(longitude) || !Take(latitude)) return false;
    if (may_be_empty && std::isnan(longitude) && std::isnan(latitude)) return true;
    failure_ = CheckCoordinates(longitude, latitude);
    path.push_back(Point::FromDegrees(longitude, latitude));
    return failure_.ok();
  }

  bool ReadPath(Path& path) {
    return Repeat([&] { return ReadPoint(path, false); });
  }

  bool ReadGeometry(int depth, std::optional<Form> expected) {
    constexpr uint32_t kHasReferenceSystem = 0x2000'0000;
    constexpr uint32_t kWgs84 = 4326;
    uint32_t code = 0;
    if (depth > kMaxNesting || !Take(order_) || (order_ & ~1) != 0 || !Take(code)) return false;
    if (uint32_t system = 0; (code & kHasReferenceSystem) != 0) {
      if (!Take(system) || system != kWgs84) return false;
      code &= ~kHasReferenceSystem;
    }
    if (code < 1 || code > static_cast<uint32_t>(Form::kCollection)) return false;
    const auto form = static_cast<Form>(code);
    if (expected && form != *expected) return false;
    switch (form) {
      case Form::kPoint:
        return ReadPoint(parts.points, true);
      case Form::kLineString:
        return ReadPath(parts.lines.emplace_back());
      case Form::kPolygon: {
        Polygon polygon;
        if (!Repeat([&] { return ReadPath(polygon.emplace_back()); })) return false;
        if (stored_ || !polygon.empty()) parts.polygons.push_back(std::move(polygon));
        return true;
      }
      case Form::kCollection:
        has_collection = true;
        return Repeat([&] { return ReadGeometry(depth + 1, std::nullopt); });
      default:
        return Repeat([&] { return ReadGeometry(depth + 1, static_cast<Form>(code - 3)); });
    }
  }

  std::string_view rest_;
  bool stored_;
  char order_ = kLittleEndian;
  Status failure_;
};

template <typename T>
void Put(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void PutCount(std::string& out, size_t count) { Put(out, static_cast<uint32_t>(count)); }

void PutHeader(std::string& out, Form form) {
  out += kLittleEndian;
  Put(out, static_cast<uint32_t>(form));
}

void PutPart(std::string& out, const Point& point) {
  Put(out, Coordinates{point.longitude, point.latitude});
}

// A path or a polygon.
template <typename Item>
void PutPart(std::string& out, const std::vector<Item>& items) {
  PutCount(out, items.size());
  for (const Item& item : items) PutPart(out, item);
}

template <typename Part>
void PutParts(std::string& out, const std::vector<Part>& parts, Form single, Form multiple) {
  if (parts.size() > 1) {
    PutHeader(out, multiple);
    PutCount(out, parts.size());
  }
  for (const Part& part : parts) {
    PutHeader(out, single);
    PutPart(out, part);
  }
}

}  // namespace

Geography Geography::FromStored(std::string_view wkb) {
  WkbReader reader(wkb, true);
  return reader.Read().ok() ? std::move(reader.parts) : Geography();
}

std::string Geography::Stored() const {
  std::string out;
  if (FormOf(*this) == Form::kCollection) {
    PutHeader(out, Form::kCollection);
    PutCount(out, 3 - points.empty() - lines.empty() - polygons.empty());
  }
  PutParts(out, points, Form::kPoint, Form::kMultiPoint);
  PutParts(out, lines, Form::kLineString, Form::kMultiLineString);
  PutParts(out, polygons, Form::kPolygon, Form::kMultiPolygon);
  return out;
}

std::optional<Coordinates> Coordinates::OfStored(std::string_view wkb) {
  if (wkb.size() != kPointBytes || !wkb.starts_with(kPointHeader)) return std::nullopt;
  Coordinates point;
  std::memcpy(&point, wkb.data() + kPointHeader.size(), sizeof point);
  return point;
}

void Coordinates::AppendTo(ColumnBuilder& out) const {
  char wkb[kPointBytes];
  std::memcpy(std::ranges::copy(kPointHeader, wkb).out, this, sizeof *this);
  out.AppendText({wkb, sizeof wkb});
}

Result<Geography> ReadWkb(std::string_view bytes, ReadOptions options) {
  WkbReader reader(bytes, false);
  TARN_CHECK(reader.Read());
  options.may_overlap = reader.has_collection;
  return Normalize(std::move(reader.parts), options);
}

Result<Geography> ReadHexWkb(std::string_view text, ReadOptions options) {
  TARN_TRY(const std::string_view bytes, DecodeHex(text));
  return ReadWkb(bytes, options);
}

}  // namespace tarn::geo

int64_t tarn::CountVertices(std::string_view geography) {
  if (geo::Coordinates::OfStored(geography)) return 1;
  int64_t count = 0;
  geo::Geography::FromStored(geography).ForEachPath(
      [&](std::span<const geo::Point> path, int /*dimension*/) { count += std::ssize(path); });
  return count;
}
