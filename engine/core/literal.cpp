#include "engine/core/literal.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>

namespace ty {
namespace {

std::string formatBlock(const Tensor& tensor, std::size_t axis, std::int64_t& next) {
    if (axis == tensor.extents().size())
        return formatElement(tensor, next++);
    std::vector<std::string> parts(tensor.extents()[axis]);
    std::ranges::generate(parts, [&] { return formatBlock(tensor, axis + 1, next); });
    return std::format("[{}]", join(parts, ", "));
}

/// Consumes one word or bracketed list from `rest`, collects its words, and returns its shape.
Extents readBlock(std::string_view& rest, std::vector<std::string_view>& words, std::size_t depth) {
    const auto accept = [&rest](char mark) {
        rest = trimmed(rest);
        const bool found = rest.starts_with(mark);
        rest.remove_prefix(found ? 1 : 0);
        return found;
    };
    if (!accept('[')) {
        const std::size_t end = std::min(rest.find_first_of(",[]"), rest.size());
        words.push_back(trimmed(rest.substr(0, end)));
        rest.remove_prefix(end);
        return {};
    }
    if (depth == maxRank)
        fail("the lists are nested too deeply");
    if (accept(']'))
        return {0};
    Extents extents = readBlock(rest, words, depth + 1);
    std::int64_t count = 1;
    for (; accept(','); ++count) {
        if (readBlock(rest, words, depth + 1) != extents)
            fail("the rows differ in length");
    }
    if (!accept(']'))
        fail("a closing ] is missing");
    extents.insert(extents.begin(), count);
    return extents;
}

void storeWord(ElementType element, std::byte* data, std::int64_t index, std::string_view word) {
    const auto parsed = [&]<class T>(T) {
        const std::optional<T> value = parseNumber<T>(word);
        if (!value)
            fail("'{}' is not a number of type {}", word, nameOf(element));
        return *value;
    };
    if (element == ElementType::Bool && (word == "true" || word == "false"))
        storeElement(element, data, index, word == "true" ? 1 : 0);
    else if (element == ElementType::Bool || isHalf(element))
        storeElement(element, data, index, parsed(double{}));
    else
        withNativeType(element, [&]<class T>(T zero) { reinterpret_cast<T*>(data)[index] = parsed(zero); });
}

} // namespace

std::string formatLiteral(const Tensor& tensor, ElementType implied) {
    std::int64_t next = 0;
    const std::string values = formatBlock(tensor, 0, next);
    const bool obvious = tensor.element() == implied || tensor.element() == ElementType::Bool;
    return obvious ? values : std::format("{} {}", nameOf(tensor.element()), values);
}

Tensor parseLiteral(std::string_view text, ElementType implied) {
    std::string body = lowerCase(trimmed(text));
    const std::string firstWord = body.substr(0, body.find_first_of(" ["));
    const std::optional<ElementType> stated = findElementType(&ElementTraits::name, firstWord);
    if (stated)
        body = std::string(trimmed(std::string_view(body).substr(firstWord.size())));
    if (!body.starts_with('[') && body.find(',') != std::string::npos) {
        if (isFloat(stated.value_or(implied)) && body.find_first_of(" .") == std::string::npos)
            fail("'{}' could be one number or a list; use a decimal point, or brackets for a list", body);
        body = std::format("[{}]", body);
    }

    std::string_view rest = body;
    std::vector<std::string_view> words;
    Extents extents = readBlock(rest, words, 0);
    if (!trimmed(rest).empty())
        fail("unexpected '{}'", trimmed(rest));
    const bool logical = !words.empty() && (words[0] == "true" || words[0] == "false");
    const ElementType element = stated.value_or(logical ? ElementType::Bool : implied);
    return {element, std::move(extents), [&](std::byte* data) {
                for (std::int64_t index = 0; index < std::ssize(words); ++index)
                    storeWord(element, data, index, words[index]);
            }};
}

} // namespace ty
