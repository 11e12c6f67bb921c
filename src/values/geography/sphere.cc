#include "values/geography/sphere.h"

#include <algorithm>

namespace tarn::geo {
namespace {

double TriangleArea(const Vec& a, const Vec& b, const Vec& c) {
  return 2 * std::atan2(Dot(a, Cross(b - a, c - a)), 1 + Dot(a, b) + Dot(b, c) + Dot(c, a));
}

// The corner shared by a fan of triangles over a ring, which must not be opposite a vertex.
Vec FanOrigin(std::span<const Point> ring) {
  const Vec& first = ring.front().v;
  const bool opposed = std::ranges::any_of(ring, [&](auto& p) { return Dot(p.v, first) < -0.999; });
  return opposed ? Unit(first + Vec{0.31, 0.47, 0.23}) : first;
}

}  // namespace

int LargestAxis(const Vec& v) {
  const Vec size = {std::abs(v.x), std::abs(v.y), std::abs(v.z)};
  return size.x > size.y ? (size.x > size.z ? 0 : 2) : (size.y > size.z ? 1 : 2);
}

Vec Perpendicular(const Vec& v) {
  constexpr Vec kAxisBefore[] = {{0, 0, 1}, {1, 0, 0}, {0, 1, 0}};
  return Unit(Cross(v, kAxisBefore[LargestAxis(v)]));
}

Vec Interpolate(const Vec& a, const Vec& b, double fraction) {
  return Travel(a, Cross(Normal(a, b), a), Angle(a, b) * fraction);
}

double Turn(const Vec& centre, const Vec& from, const Vec& to) {
  const Vec first = Normal(centre, from);
  const Vec second = Normal(centre, to);
  const double angle = std::atan2(Dot(Cross(first, second), centre), Dot(first, second));
  if (angle >= 0) return std::abs(angle);
  return angle + 2 * kPi < 2 * kPi ? angle + 2 * kPi : 0;
}

Vec Arc::Closest(const Vec& to) const {
  const Vec pole = Normal(a, b);
  if (Dot(Cross(pole, a), to - a) > 0 && Dot(Cross(b, pole), to - b) > 0) {
    const Vec projected = to - pole * Dot(pole, to - a);
    if (Norm(projected) > kSnap) return Unit(projected);
  }
  return Chord(a, to) <= Chord(b, to) ? a : b;
}

std::optional<Vec> Arc::Crossing(const Arc& other) const {
  const Vec pole = Normal(a, b);
  const double first = Dot(pole, other.a - a);
  const double second = Dot(pole, other.b - a);
  if (first * second >= 0) return std::nullopt;
  const Vec at = Unit(other.a * std::abs(second) + other.b * std::abs(first));
  if (Dot(Cross(pole, a), at - a) <= 0 || Dot(Cross(b, pole), at - b) <= 0) return std::nullopt;
  return at;
}

Point Point::FromDegrees(double longitude, double latitude) {
  const double lambda = longitude * kDegree;
  const double phi = latitude * kDegree;
  const double radius = std::cos(phi);
  return {
      longitude, latitude, {radius * std::cos(lambda), radius * std::sin(lambda), std::sin(phi)}};
}

Point Point::FromVec(const Vec& unit) {
  // What is left of a zero after rounding would print with an exponent.
  const auto degrees = [](double angle) {
    return std::abs(angle) < 1e-15 ? 0 : angle * (180 / kPi);
  };
  return {degrees(std::atan2(unit.y, unit.x)),
          degrees(std::atan2(unit.z, std::sqrt(unit.x * unit.x + unit.y * unit.y))), unit};
}

double SignedArea(std::span<const Point> ring) {
  const Vec origin = FanOrigin(ring);
  double area = 0;
  for (size_t i = 1; i < ring.size(); ++i) area += TriangleArea(origin, ring[i - 1].v, ring[i].v);
  return std::remainder(area, 4 * kPi);
}

Vec AreaMoment(std::span<const Point> ring) {
  // The exact sum over edges cancels badly in a small ring, whose triangles are as good as flat.
  constexpr double kSmallRing = 1e-4;
  const Vec& origin = ring.front().v;
  const bool small =
      std::ranges::all_of(ring, [&](auto& p) { return Chord(p.v, origin) < kSmallRing; });
  Vec moment;
  for (size_t i = 1; i < ring.size(); ++i) {
    const Vec& a = ring[i - 1].v;
    const Vec& b = ring[i].v;
    moment = moment + (small ? Unit(origin + a + b) * TriangleArea(origin, a, b)
                             : Normal(a, b) * (Angle(a, b) / 2));
  }
  return moment;
}

double PathLength(std::span<const Point> path) {
  double length = 0;
  for (size_t i = 1; i < path.size(); ++i) length += Angle(path[i - 1].v, path[i].v);
  return length;
}

}  // namespace tarn::geo
