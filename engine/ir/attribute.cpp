#include "engine/ir/attribute.h"

#include "engine/core/error.h"
#include "engine/core/literal.h"
#include "engine/core/text.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

struct AttributeFormatter {
    std::string operator()(std::int64_t number) const { return std::to_string(number); }
    std::string operator()(float number) const { return std::format("{}", number); }
    std::string operator()(const std::string& text) const { return text; }
    std::string operator()(const Shape& shape) const { return toString(shape); }
    std::string operator()(const Tensor& tensor) const {
        const bool small = tensor.size() > 0 && isShortEnoughToType(tensor);
        return small ? formatLiteral(tensor, ElementType::F32) : toString(tensor.type());
    }
    template <class T>
    std::string operator()(const std::vector<T>& list) const {
        return join(list, ", ", *this);
    }
};

bool isTooLarge(std::string_view word) {
    return std::abs(parseNumber<double>(trimmed(word)).value_or(0)) >= 0x1p63;
}

template <class T>
T requireNumber(std::string_view word) {
    const std::optional<T> number = parseNumber<T>(trimmed(word));
    if (!number)
        fail("'{}' is {}", word,
             isTooLarge(word) ? "too large" : std::format("not {}", describe(kindOf(T{}))));
    return *number;
}

/// Numbers may be separated by commas, spaces, x or ×, and stand in brackets.
template <class T>
std::vector<T> requireNumbers(std::string_view text) {
    std::string spaced(text);
    constexpr std::string_view separators = ",x×[]()";
    std::ranges::replace_if(
        spaced, [&](char byte) { return separators.find(byte) != std::string_view::npos; }, ' ');
    std::vector<T> numbers;
    for (const std::string& word : split(spaced, ' ')) {
        if (!word.empty())
            numbers.push_back(requireNumber<T>(word));
    }
    return numbers;
}

} // namespace

std::string_view describe(AttributeKind kind) {
    constexpr std::array names{"a whole number",    "a number",        "text",    "a list of whole numbers",
                               "a list of numbers", "a list of texts", "a shape", "a tensor"};
    return names[static_cast<std::size_t>(kind)];
}

std::string formatAttribute(const Attribute& attribute) {
    return std::visit(AttributeFormatter{}, attribute);
}

Attribute parseAttribute(std::string_view text, AttributeKind kind) {
    switch (kind) {
    case AttributeKind::Integer: return requireNumber<std::int64_t>(text);
    case AttributeKind::Real: return requireNumber<float>(text);
    case AttributeKind::IntegerList: return requireNumbers<std::int64_t>(text);
    case AttributeKind::RealList: return requireNumbers<float>(text);
    case AttributeKind::TextList: return split(text, ',');
    case AttributeKind::Dimensions: return parseShape(text);
    case AttributeKind::Values: return parseLiteral(text, ElementType::F32);
    case AttributeKind::Text: break;
    }
    return std::string(trimmed(text));
}

} // namespace ty
