// The table of routes, to which each service's folder adds its own.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "api/call.h"

namespace tarn::api {

enum class Audience {
  kMembers,  // the caller must be identified
  kSigners,  // the same, or the request is signed as Cloud Storage's XML API allows
  kPublic,   // no caller is needed, or the request carries a secret of its own
};

using RenderError = Response (*)(const Error&);

struct Route {
  std::string_view method;
  // `{name}` takes a segment, `{name}:verb` one with that ending, and `{name*}` all the rest.
  std::string_view path;
  Result<Response> (*handle)(Call&);
  Audience audience = Audience::kMembers;
  RenderError render_error = nullptr;  // Router::Add sets it

  Response Run(Call& call) const;
};

Error NoSuchRoute(std::string_view method, std::string_view path);

// The first route added that matches a request takes it. A route that starts with a variable does
// not take a path whose first segment is that of an earlier route.
class Router {
 public:
  // The text of `prefix` and of the routes must outlive the router.
  void Add(std::string_view prefix, std::span<const Route> routes,
           RenderError render_error = &ErrorResponse);

  // Fills in `arguments`. `notFound` if no route matches.
  Result<const Route*> Find(std::string_view method, std::string_view path,
                            http::Fields& arguments) const;

  // Each route's `method`, `path` and whether it is `public`, in order.
  JsonArray Describe() const;

 private:
  struct Segment {
    std::string_view variable;  // empty for a fixed segment
    std::string_view text;      // all of a fixed segment, or what follows the variable
  };
  struct Entry {
    Route route;
    std::vector<Segment> segments;
    bool open_ended = false;

    bool Matches(std::span<const std::string> parts) const;
  };

  std::vector<Entry> entries_;
};

}  // namespace tarn::api
