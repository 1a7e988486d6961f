#include "engine/data/inputs/phonemes.h"

#include "engine/core/error.h"
#include "engine/core/os/child_process.h"

#include <algorithm>
#include <unicode/normalizer2.h>

namespace ty {
namespace {

constexpr std::string_view clauseEnds = ",.;:!?";

std::string pronounced(std::string_view clause, const std::string& voice) {
    // The name comes from a model's file, and espeak-ng would take a path for one too.
    if (voice.empty() ||
        voice.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
        fail("'{}' is not the name of a voice of eSpeak NG", voice);
    std::optional<ChildProcess> speaker;
    try {
        speaker.emplace(Texts{"espeak-ng", "-q", "--ipa", "-v", voice, "--", std::string(clause)},
                        ChildProcess::Ties::None);
    } catch (const Error&) {
        fail("this voice takes phonemes; install the program espeak-ng, which pronounces text, or type them, "
             "as in "
             "[[həlˈəʊ]]");
    }
    std::string spoken;
    for (std::string more; !(more = speaker->read()).empty();)
        spoken += more;
    if (const ChildProcess::Exit exit = speaker->wait(); exit.code != 0)
        fail("espeak-ng failed: {}", trimmed(exit.errorOutput));
    // A word of another language comes between marks such as (en) and (fr).
    for (std::size_t open = 0; (open = spoken.find('(')) != std::string::npos;)
        spoken.erase(open, std::min(spoken.find(')', open), spoken.size()) - open + 1);
    return join(split(trimmed(spoken), '\n'), " ");
}

/// espeak-ng drops punctuation, which the voice needs for its pauses, so each clause is pronounced by itself.
Texts pronouncedClauses(std::string_view text, const std::string& voice) {
    Texts clauses;
    while (!(text = trimmed(text)).empty()) {
        std::size_t end = text.find_first_of(clauseEnds);
        while (end < text.size() - 1 && !trimmed(text.substr(end + 1, 1)).empty())
            end = text.find_first_of(clauseEnds, end + 1);
        end = std::min(end, text.size());
        const std::string_view words = trimmed(text.substr(0, end));
        clauses.push_back((words.empty() ? "" : pronounced(words, voice)).append(text.substr(end, 1)));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return clauses;
}

std::string phonemesOfText(std::string_view text, const std::string& voice) {
    Texts parts;
    while (!text.empty()) {
        const std::size_t open = std::min(text.find("[["), text.size());
        std::ranges::move(pronouncedClauses(text.substr(0, open), voice), std::back_inserter(parts));
        if (open == text.size())
            break;
        const std::size_t close = text.find("]]", open);
        if (close == std::string_view::npos)
            fail("the phonemes after [[ have no ]]");
        parts.emplace_back(trimmed(text.substr(open + 2, close - open - 2)));
        text.remove_prefix(close + 2);
    }
    return join(parts, " ");
}

} // namespace

Integers phonemeIdsOf(std::string_view text, const std::string& voice, const Texts& phonemes) {
    constexpr std::size_t mostSpokenBytes = 4'096;
    if (text.size() > mostSpokenBytes)
        fail("a voice speaks at most {} at once", formatCount(mostSpokenBytes, "byte"));
    const auto idOf = [&](const std::string& phoneme) {
        const auto found = std::ranges::find(phonemes, phoneme);
        if (found == phonemes.end())
            fail("the voice has no phoneme '{}'", phoneme);
        return found - phonemes.begin();
    };
    UErrorCode status = U_ZERO_ERROR;
    const icu::UnicodeString letters = icu::Normalizer2::getNFDInstance(status)->normalize(
        icu::UnicodeString::fromUTF8(phonemesOfText(text, voice)), status);
    // Piper marks the start and the end, and puts a pause after each phoneme.
    Integers ids{idOf("^"), idOf("_")};
    for (std::int32_t at = 0; at < letters.length(); at = letters.moveIndex32(at, 1)) {
        std::string letter;
        ids.insert(ids.end(),
                   {idOf(icu::UnicodeString(letters.char32At(at)).toUTF8String(letter)), idOf("_")});
    }
    ids.push_back(idOf("$"));
    return ids;
}

} // namespace ty
