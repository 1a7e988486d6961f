#include "engine/runtime/backend.h"

#include <numeric>

namespace ty {

std::string axisLetters(std::size_t rank) {
    constexpr std::array<std::string_view, 6> named{"", "x", "nc", "ncw", "nchw", "ncdhw"};
    if (rank < named.size())
        return std::string(named[rank]);
    std::string letters(std::min<std::size_t>(rank, 26), 'a');
    std::iota(letters.begin(), letters.end(), 'a');
    return letters;
}

std::string Slot::layoutName() const {
    if (element == ElementType::Table)
        return "table";
    if (isPacked)
        return "packed";
    return layout ? layout->name() + (usualLayout ? " view" : "") : axisLetters(extents.size());
}

} // namespace ty
