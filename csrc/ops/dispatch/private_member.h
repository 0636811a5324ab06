// Reads a private member of one of torch's classes, where it offers no other way. A renamed member stops the build.
#pragma once

namespace act {

// An explicit instantiation may name a private member. This one hands the pointer out as member(Tag()), a function
// that Tag declares as its friend.
template <class Tag, auto kMember>
struct Expose {
  friend auto member(Tag /*tag*/) { return kMember; }
};

}  // namespace act
