#pragma once

#include "engine/core/element_type.h"
#include "engine/core/error.h"

#include <utility>

namespace ty {

/// The port that one value of a predicate of bool, i32 or i64 chooses. Throws Error if there is no such port.
inline std::size_t chosenPort(ElementType element, const std::byte* predicate, std::int64_t at,
                              std::size_t ports) {
    if (element == ElementType::Bool)
        return predicate[at] == std::byte{0} ? 0 : 1;
    const std::int64_t index = element == ElementType::I64
                                   ? reinterpret_cast<const std::int64_t*>(predicate)[at]
                                   : reinterpret_cast<const std::int32_t*>(predicate)[at];
    if (index < 0 || std::cmp_greater_equal(index, ports))
        fail("its index is {}, but its ports are 0 to {}", index, ports - 1);
    return static_cast<std::size_t>(index);
}

} // namespace ty
