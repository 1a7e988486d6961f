#pragma once

#include <chrono>
#include <cstdint>

namespace ty {

class Stopwatch {
public:
    std::int64_t elapsedNs() const {
        return std::chrono::duration_cast<std::chrono::nanoseconds>(Clock::now() - start_).count();
    }
    double elapsedSeconds() const { return static_cast<double>(elapsedNs()) / 1e9; }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

} // namespace ty
