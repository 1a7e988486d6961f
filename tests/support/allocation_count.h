#pragma once

#include <cstdint>

namespace ty::test {

/// How often this thread has called the ordinary operator new.
std::int64_t allocationCount();

} // namespace ty::test
