#include "engine/prune/cut.h"

#include <array>
#include <format>

namespace ty {

std::string Cut::describe() const {
    const std::string part = of > 0 ? std::format("{} of {}", amount, of) : std::to_string(amount);
    switch (kind) {
    case CutKind::Channels: return std::format("{} keeps {} channels", node, part);
    case CutKind::Head: return std::format("{} loses head {}", node, amount);
    case CutKind::Block: return std::format("the block that ends at {} is bypassed", node);
    case CutKind::Layer: return std::format("the layer that ends at {} is dropped", node);
    case CutKind::LowRank: return std::format("{} becomes two factors of rank {}", node, amount);
    case CutKind::Input: break;
    }
    return std::format("{} is resized to {} rows", node, part);
}

std::string_view nameOf(CutKind kind) {
    constexpr std::array<std::string_view, 6> names{"channels", "head",     "block",
                                                    "layer",    "low-rank", "input"};
    return names.at(static_cast<std::size_t>(kind));
}

} // namespace ty
