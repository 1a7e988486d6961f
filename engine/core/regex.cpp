#include "engine/core/regex.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>
#include <array>
#include <mutex>

#include <oniguruma.h>

namespace ty {
namespace {

constexpr std::size_t maxPatternBytes = 64U << 10U;
constexpr std::size_t maxPatternStack = 16U << 20U;

/// How often an expression may backtrack in a text, beyond a little for each match.
constexpr std::size_t maxRetries = 100'000;
constexpr std::size_t maxRetriesPerByte = 256;

const OnigUChar* onigBytes(std::string_view text) {
    return reinterpret_cast<const OnigUChar*>(text.empty() ? "" : text.data());
}

std::string onigMessage(int status, OnigErrorInfo details = {}) {
    std::array<OnigUChar, ONIG_MAX_ERROR_MESSAGE_LEN> message{};
    const int length = onig_error_code_to_str(message.data(), status, &details);
    // It may quote a part of the expression that ends inside a character.
    std::ranges::replace_if(message, [](OnigUChar byte) { return byte >= 0x80; }, '?');
    return {message.begin(), message.begin() + length};
}

OnigSyntaxType* onigSyntax(RegexSyntax syntax) {
    static OnigSyntaxType re2 = [] {
        OnigSyntaxType perl = *ONIG_SYNTAX_PERL_NG;
        perl.op2 |= ONIG_SYN_OP2_ESC_V_VTAB | ONIG_SYN_OP2_QMARK_CAPITAL_P_NAME;
        perl.options |= ONIG_OPTION_WORD_IS_ASCII | ONIG_OPTION_DIGIT_IS_ASCII | ONIG_OPTION_SPACE_IS_ASCII |
                        ONIG_OPTION_POSIX_IS_ASCII;
        return perl;
    }();
    return syntax == RegexSyntax::Re2       ? &re2
           : syntax == RegexSyntax::Literal ? ONIG_SYNTAX_ASIS
                                            : ONIG_SYNTAX_ONIGURUMA;
}

} // namespace

Regex::Regex(std::string_view source, RegexSyntax syntax) {
    if (source.size() > maxPatternBytes)
        fail("a pattern is longer than {}", formatCount(maxPatternBytes, "byte"));

    // Compiling uses Oniguruma's global state.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    OnigEncoding encoding = ONIG_ENCODING_UTF8;
    [[maybe_unused]] static const int initialised = onig_initialize(&encoding, 1);

    OnigRegex compiled = nullptr;
    OnigErrorInfo details{};
    const int status = onig_new(&compiled, onigBytes(source), onigBytes(source) + source.size(),
                                ONIG_OPTION_NONE, encoding, onigSyntax(syntax), &details);
    if (status != ONIG_NORMAL)
        fail("the regular expression '{}' is not valid: {}", source, onigMessage(status, details));
    compiled_.reset(compiled, onig_free);
}

RegexSearch::RegexSearch(const Regex& regex, std::string_view text)
    : compiled_(regex.compiled_.get()),
      text_(text),
      retriesLeft_(maxRetries + maxRetriesPerByte * text.size()),
      region_(onig_region_new(), [](OnigRegion* region) { onig_region_free(region, 1); }),
      limits_(onig_new_match_param(), onig_free_match_param) {
    if (!region_ || !limits_)
        throw std::bad_alloc();
    onig_set_match_stack_limit_size_of_match_param(limits_.get(), maxPatternStack);
    onig_set_retry_limit_in_match_of_match_param(limits_.get(), 0);
}

/// Oniguruma does not say how often it backtracked. So an attempt starts with a small limit that is free, and
/// pays for each larger one that it needs.
template <class Attempt>
int RegexSearch::withinBudget(const Attempt& attempt) {
    constexpr std::size_t freeRetries = 256;
    for (std::size_t retries = freeRetries;;) {
        onig_set_retry_limit_in_search_of_match_param(limits_.get(), retries);
        const int status = attempt();
        if (status >= ONIG_MISMATCH)
            return status;
        if (status != ONIGERR_RETRY_LIMIT_IN_SEARCH_OVER && status != ONIGERR_RETRY_LIMIT_IN_MATCH_OVER)
            fail("a regular expression failed on this text: {}", onigMessage(status));
        retries *= 4;
        if (retries > retriesLeft_)
            fail("a regular expression backtracks too much on this text");
        retriesLeft_ -= retries;
    }
}

RegexMatch RegexSearch::checked(RegexMatch match, std::size_t position) const {
    const auto isBoundary = [&](std::size_t at) {
        return at == text_.size() || (at < text_.size() && !isContinuation(text_[at]));
    };
    if (match.begin < position || match.end < match.begin || !isBoundary(match.begin) ||
        !isBoundary(match.end))
        fail("a regular expression matches backwards, or inside a character");
    return match;
}

int RegexSearch::matchAt(std::size_t position, unsigned options) {
    const OnigUChar* begin = onigBytes(text_);
    return withinBudget([&] {
        return onig_match_with_param(compiled_, begin, begin + text_.size(), begin + position, region_.get(),
                                     options, limits_.get());
    });
}

std::optional<RegexMatch> RegexSearch::firstFrom(std::size_t position) {
    const OnigUChar* begin = onigBytes(text_);
    const OnigUChar* end = begin + text_.size();
    const int status = withinBudget([&] {
        return onig_search_with_param(compiled_, begin, end, begin + position, end, region_.get(),
                                      ONIG_OPTION_NONE, limits_.get());
    });
    if (status == ONIG_MISMATCH)
        return std::nullopt;
    return checked({static_cast<std::size_t>(region_->beg[0]), static_cast<std::size_t>(region_->end[0])},
                   position);
}

std::optional<RegexMatch> RegexSearch::longestFrom(std::size_t position) {
    const std::optional<RegexMatch> first = firstFrom(position);
    if (!first)
        return std::nullopt;
    const int length = std::max(matchAt(first->begin, ONIG_OPTION_FIND_LONGEST), 0);
    return checked({first->begin, std::max(first->end, first->begin + length)}, position);
}

bool RegexSearch::matchesWholeText() { return matchAt(0, ONIG_OPTION_MATCH_WHOLE_STRING) != ONIG_MISMATCH; }

} // namespace ty
