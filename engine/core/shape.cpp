#include "engine/core/shape.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>
#include <array>

namespace ty {
namespace {

bool isDigit(char letter) { return letter >= '0' && letter <= '9'; }

/// Turns every way of separating dimensions into commas.
std::string withCommas(std::string text) {
    constexpr std::string_view times = "×";
    for (std::size_t at = text.find(times); at != std::string::npos; at = text.find(times, at))
        text.replace(at, times.size(), ",");
    if (text.find(',') != std::string::npos)
        return text;
    // A letter x separates unless it is inside a lower-case word, as in max_length.
    const auto isLower = [](char letter) { return (letter >= 'a' && letter <= 'z') || letter == '_'; };
    for (std::size_t at = 1; at + 1 < text.size(); ++at) {
        if (text[at] == 'x' && (!isLower(text[at - 1]) || !isLower(text[at + 1])))
            text[at] = ',';
    }
    if (text.find(',') == std::string::npos)
        std::ranges::replace(text, ' ', ',');
    return text;
}

Dim parseDim(const std::string& word) {
    if (word == "?")
        return {};
    if (const auto size = parseNumber<std::int64_t>(word); size && *size >= 0)
        return *size;
    if (word.empty() || isDigit(word[0]) || word[0] == '-' || word.find(' ') != std::string::npos)
        fail("'{}' is not a dimension; write a shape such as N×3×224×224", word);
    return Dim::named(word);
}

/// The product of the known sizes. Shape rules call it for every node, so it avoids the heap.
std::int64_t knownProduct(std::span<const Dim> dims) {
    std::array<std::int64_t, maxRank> few; // NOLINT(cppcoreguidelines-pro-type-member-init): filled below
    Extents many(dims.size() > maxRank ? dims.size() : 0);
    std::int64_t* known = many.empty() ? few.data() : many.data();
    std::size_t count = 0;
    for (const Dim& dim : dims) {
        if (dim.isKnown())
            known[count++] = dim.size();
    }
    return elementCount({known, count});
}

/// Whether `capped` is min(size, limit) for a positive limit, as when positions are cut from a table. The two
/// then broadcast only where they are equal, or the limit is 1.
bool isCapOf(const Dim& capped, const Dim& size) {
    const std::optional<std::int64_t> limit = limitOn(capped, size);
    return limit && *limit > 0;
}

} // namespace

bool isConcrete(const Shape& shape) { return std::ranges::all_of(shape, &Dim::isKnown); }

bool isExact(const Shape& shape) { return std::ranges::all_of(shape, &Dim::isExact); }

Shape toShape(const Extents& extents) { return {extents.begin(), extents.end()}; }

Extents toExtents(const Shape& concrete) {
    Extents extents(concrete.size());
    std::ranges::transform(concrete, extents.begin(), &Dim::size);
    return extents;
}

std::int64_t elementCount(std::span<const std::int64_t> extents) {
    // An empty tensor takes no memory, yet it has strides, and loops still go over its other axes.
    constexpr std::int64_t maxAroundZero = std::int64_t{1} << 28;
    const bool isEmpty = std::ranges::count(extents, 0) > 0;
    std::int64_t count = 1;
    for (const std::int64_t size : extents) {
        if (size < 0)
            fail("a dimension is negative: {}", size);
        if (__builtin_mul_overflow(count, std::max<std::int64_t>(size, 1), &count) ||
            count > (isEmpty ? maxAroundZero : maxElements))
            fail("a tensor of {} is too large", toString(Extents(extents.begin(), extents.end())));
    }
    return isEmpty ? 0 : count;
}

void checkElementCount(std::span<const Dim> dims) { knownProduct(dims); }

Dim product(std::span<const Dim> dims) {
    Dim result = knownProduct(dims);
    for (const Dim& dim : dims)
        result = dim.isKnown() ? result : result * dim;
    return result;
}

Extents rowMajorStrides(const Extents& extents) {
    Extents strides(extents.size(), 1);
    for (std::size_t axis = extents.size(); axis-- > 1;)
        strides[axis - 1] = strides[axis] * std::max<std::int64_t>(extents[axis], 1);
    return strides;
}

Shape broadcast(const Shape& a, const Shape& b) {
    Shape result = a.size() >= b.size() ? a : b;
    const Shape& shorter = a.size() >= b.size() ? b : a;
    for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
        Dim& dim = result[result.size() - shorter.size() + axis];
        const Dim& other = shorter[axis];
        if (other == dim || other == Dim(1))
            continue;
        if (dim == Dim(1) || (!dim.isKnown() && other.isKnown()))
            dim = other;
        else if (dim.conflictsWith(other))
            fail("shapes {} and {} do not match, and neither broadcasts to the other", toString(a),
                 toString(b));
        else if (!dim.isKnown())
            dim = isCapOf(dim, other) ? other : isCapOf(other, dim) ? dim : Dim();
    }
    return result;
}

std::string toString(const Shape& shape) {
    return shape.empty() ? "scalar" : join(shape, "×", [&](const Dim& dim) {
        const std::string text = toString(dim);
        const bool isCompound = !dim.isSymbol() && text.find_first_of("+-*/") != std::string::npos;
        return isCompound && shape.size() > 1 ? "(" + text + ")" : text;
    });
}

std::string toString(const Extents& extents) { return toString(toShape(extents)); }

Shape parseShape(std::string_view text) {
    text = trimmed(text);
    if (text.size() >= 2 && (text.front() == '[' || text.front() == '('))
        text = text.substr(1, text.size() - 2);
    Shape shape;
    if (text != "scalar") {
        for (const std::string& word : split(withCommas(std::string(text)), ','))
            shape.push_back(parseDim(word));
    }
    return shape;
}

} // namespace ty
