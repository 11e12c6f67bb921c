// A GEOGRAPHY value taken apart, and the ways to read one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "values/column_builder.h"
#include "values/geography/sphere.h"

namespace tarn::geo {

using Path = std::vector<Point>;
// Closed rings, the shell first, each with the inside on its left. No rings is the whole globe.
using Polygon = std::vector<Path>;

// In a value, as against what a reader first gathers, no part overlaps another.
struct Geography {
  static Geography Of(const Point& point) { return {.points = {point}}; }
  static Geography Line(Path path) { return {.lines = {std::move(path)}}; }
  static Geography Area(Polygon polygon) { return {.polygons = {std::move(polygon)}}; }
  static Geography Globe() { return Area({}); }

  // From and to the WKB that a column holds.
  static Geography FromStored(std::string_view wkb);
  static Geography FromCell(Cell cell) { return FromStored(cell.text()); }
  std::string Stored() const;
  void AppendTo(ColumnBuilder& out) const { out.AppendText(Stored()); }

  size_t CountOf(int dimension) const {
    return dimension == 0 ? points.size() : (dimension == 1 ? lines.size() : polygons.size());
  }
  size_t parts() const { return points.size() + lines.size() + polygons.size(); }
  bool empty() const { return parts() == 0; }
  bool globe() const { return !polygons.empty() && polygons.front().empty(); }
  // The highest, or -1 if empty.
  int dimension() const { return !polygons.empty() ? 2 : !lines.empty() ? 1 : empty() ? -1 : 0; }

  // Calls `visit(path, dimension)` for each point, line and ring.
  template <typename Visit>
  void ForEachPath(Visit visit) const {
    for (const Point& point : points) visit(std::span(&point, 1), 0);
    for (const Path& line : lines) visit(std::span(line), 1);
    for (const Polygon& polygon : polygons) {
      for (const Path& ring : polygon) visit(std::span(ring), 2);
    }
  }
  // Calls `change(path)` for each line and ring.
  template <typename Change>
  void ChangePaths(Change change) {
    for (Path& line : lines) change(line);
    for (Polygon& polygon : polygons) {
      for (Path& ring : polygon) change(ring);
    }
  }

  std::vector<Point> points;
  std::vector<Path> lines;
  std::vector<Polygon> polygons;
};

// The standard's types, by their numbers in WKB.
enum class Form : uint8_t {
  kPoint = 1,
  kLineString,
  kPolygon,
  kMultiPoint,
  kMultiLineString,
  kMultiPolygon,
  kCollection,
};

// Of the parts of one dimension, and of a whole value.
Form FormOf(const Geography& geography, int dimension);
Form FormOf(const Geography& geography);
// "MultiPoint". The other way takes any letter case.
std::string_view FormName(Form form);
std::optional<Form> FormFromName(std::string_view name);
constexpr int DimensionOf(Form form) { return (static_cast<int>(form) - 1) % 3; }

// Collections may nest this deep in what is read.
inline constexpr int kMaxNesting = 64;

// Fails for a latitude past a pole. A longitude is left as it is.
Status CheckCoordinates(double longitude, double latitude);
Result<Point> CheckedPoint(double longitude, double latitude);
// Turns a closed ring around.
void ReverseRing(Path& ring);

// The stored form of a single point, both ways, at no cost in trigonometry or memory.
struct Coordinates {
  double longitude;
  double latitude;

  static std::optional<Coordinates> OfStored(std::string_view wkb);
  void AppendTo(ColumnBuilder& out) const;
};

struct ReadOptions {
  bool oriented = false;     // the inside of a ring is on its left, not its smaller side
  bool planar = false;       // edges are straight in longitude and latitude
  bool make_valid = false;   // polygons are repaired, not refused
  bool may_overlap = false;  // polygons that overlap each other are joined, not refused
};

// These give values, or `invalidQuery` errors.
Result<Geography> ReadWkt(std::string_view text, ReadOptions options);
Result<Geography> ReadWkb(std::string_view bytes, ReadOptions options);
Result<Geography> ReadHexWkb(std::string_view text, ReadOptions options);
Result<Geography> ReadGeoJson(std::string_view text, bool make_valid);
// Makes a value of parts that may be degenerate, turned either way, or overlapping.
Result<Geography> Normalize(Geography parts, ReadOptions options);

// Adds vertices so that straight edges in longitude and latitude stay within ten metres of the
// arcs between their ends: along the straight edges, or along the arcs.
Path FollowStraightEdges(const Path& path);
Path FollowArcs(const Path& path);

// With 15 significant digits.
void AppendCoordinate(std::string& out, double degrees);

}  // namespace tarn::geo
