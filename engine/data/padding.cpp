#include "engine/data/padding.h"

#include "engine/core/text.h"

#include <algorithm>

namespace ty {
namespace {

/// Copies a tensor into the leading corner of one with these extents.
void copyIntoCorner(const Tensor& part, const Extents& extents, std::byte* target) {
    const Extents& own = part.extents();
    const Extents strides = rowMajorStrides(extents);
    const auto size = static_cast<std::int64_t>(bytesOf(part.element()));
    for (std::int64_t start = 0; start < part.size(); start += own.back()) {
        std::int64_t offset = 0;
        std::int64_t rest = start;
        for (std::size_t axis = own.size(); axis-- > 0; rest /= own[axis])
            offset += rest % own[axis] * strides[axis];
        std::copy_n(&part.bytes()[start * size], own.back() * size, target + offset * size);
    }
}

} // namespace

Tensor stackedWithPadding(const std::vector<Tensor>& parts) {
    Extents extents(parts.front().extents().size());
    for (const Tensor& part : parts) {
        extents[0] += part.extents()[0];
        for (std::size_t axis = 1; axis < extents.size(); ++axis)
            extents[axis] = std::max(extents[axis], part.extents()[axis]);
    }
    const ElementType element = parts.front().element();
    const std::size_t rowBytes = elementCount(std::span(extents).subspan(1)) * bytesOf(element);
    return {element, extents, [&](std::byte* data) {
                std::fill_n(data, extents[0] * rowBytes, std::byte{0});
                for (const Tensor& part : parts) {
                    copyIntoCorner(part, extents, data);
                    data += part.extents()[0] * rowBytes;
                }
            }};
}

bool isNamedAsMask(std::string_view inputName) {
    return lowerCase(inputName).find("mask") != std::string::npos;
}

std::int64_t usedPositionsOf(const Tensor& mask) {
    if (mask.extents().size() < 2 || mask.size() == 0)
        return mask.size();
    const std::span row = std::span(mask.extents()).subspan(1);
    const std::int64_t rowSize = elementCount(row);
    std::int64_t used = 0;
    for (std::int64_t start = 0; start < mask.size(); start += rowSize) {
        Extents ends(row.size());
        for (std::int64_t at = 0; at < rowSize; ++at) {
            const double value = mask.at(start + at);
            if (value != 0 && value != 1)
                return mask.size();
            std::int64_t rest = at;
            for (std::size_t axis = row.size(); value == 1 && axis-- > 0; rest /= row[axis])
                ends[axis] = std::max(ends[axis], rest % row[axis] + 1);
        }
        used += ends[0] == 0 ? rowSize : elementCount(ends);
    }
    return used;
}

} // namespace ty
