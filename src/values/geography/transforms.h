// Geographies made from one other. Distances are angles, and failures `invalidQuery` errors.
#pragma once

#include "values/geography/geography.h"

namespace tarn::geo {

Geography RingsAsLines(const Geography& value);
Result<Geography> Boundary(const Geography& value);
// Requires a value that is not empty.
Geography ConvexHull(const Geography& value);
Result<Geography> Simplify(Geography value, double tolerance);
// Rounds coordinates to `digits` decimal places.
Result<Geography> SnapToGrid(Geography value, int digits);

// The stretch of a line between two fractions of its length. It may be a single vertex.
Path Stretch(const Path& line, double from, double to);
// The fraction of its length at which a line passes nearest to `point`.
double LocateOnLine(const Path& line, const Vec& point);

struct BufferStyle {
  double radius;  // negative shrinks polygons
  int circle_segments;
  bool round_ends;
  bool left;  // which sides of a line
  bool right;
};

Result<Geography> Buffer(const Geography& value, const BufferStyle& style);

}  // namespace tarn::geo
