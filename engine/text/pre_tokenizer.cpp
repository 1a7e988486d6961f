#include "engine/text/pre_tokenizer.h"

#include "engine/text/byte_tokens.h"
#include "engine/text/character_classes.h"
#include "engine/text/pattern.h"
#include "engine/text/settings.h"
#include "engine/text/splitter.h"

#include <ranges>

namespace ty::tokenizing {
namespace {

constexpr std::string_view gpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

SplitBehavior readBehavior(const Json& step) {
    return static_cast<SplitBehavior>(choiceSetting(
        step, "behavior", {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"}));
}

template <class Test>
PreTokenizer::Step splittingAtCodes(Test isDelimiter, SplitBehavior behavior) {
    return [=](Piece piece, const PieceSink& take) { splitAtCodes(piece, isDelimiter, behavior, take); };
}

PreTokenizer::Step splittingAtCharacter(std::string_view character, SplitBehavior behavior) {
    return splittingAtCodes([delimiter = codeAt(character, 0)](char32_t code) { return code == delimiter; },
                            behavior);
}

PreTokenizer::Step splittingAtMatches(Pattern pattern, SplitBehavior behavior, bool isInverted) {
    return [=, pattern = std::move(pattern)](Piece piece, const PieceSink& take) {
        Splitter splitter(piece, behavior, isInverted, take);
        pattern.forEachMatch(piece.text,
                             [&](std::size_t begin, std::size_t end) { splitter.addMatch(begin, end); });
        splitter.finish();
    };
}

void addPrefixSpace(Piece piece, const PieceSink& take) {
    PieceWriter writer;
    if (!piece.text.starts_with(' '))
        writer.add(" ", piece.leadBytes > 0);
    writer.add(piece);
    take(writer.piece());
}

void spellAsBytes(Piece piece, const PieceSink& take) {
    PieceWriter writer;
    writeByteLevel(piece, writer);
    take(writer.piece());
}

PreTokenizer::Step markingSpaces(std::string mark, PrependScheme scheme) {
    return [mark = std::move(mark), scheme](Piece piece, const PieceSink& take) {
        PieceWriter writer;
        const bool isFirst = piece.leadBytes > 0;
        const bool wantsMark = scheme == PrependScheme::Always || (scheme == PrependScheme::First && isFirst);
        if (wantsMark && !piece.text.starts_with(' ') && !piece.text.starts_with(mark))
            writer.add(mark, isFirst);
        for (std::size_t begin = 0; begin < piece.text.size();) {
            const std::size_t space = std::min(piece.text.find(' ', begin), piece.text.size());
            writer.add(piece.slice(begin, space));
            if (space < piece.text.size())
                writer.add(mark, space < piece.leadBytes);
            begin = space + 1;
        }
        take(writer.piece());
    };
}

} // namespace

PrependScheme readPrependScheme(const Json& metaspace) {
    const bool addsSpace = settingOr(metaspace, "add_prefix_space", true);
    if (!findSetting(metaspace, "prepend_scheme"))
        return addsSpace ? PrependScheme::Always : PrependScheme::Never;
    const auto scheme =
        static_cast<PrependScheme>(choiceSetting(metaspace, "prepend_scheme", {"always", "first", "never"}));
    if (!addsSpace && scheme != PrependScheme::Never)
        fail("Metaspace's add_prefix_space contradicts its prepend_scheme");
    return scheme;
}

PreTokenizer::PreTokenizer(const Json& component) {
    for (const Json* step : stepsOf(component, "pretokenizers"))
        addStep(*step);
}

void PreTokenizer::addStep(const Json& step) {
    using enum SplitBehavior;
    const auto type = setting<std::string>(step, "type");
    if (type == "BertPreTokenizer") {
        steps_.push_back(splittingAtCodes(isWhitespace, Removed));
        steps_.push_back(splittingAtCodes(isPunctuation, Isolated));
    } else if (type == "ByteLevel") {
        if (setting<bool>(step, "add_prefix_space"))
            steps_.emplace_back(addPrefixSpace);
        if (settingOr(step, "use_regex", true))
            steps_.push_back(splittingAtMatches(Pattern::regex(gpt2Words), Isolated, false));
        steps_.emplace_back(spellAsBytes);
    } else if (type == "Metaspace") {
        const std::string mark = characterSetting(step, "replacement");
        steps_.push_back(markingSpaces(mark, readPrependScheme(step)));
        if (settingOr(step, "split", true))
            steps_.push_back(splittingAtCharacter(mark, MergedWithNext));
    } else if (type == "Whitespace") {
        steps_.push_back(splittingAtCodes(isWhitespace, Removed));
        steps_.push_back(splittingAtCodes(isWordCharacter, Contiguous));
    } else if (type == "WhitespaceSplit") {
        steps_.push_back(splittingAtCodes(isWhitespace, Removed));
    } else if (type == "Split") {
        steps_.push_back(
            splittingAtMatches(Pattern::of(step), readBehavior(step), setting<bool>(step, "invert")));
    } else if (type == "Punctuation") {
        steps_.push_back(
            splittingAtCodes(isPunctuation, findSetting(step, "behavior") ? readBehavior(step) : Isolated));
    } else if (type == "Digits") {
        steps_.push_back(
            splittingAtCodes(isNumeric, setting<bool>(step, "individual_digits") ? Isolated : Contiguous));
    } else if (type == "CharDelimiterSplit") {
        steps_.push_back(splittingAtCharacter(characterSetting(step, "delimiter"), Removed));
    } else {
        refuseType(type);
    }
}

PieceSink PreTokenizer::feeding(PieceSink take, std::size_t allowed) const {
    const auto bounded = [allowed](auto sink) {
        return [allowed, sink = std::move(sink), bytes = std::size_t{0}](Piece piece) mutable {
            bytes += piece.text.size();
            requireAllowedGrowth(bytes, allowed);
            sink(piece);
        };
    };
    PieceSink sink = bounded(std::move(take));
    for (const Step& step : std::views::reverse(steps_))
        sink = bounded([&step, next = std::move(sink)](Piece piece) { step(piece, next); });
    return sink;
}

} // namespace ty::tokenizing
