// Operators that match, clean and tokenize text, as scikit-learn's vectorizers do before they count words.

#include "engine/core/regex.h"
#include "engine/ir/foreign_domains.h"
#include "engine/ops/common/look_up.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <unordered_set>

#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/ustring.h>

namespace ty::ops {
namespace {

using TextViews = std::vector<std::string_view>;

void requireText(const NodeContext& context) {
    if (context.element() != ElementType::String)
        failAt(0, "expected strings, got {}", nameOf(context.element()));
}

/// The strings of input 0. Throws Error unless each is UTF-8.
std::span<const std::string_view> checkedTexts(const KernelBuffers& buffers, std::int64_t count) {
    const std::span texts(buffers.in<std::string_view>(0), count);
    for (const std::string_view& text : texts) {
        UErrorCode status = U_ZERO_ERROR;
        if (std::in_range<std::int32_t>(text.size()) && !text.empty())
            u_strFromUTF8(nullptr, 0, nullptr, text.data(), static_cast<std::int32_t>(text.size()), &status);
        if (!std::in_range<std::int32_t>(text.size()) || status == U_INVALID_CHAR_FOUND)
            fail("string {} is not UTF-8 text of under 2 GB", &text - texts.data());
    }
    return texts;
}

Regex patternOf(const NodeContext& context) {
    return {context.get<std::string>("pattern"), RegexSyntax::Re2};
}

Types inferFullMatch(const NodeContext& context) {
    requireText(context);
    patternOf(context);
    return {{ElementType::Bool, context.shape(0)}};
}

Kernel fullMatchKernel(const NodeContext& context) {
    return [regex = patternOf(context),
            count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
        std::ranges::transform(checkedTexts(buffers, count), buffers.out<bool>(), [&](std::string_view text) {
            return RegexSearch(regex, text).matchesWholeText();
        });
    };
}

/// Changes the case of each character by itself, as the C library does in the node's locale.
class CaseMapper {
public:
    explicit CaseMapper(const NodeContext& context) {
        const auto& locale = context.get<std::string>("locale");
        const std::string language = locale.substr(0, locale.find_first_of("_-.@"));
        if (std::ranges::count(std::array{"az", "crh", "ku", "tr", "tt"}, language) > 0)
            fail("the locale '{}' has its own cases of the letter i, which are not supported", locale);
        knowsOnlyAscii_ = locale == "C" || locale == "POSIX";
    }

    std::string changed(std::string_view text, bool toUpper) const {
        const icu::UnicodeString original = icu::UnicodeString::fromUTF8(text);
        icu::UnicodeString mapped;
        for (std::int32_t at = 0; at < original.length(); at = original.moveIndex32(at, 1)) {
            const UChar32 code = original.char32At(at);
            mapped.append(knowsOnlyAscii_ && code >= 0x80 ? code
                          : toUpper                       ? u_toupper(code)
                                                          : u_tolower(code));
        }
        std::string result;
        mapped.toUTF8String(result);
        return result;
    }

private:
    bool knowsOnlyAscii_ = false;
};

Types inferNormalizer(const NodeContext& context) {
    requireText(context);
    TensorType result = context.type(0);
    if (result.rank() != 1 && (result.rank() != 2 || result.shape[0].conflictsWith(1)))
        failAt(0, "expected one row of strings, got {}", toString(result.shape));
    result.shape.back() = Dim();
    return {result};
}

DynamicShapeKernel stringNormalizerKernel(const NodeContext& context) {
    const CaseMapper cases(context);
    const auto comparable = [cases, heedsCase = context.flag("is_case_sensitive")](std::string_view text) {
        return heedsCase ? std::string(text) : cases.changed(text, false);
    };
    std::unordered_set<std::string> stopWords;
    for (const std::string& word : context.get<Texts>("stopwords"))
        stopWords.insert(comparable(word));

    return [cases, comparable, stopWords, extents = context.extents(0),
            action = context.get<std::string>("case_change_action")](const KernelBuffers& buffers) {
        Texts kept;
        for (const std::string_view text : checkedTexts(buffers, extents.back())) {
            if (stopWords.empty() || !stopWords.contains(comparable(text)))
                kept.push_back(action == "NONE" ? std::string(text) : cases.changed(text, action == "UPPER"));
        }
        if (kept.empty())
            kept.emplace_back();
        Extents result = extents;
        result.back() = std::ssize(kept);
        return std::vector{Tensor::fromStrings(result, kept)};
    };
}

bool startsCharacter(char byte) { return !isContinuation(byte); }

/// Where the character after the one at `position` starts. At the text's end, that is past it.
std::size_t afterCharacter(std::string_view text, std::size_t position) {
    ++position;
    while (position < text.size() && !startsCharacter(text[position]))
        ++position;
    return position;
}

/// Takes either the matches of one expression, or what lies between the matches of several, or each
/// character.
class TokenFinder {
public:
    explicit TokenFinder(const NodeContext& context) : leastCharacters_(positive(context, "mincharnum")) {
        const auto& separators = context.get<Texts>("separators");
        const auto& expression = context.get<std::string>("tokenexp");
        if (separators.empty() == expression.empty())
            fail("it needs either separators or a tokenexp");
        if (expression == "." || separators == Texts{""})
            return;
        if (!expression.empty())
            token_.emplace(expression, RegexSyntax::Re2);
        for (const std::string& separator : separators)
            separators_.emplace_back(separator, RegexSyntax::Re2);
    }

    TextViews tokensOf(std::string_view text) const {
        TextViews tokens;
        if (token_) {
            addMatches(*token_, text, tokens);
        } else if (separators_.empty()) {
            for (std::size_t at = 0; at < text.size(); at = afterCharacter(text, at))
                addIfLongEnough(text.substr(at, afterCharacter(text, at) - at), tokens);
        } else {
            tokens = {text};
            for (const Regex& separator : separators_) {
                for (const std::string_view piece : std::exchange(tokens, {}))
                    addGaps(separator, piece, tokens);
            }
        }
        return tokens;
    }

private:
    bool addIfLongEnough(std::string_view token, TextViews& tokens) const {
        const bool isLongEnough = std::ranges::count_if(token, startsCharacter) >= leastCharacters_;
        if (isLongEnough)
            tokens.push_back(token);
        return isLongEnough;
    }

    void addMatches(const Regex& regex, std::string_view text, TextViews& tokens) const {
        RegexSearch search(regex, text);
        for (std::size_t at = 0; at < text.size();) {
            const std::optional<RegexMatch> match = search.longestFrom(at);
            if (!match)
                return;
            at = addIfLongEnough(text.substr(match->begin, match->end - match->begin), tokens)
                     ? match->end
                     : afterCharacter(text, match->begin);
        }
    }

    void addGaps(const Regex& regex, std::string_view text, TextViews& tokens) const {
        RegexSearch search(regex, text);
        for (std::size_t at = 0; at < text.size();) {
            const RegexMatch match = search.longestFrom(at).value_or(RegexMatch{text.size(), text.size()});
            addIfLongEnough(text.substr(at, match.begin - at), tokens);
            at = match.end > match.begin ? match.end : afterCharacter(text, match.begin);
        }
    }

    std::int64_t leastCharacters_;
    std::optional<Regex> token_;
    std::vector<Regex> separators_;
};

Types inferTokenizer(const NodeContext& context) {
    requireText(context);
    TensorType result = context.type(0);
    result.shape.emplace_back();
    return {result};
}

DynamicShapeKernel tokenizerKernel(const NodeContext& context) {
    return [finder = TokenFinder(context), extents = context.extents(0), marksEnds = context.flag("mark"),
            padding = context.get<std::string>("pad_value")](const KernelBuffers& buffers) {
        std::vector<TextViews> rows;
        std::size_t width = 0;
        for (const std::string_view text : checkedTexts(buffers, elementCount(extents)))
            width = std::max(width, rows.emplace_back(finder.tokensOf(text)).size());
        if (marksEnds && width > 0) {
            width += 2;
            for (TextViews& row : rows) {
                row.insert(row.begin(), "\x02");
                row.emplace_back("\x03");
            }
        }

        Extents wider = extents;
        wider.push_back(static_cast<std::int64_t>(width));
        return std::vector{Tensor(ElementType::String, wider, [&](std::byte* data) {
            auto* next = reinterpret_cast<std::string_view*>(data);
            for (const TextViews& row : rows)
                next = std::fill_n(std::ranges::copy(row, next).out, width - row.size(), padding);
        })};
    };
}

AttributeSpec textAttribute(std::string name, std::string label, std::string fallback, std::string help) {
    return {.name = std::move(name),
            .label = std::move(label),
            .kind = AttributeKind::Text,
            .fallback = std::move(fallback),
            .help = std::move(help)};
}

} // namespace

void addTextFeatures(Registry& registry) {
    registry.add({
        .type = "RegexFullMatch",
        .title = "Match pattern",
        .namePrefix = "match",
        .category = Category::Strings,
        .aliases = {"regular expression", "fullmatch"},
        .help = "Whether the whole of each string matches a regular expression.",
        .inputs = {{"X"}},
        .attributes = {textAttribute("pattern", "Pattern", "", "In the syntax of RE2.")},
        .takes = {.strings = true},
        .infer = inferFullMatch,
        .kernel = fullMatchKernel,
        .stepKind = "string",
    });
    registry.add({
        .type = "StringNormalizer",
        .title = "Normalise strings",
        .namePrefix = "normalise",
        .category = Category::Strings,
        .aliases = {"lower case", "upper case", "stop words"},
        .help =
            "Drops the stop words from a row of strings, and changes the case of the rest. If none is left, "
            "it gives one empty string.",
        .inputs = {{"X"}},
        .attributes = {choiceAttribute("case_change_action", "Case", {"NONE", "LOWER", "UPPER"},
                                       "The case of the result."),
                       learntAttribute("stopwords", AttributeKind::TextList, "The strings to drop."),
                       flagAttribute("is_case_sensitive", "Match case", false,
                                     "A stop word must have the same case to match."),
                       textAttribute("locale", "", "en_US",
                                     "C and POSIX change the case of ASCII letters only.")},
        .takes = {.strings = true},
        .infer = inferNormalizer,
        .dynamicShapeKernel = stringNormalizerKernel,
        .stepKind = "string",
    });
    registry.add({
        .type = "Tokenizer",
        .domain = std::string(microsoftDomain),
        .opsets = {.last = 1},
        .title = "Find words",
        .namePrefix = "words",
        .category = Category::Strings,
        .help = "Cuts each string into tokens along a new last axis, by regular expressions in the syntax of "
                "RE2.",
        .inputs = {{"X"}},
        .attributes =
            {textAttribute("tokenexp", "Token", "", "What a token matches. A dot takes each character."),
             learntAttribute("separators", AttributeKind::TextList, "What lies between tokens, instead."),
             integerAttribute("mincharnum", "Least length", 1, "Shorter tokens are dropped."),
             flagAttribute("mark", "Mark ends", false, "Puts the bytes 2 and 3 around each string's tokens."),
             textAttribute("pad_value", "Padding", "", "Fills up the shorter rows.")},
        .takes = {.strings = true},
        .infer = inferTokenizer,
        .dynamicShapeKernel = tokenizerKernel,
        .stepKind = "string",
    });
}

} // namespace ty::ops
