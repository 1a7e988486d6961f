#include "engine/data/inputs/seeded_data.h"

#include "engine/core/error.h"
#include "engine/core/os/memory_limit.h"
#include "engine/core/random.h"
#include "engine/core/text.h"

#include <algorithm>

namespace ty {
namespace {

constexpr std::int64_t maxSeededStrings = 1 << 20;
constexpr std::int64_t usualLimit = 100;

/// Eight digits can be cast to a number and decoded as any type, so whatever reads them runs.
Tensor seededStrings(const std::string& name, const Extents& extents) {
    Random random(name);
    std::vector<std::string> texts(elementCount(extents));
    std::ranges::generate(texts, [&] { return std::to_string(random.integer(10'000'000, 99'999'999)); });
    return Tensor::fromStrings(extents, texts);
}

Tensor seededNumbers(const std::string& name, ElementType element, const Extents& extents,
                     std::int64_t limit) {
    const auto nameHas = [lower = lowerCase(name)](std::string_view word) {
        return lower.find(word) != std::string::npos;
    };
    const bool isMask = nameHas("mask");
    const bool isZeros = nameHas("token_type") || nameHas("segment_id") || nameHas("use_cache");
    const bool counts = nameHas("position") && isInteger(element) && !extents.empty();
    Random random(name);
    return Tensor::generate(element, extents, [&](std::int64_t at) -> double {
        if (isMask || isZeros)
            return isMask ? 1 : 0;
        if (counts)
            return static_cast<double>(at % extents.back());
        if (isFloat(element) || isLowBitFloat(element))
            return random.uniform(-1, 1);
        return static_cast<double>(random.integer(0, element == ElementType::Bool ? 1 : limit - 1));
    });
}

} // namespace

Tensor seededData(const std::string& name, const TensorType& type, std::optional<std::int64_t> limit) {
    const bool areStrings = type.element == ElementType::String;
    if (bytesOf(type) / sizeof(double) > maxSeededElements ||
        elementCount(toExtents(type.shape)) > (areStrings ? maxSeededStrings : maxSeededElements))
        fail("{}: {} is too large to fill with seeded data", name, toString(type.shape));
    requireMemory(2 * bytesOf(type), name + ", with the copy that a run makes,");
    if (areStrings)
        return seededStrings(name, toExtents(type.shape));
    if (!type.isTable())
        return seededNumbers(name, type.element, toExtents(type.shape),
                             std::min(limit.value_or(usualLimit), usualLimit));
    std::vector<Tensor> entries(type.entries.size());
    for (std::size_t index = 0; index < entries.size(); ++index)
        entries[index] = seededData(std::format("{}[{}]", name, index), type.entries[index]);
    return Tensor::tableOf(entries);
}

} // namespace ty
