#pragma once

#include <tuple>
#include <type_traits>

/// A message crosses between the window and its worker as what its fieldsOf() lists, for writing and reading
/// alike. A field may be a number, an enum, a string, a Tensor, a vector, a map, an optional or another
/// message.
namespace ty {

/// T is Message, const or not.
template <class T, class Message>
concept Is = std::is_same_v<std::remove_const_t<T>, Message>;

} // namespace ty
