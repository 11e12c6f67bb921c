// Points and great-circle arcs on the unit sphere. Distances are angles in radians.
#pragma once

#include <cmath>
#include <numbers>
#include <optional>
#include <span>

namespace tarn::geo {

inline constexpr double kPi = std::numbers::pi;
inline constexpr double kDegree = kPi / 180;
inline constexpr double kEarthRadius = 6'371'010;  // metres
// Places closer than this, about a micron on the Earth, are one place.
inline constexpr double kSnap = 2e-13;

struct Vec {
  double x = 0;
  double y = 0;
  double z = 0;

  double operator[](int axis) const { return axis == 0 ? x : (axis == 1 ? y : z); }
  Vec operator-() const { return {-x, -y, -z}; }
  Vec operator+(const Vec& v) const { return {x + v.x, y + v.y, z + v.z}; }
  Vec operator-(const Vec& v) const { return {x - v.x, y - v.y, z - v.z}; }
  Vec operator*(double k) const { return {x * k, y * k, z * k}; }
};

inline double Dot(const Vec& a, const Vec& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Vec Cross(const Vec& a, const Vec& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline double Norm(const Vec& v) { return std::sqrt(Dot(v, v)); }
// Zero stays zero.
inline Vec Unit(const Vec& v) {
  const double norm = Norm(v);
  return norm == 0 ? v : v * (1 / norm);
}
int LargestAxis(const Vec& v);
// Some unit vector at a right angle to `v`.
Vec Perpendicular(const Vec& v);

inline double Chord(const Vec& a, const Vec& b) { return Norm(a - b); }
inline bool Near(const Vec& a, const Vec& b) { return Chord(a, b) <= kSnap; }
inline double Angle(const Vec& a, const Vec& b) { return 2 * std::atan2(Norm(a - b), Norm(a + b)); }
// The pole on the left of the arc from a to b, accurate even for a short arc.
inline Vec Normal(const Vec& a, const Vec& b) { return Unit(Cross(a + b, b - a)); }
// `distance` from `from` along the unit tangent `heading`.
inline Vec Travel(const Vec& from, const Vec& heading, double distance) {
  return Unit(from * std::cos(distance) + heading * std::sin(distance));
}
Vec Interpolate(const Vec& a, const Vec& b, double fraction);

// How far the direction to `to` is anticlockwise of the direction to `from`, seen at `centre`.
// In [0, 2 pi).
double Turn(const Vec& centre, const Vec& from, const Vec& to);

// The shorter way from a to b. A point is an arc with equal ends.
struct Arc {
  Vec a;
  Vec b;

  Vec Closest(const Vec& to) const;
  bool Touches(const Vec& point) const { return Near(Closest(point), point); }
  // Where each passes from one side of the other to the other side.
  std::optional<Vec> Crossing(const Arc& other) const;
};

// A place as it was written, in degrees, and as a vector.
struct Point {
  static Point FromDegrees(double longitude, double latitude);
  static Point FromVec(const Vec& unit);

  double longitude = 0;
  double latitude = 0;
  Vec v;
};

// These take a closed ring. The area on its left, less the whole sphere if that is over half.
double SignedArea(std::span<const Point> ring);
// The integral of position over the area on its left.
Vec AreaMoment(std::span<const Point> ring);

double PathLength(std::span<const Point> path);

}  // namespace tarn::geo
