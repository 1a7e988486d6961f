#include "engine/text/truncation.h"

#include "engine/core/text.h"
#include "engine/text/settings.h"

#include <array>
#include <ranges>

namespace ty::tokenizing {
namespace {

using PairLengths = std::array<std::size_t, 2>;

/// The library stops tokenizing after the piece that reaches the limit. That length, and not the whole one,
/// decides which of two long texts counts as the longer.
std::size_t lengthAtStop(const TokenizedText& text, std::size_t limit, bool cutsStart) {
    const std::size_t whole = text.ids.size();
    if (cutsStart) {
        for (const auto& piece : std::views::reverse(text.pieces)) {
            if (whole - piece.begin >= limit)
                return whole - piece.begin;
        }
        return whole;
    }
    const auto found = std::ranges::lower_bound(text.pieces, limit, {}, &TokenizedText::Range::end);
    return found == text.pieces.end() ? whole : found->end;
}

/// The shorter text keeps up to half of the room. The longer, or else the second, gets the rest.
PairLengths shareRoom(PairLengths lengths, std::size_t room) {
    const std::size_t shorter = lengths[0] > lengths[1] ? 1 : 0;
    lengths[shorter] = std::min(lengths[shorter], room / 2);
    lengths[1 - shorter] = room - lengths[shorter];
    return lengths;
}

} // namespace

Truncation Truncation::of(const Json& component) {
    if (component.is_null())
        return {};
    const auto length = setting<std::int64_t>(component, "max_length");
    if (length < 0)
        fail("the max_length {} is negative", length);
    return {length,
            static_cast<Strategy>(
                choiceSetting(component, "strategy", {"LongestFirst", "OnlyFirst", "OnlySecond"})),
            findSetting(component, "direction") &&
                choiceSetting(component, "direction", {"Right", "Left"}) == 1};
}

bool Truncation::apply(std::span<TokenizedText> texts, std::size_t specialCount) const {
    if (!maxLength)
        return false;
    if (std::cmp_less(*maxLength, specialCount))
        fail("a maximum length of {} is too short for {}", *maxLength,
             formatCount(static_cast<std::int64_t>(specialCount), "special token"));
    const std::size_t room = *maxLength - specialCount;
    PairLengths lengths{texts[0].ids.size(), texts.size() > 1 ? texts[1].ids.size() : 0};
    if (lengths[0] + lengths[1] <= room)
        return false;

    if (room == 0) {
        lengths = {};
    } else if (strategy == Strategy::LongestFirst) {
        for (std::size_t i = 0; i < texts.size(); ++i)
            lengths[i] = lengthAtStop(texts[i], *maxLength, cutsStart);
        lengths = shareRoom(lengths, room);
    } else {
        const std::size_t cut = strategy == Strategy::OnlyFirst ? 0 : 1;
        if (cut == texts.size())
            fail("the text is too long, and the tokenizer truncates only the second text of a pair");
        if (lengths[1 - cut] >= room)
            fail("the pair does not fit in {}, because the tokenizer truncates only its {} text",
                 formatCount(*maxLength, "token"), cut == 0 ? "first" : "second");
        lengths[cut] = room - lengths[1 - cut];
    }
    for (std::size_t i = 0; i < texts.size(); ++i) {
        TokenIds& ids = texts[i].ids;
        const auto excess = static_cast<std::ptrdiff_t>(ids.size() - std::min(ids.size(), lengths[i]));
        const auto first = cutsStart ? ids.begin() : ids.end() - excess;
        ids.erase(first, first + excess);
    }
    return true;
}

} // namespace ty::tokenizing
