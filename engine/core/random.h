#pragma once

#include <cstdint>
#include <random>
#include <string_view>

namespace ty {

/// Seeded random numbers that are the same on every platform, unlike those of the standard distributions.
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

/// Element `index` of a uniform random sequence in [0, 1), by SplitMix64. It keeps no state, so a random mask
/// is cheap and any part of it can be generated again.
inline double uniformAt(std::uint64_t seed, std::uint64_t index) {
    const auto mixed = [](std::uint64_t bits) {
        bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
        bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
        return bits ^ (bits >> 31U);
    };
    return static_cast<double>(mixed(mixed(seed) + (index + 1) * 0x9E3779B97F4A7C15) >> 11U) * 0x1p-53;
}

} // namespace ty
