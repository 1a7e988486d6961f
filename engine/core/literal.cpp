#include "engine/core/literal.h"

#include "engine/core/error.h"
#include "engine/core/escapes.h"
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

struct Word {
    std::string text;
    bool isQuoted = false;
};

/// Consumes one word or bracketed list from `rest`, collects its words, and returns its shape.
Extents readBlock(std::string_view& rest, std::vector<Word>& words, std::size_t depth) {
    const auto accept = [&rest](char mark) {
        rest = trimmed(rest);
        const bool found = rest.starts_with(mark);
        rest.remove_prefix(found ? 1 : 0);
        return found;
    };
    if (!accept('[')) {
        if (rest.starts_with('"')) {
            words.push_back({takeQuoted(rest), true});
        } else {
            const std::size_t end = std::min(rest.find_first_of(",[]"), rest.size());
            words.push_back({lowerCase(trimmed(rest.substr(0, end)))});
            rest.remove_prefix(end);
        }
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

void storeWord(ElementType element, std::byte* data, std::int64_t index, const Word& written) {
    const std::string_view word = written.text;
    if (written.isQuoted != (element == ElementType::String))
        fail("strings must be in double quotes, and numbers must not");
    if (element == ElementType::String)
        reinterpret_cast<std::string_view*>(data)[index] = word;
    else if (!parseNumberInto(element, data, index, word))
        fail("'{}' is not a number of type {}", word, nameOf(element));
}

} // namespace

bool isShortEnoughToType(const Tensor& tensor) {
    constexpr std::int64_t maxElementsTyped = 64;
    constexpr std::size_t maxBytesTyped = 4'096;
    return !tensor.type().isTable() && tensor.size() <= maxElementsTyped &&
           tensor.serialised().size() <= maxBytesTyped;
}

std::string formatLiteral(const Tensor& tensor, ElementType implied) {
    if (tensor.type().isTable()) {
        const auto formatEntry = [implied](const Tensor& entry) { return formatLiteral(entry, implied); };
        return std::format("({})", join(tensor.entries(), "; ", formatEntry));
    }
    std::int64_t next = 0;
    const std::string values = formatBlock(tensor, 0, next);
    const bool showsItself = tensor.element() == ElementType::Bool || tensor.element() == ElementType::String;
    const bool obvious = tensor.element() == implied || (showsItself && tensor.size() > 0);
    return obvious ? values : std::format("{} {}", nameOf(tensor.element()), values);
}

Tensor parseLiteral(std::string_view text, ElementType implied) {
    std::string body(trimmed(text));
    if (implied == ElementType::String && !body.starts_with('"') && !body.starts_with('['))
        return Tensor::fromStrings({}, {body});
    const std::string firstWord = lowerCase(body.substr(0, body.find_first_of(" [")));
    const std::optional<ElementType> stated = findElementType(&ElementTraits::name, firstWord);
    if (!isElement(stated.value_or(implied)))
        fail("a table cannot be typed in; make one with Pack table");
    if (stated)
        body = std::string(trimmed(std::string_view(body).substr(firstWord.size())));
    if (!body.starts_with('[') && !body.starts_with('"') && body.find(',') != std::string::npos) {
        if (isFloat(stated.value_or(implied)) && body.find_first_of(" .") == std::string::npos)
            fail("'{}' could be one number or a list; use a decimal point, or brackets for a list", body);
        body = std::format("[{}]", body);
    }

    std::string_view rest = body;
    std::vector<Word> words;
    const Extents extents = readBlock(rest, words, 0);
    if (!trimmed(rest).empty())
        fail("unexpected '{}'", trimmed(rest));
    if (!words.empty() && words[0].isQuoted)
        implied = ElementType::String;
    else if (!words.empty() && (words[0].text == "true" || words[0].text == "false"))
        implied = ElementType::Bool;
    const ElementType element = stated.value_or(implied);
    return {element, extents, [&](std::byte* data) {
                for (std::int64_t index = 0; index < std::ssize(words); ++index)
                    storeWord(element, data, index, words[index]);
            }};
}

} // namespace ty
