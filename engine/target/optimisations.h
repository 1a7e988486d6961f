#pragma once

#include "engine/core/text.h"

#include <array>
#include <cstdint>

namespace ty {

/// The optimisations that users can switch off to measure their effect.
enum class Optimisation : std::uint8_t {
    BatchNormFusion,
    Patterns,
    Fusion,
    Views,
    Kernels,
    Winograd,
    Tiles,
    Attention,
    OneThread,
    Merging,
    InPlace,
    Fip,
};

struct OptimisationRow {
    Optimisation which{};
    std::string_view name; ///< On the command line and in reports.
    std::string_view title;
};

inline constexpr std::array<OptimisationRow, 12> optimisationRows{{
    {Optimisation::BatchNormFusion, "folding", "Fuse batch norm into weights"},
    {Optimisation::Patterns, "patterns", "Recognise spelled-out activations and norms"},
    {Optimisation::Fusion, "fusion", "Fuse elementwise nodes"},
    {Optimisation::Views, "views", "Transpose, slice and split without copying"},
    {Optimisation::Kernels, "kernels", "Use Tensoryard's own vector kernels"},
    {Optimisation::Winograd, "winograd", "Winograd for convolutions"},
    {Optimisation::Tiles, "tiles", "Tile neighbouring layers together"},
    {Optimisation::Attention, "attention", "Fuse attention"},
    {Optimisation::OneThread, "one-thread", "Run tiny steps on one thread"},
    {Optimisation::Merging, "merging", "Merge linear layers that read one value"},
    {Optimisation::InPlace, "in-place", "Write results straight into their Concat"},
    {Optimisation::Fip, "fip", "Fast inner products, on spare adders"},
}};

/// The set of enabled optimisations. All are on by default.
struct Optimisations {
    std::uint32_t offBits = 0;

    bool has(Optimisation which) const { return (offBits & bitOf(which)) == 0; }
    void set(Optimisation which, bool isOn) {
        offBits = isOn ? offBits & ~bitOf(which) : offBits | bitOf(which);
    }
    Texts namesOfThoseOff() const;

    /// Switches off the optimisation with this name, or every one for "all". Returns false for an unknown
    /// name.
    bool switchOff(std::string_view name);
    bool operator==(const Optimisations&) const = default;

private:
    static std::uint32_t bitOf(Optimisation which) { return 1U << static_cast<unsigned>(which); }
};

} // namespace ty
