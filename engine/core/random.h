#pragma once

#include <cstdint>
#include <random>
#include <string_view>

namespace ty {

/// Seeded numbers that are the same everywhere, which the standard's distributions do not promise.
class Random {
public:
    explicit Random(std::uint64_t seed) : engine_(seed) {}
    explicit Random(std::string_view name) : engine_(seedFrom(name)) {}

    /// In [low, high).
    double uniform(double low, double high) {
        return low + (high - low) * static_cast<double>(engine_() >> 11U) * 0x1p-53;
    }

    /// In [low, high].
    std::int64_t integer(std::int64_t low, std::int64_t high) {
        return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
    }

private:
    static std::mt19937_64 seedFrom(std::string_view name) {
        std::seed_seq seeds(name.begin(), name.end());
        return std::mt19937_64(seeds);
    }

    std::mt19937_64 engine_;
};

} // namespace ty
