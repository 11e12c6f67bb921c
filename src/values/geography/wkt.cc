// Well-known text.
#include <cctype>
#include <charconv>

#include "values/geography/geography.h"
#include "values/geography/geography_text.h"
#include "values/scanner.h"

namespace tarn::geo {
namespace {

constexpr std::string_view kGlobe = "FULLGLOBE";

class WktReader {
 public:
  explicit WktReader(std::string_view text) : in_(text), size_(text.size()) {}

  Status Read() {
    TARN_CHECK(ReadGeometry(0));
    in_.TakeSpaces();
    return in_.done() ? Ok() : Expected("the end of the text");
  }

  Geography parts;
  bool has_collection = false;

 private:
  Status Expected(std::string_view what) const {
    return QueryError("Invalid WKT: expected {} at position {}", what, size_ - in_.rest().size());
  }

  bool Take(std::string_view token) {
    in_.TakeSpaces();
    return in_.TakeWord(token);
  }

  // EMPTY, or items between commas in parentheses.
  template <typename ReadItem>
  Status ReadList(ReadItem read_item) {
    if (Take("EMPTY")) return Ok();
    if (!Take("(")) return Expected("'('");
    do {
      TARN_CHECK(read_item());
    } while (Take(","));
    return Take(")") ? Ok() : Expected("')'");
  }

  Result<double> ReadNumber() {
    Take("+");
    const std::string_view rest = in_.rest();
    double value = 0;
    const auto read = std::from_chars(rest.begin(), rest.end(), value);
    if (read.ec != std::errc()) return Expected("a number");
    in_.Skip(read.ptr - rest.begin());
    return value;
  }

  Status ReadVertex(Path& path) {
    TARN_TRY(const double longitude, ReadNumber());
    if (!in_.TakeSpaces()) return Expected("a space and a latitude");
    TARN_TRY(const double latitude, ReadNumber());
    TARN_TRY(path.emplace_back(), CheckedPoint(longitude, latitude));
    return Ok();
  }

  Status ReadPath(Path& path) {
    return ReadList([&] { return ReadVertex(path); });
  }

  Status ReadPart(int dimension) {
    if (dimension == 1) return ReadPath(parts.lines.emplace_back());
    if (dimension == 0) {
      const size_t before = parts.points.size();
      TARN_CHECK(ReadPath(parts.points));
      return parts.points.size() <= before + 1 ? Ok() : Expected("one vertex in a POINT");
    }
    Polygon polygon;
    TARN_CHECK(ReadList([&] { return ReadPath(polygon.emplace_back()); }));
    if (!polygon.empty()) parts.polygons.push_back(std::move(polygon));
    return Ok();
  }

  // The members of a MULTIPOINT need no parentheses.
  Status ReadMember(int dimension) {
    in_.TakeSpaces();
    const bool bare = dimension == 0 && in_.peek() != '(' && std::toupper(in_.peek()) != 'E';
    return bare ? ReadVertex(parts.points) : ReadPart(dimension);
  }

  Status ReadGeometry(int depth) {
    if (depth > kMaxNesting) return QueryError("Invalid WKT: collections are nested too deeply");
    if (Take(kGlobe)) {
      parts.polygons.emplace_back();
      return Ok();
    }
    const std::optional<Form> form =
        FormFromName(in_.TakeWhile([](unsigned char c) { return std::isalpha(c) != 0; }));
    if (!form) return Expected("the name of a geometry type");
    if (*form == Form::kCollection) {
      has_collection = true;
      return ReadList([&] { return ReadGeometry(depth + 1); });
    }
    if (*form <= Form::kPolygon) return ReadPart(DimensionOf(*form));
    return ReadList([&] { return ReadMember(DimensionOf(*form)); });
  }

  Scanner in_;
  size_t size_;
};

void AppendItem(std::string& out, const Point& point) {
  AppendCoordinate(out, point.longitude);
  out += ' ';
  AppendCoordinate(out, point.latitude);
}

template <typename Item>
void AppendItem(std::string& out, const std::vector<Item>& items) {
  out += '(';
  for (const Item& item : items) {
    if (&item != items.data()) out += ", ";
    AppendItem(out, item);
  }
  out += ')';
}

template <typename Part>
void AppendParts(std::string& out, const std::vector<Part>& parts, Form form) {
  out += ToUpper(FormName(form));
  if (parts.size() > 1 || form == Form::kPoint) {
    AppendItem(out, parts);
  } else {
    AppendItem(out, parts.front());
  }
}

}  // namespace

Result<Geography> ReadWkt(std::string_view text, ReadOptions options) {
  WktReader reader(text);
  TARN_CHECK(reader.Read());
  options.may_overlap = reader.has_collection;
  return Normalize(std::move(reader.parts), options);
}

}  // namespace tarn::geo

void tarn::AppendWkt(std::string& out, std::string_view geography) {
  const auto value = geo::Geography::FromStored(geography);
  if (value.empty() || value.globe()) {
    out += value.empty() ? "GEOMETRYCOLLECTION EMPTY" : geo::kGlobe;
    return;
  }
  const bool collection = FormOf(value) == geo::Form::kCollection;
  std::string_view separator = collection ? "GEOMETRYCOLLECTION(" : "";
  const auto append = [&](const auto& parts, int dimension) {
    if (parts.empty()) return;
    out += std::exchange(separator, ", ");
    geo::AppendParts(out, parts, FormOf(value, dimension));
  };
  append(value.points, 0);
  append(value.lines, 1);
  append(value.polygons, 2);
  if (collection) out += ')';
}
