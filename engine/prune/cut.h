#pragma once

#include <cstdint>
#include <string>

namespace ty {

enum class CutKind : std::uint8_t {
    Channels, ///< A layer keeps `amount` of its channels.
    Head,     ///< Attention loses the head of that index. The node is one of its projections.
    Block,    ///< A residual block is bypassed. The node is its sum, or in its branch.
    Layer,    ///< All blocks of the transformer layer at or around the node are bypassed.
    LowRank,  ///< A layer becomes two factors of that rank.
    Input,    ///< An Input's pictures are resized to that height.
};

/// One way to make a model smaller that keeps what it has learnt.
struct Cut {
    CutKind kind = CutKind::Channels;
    std::string node;
    std::int64_t amount = 0;
    std::int64_t of = 0; ///< The channels, heads or height before the cut, for describe(). Zero if not known.

    /// "conv1 keeps 48 of 64 channels"
    std::string describe() const;
    bool operator==(const Cut&) const = default;
};

/// "channels", "head", "block", "layer", "low-rank" or "input".
std::string_view nameOf(CutKind kind);

} // namespace ty
