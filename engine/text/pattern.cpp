#include "engine/text/pattern.h"

#include "engine/core/text.h"
#include "engine/text/settings.h"

#include <array>
#include <mutex>

// Oniguruma's UChar would clash with ICU's.
#define ONIG_ESCAPE_UCHAR_COLLISION
#include <oniguruma.h>

namespace ty::tokenizing {
namespace {

const OnigUChar* onigBytes(std::string_view text) {
    return reinterpret_cast<const OnigUChar*>(text.empty() ? "" : text.data());
}

std::string onigMessage(int status, OnigErrorInfo details = {}) {
    std::array<OnigUChar, ONIG_MAX_ERROR_MESSAGE_LEN> message{};
    const int length = onig_error_code_to_str(message.data(), status, &details);
    return validUtf8({message.begin(), message.begin() + length});
}

/// The searches of one text, which share one budget for backtracking.
class PatternSearch {
public:
    PatternSearch(OnigRegex compiled, std::string_view text)
        : compiled_(compiled), text_(text), retriesLeft_(maxRetries + maxRetriesPerByte * text.size()) {
        if (!region_ || !limits_)
            throw std::bad_alloc();
        onig_set_match_stack_limit_size_of_match_param(limits_.get(), maxPatternStack);
        onig_set_retry_limit_in_match_of_match_param(limits_.get(), 0);
    }

    /// Oniguruma does not say how often it backtracked. So a search starts with a small limit that is free,
    /// and pays for each larger one that it needs.
    std::optional<std::pair<std::size_t, std::size_t>> firstFrom(std::size_t position) {
        constexpr std::size_t freeRetries = 256;
        std::size_t retries = freeRetries;
        int status = search(position, retries);
        while (status == ONIGERR_RETRY_LIMIT_IN_SEARCH_OVER || status == ONIGERR_RETRY_LIMIT_IN_MATCH_OVER) {
            retries *= 4;
            if (retries > retriesLeft_)
                fail("a regular expression of the tokenizer backtracks too much on this text");
            retriesLeft_ -= retries;
            status = search(position, retries);
        }
        if (status == ONIG_MISMATCH)
            return {};
        if (status < 0)
            fail("a regular expression of the tokenizer failed on this text: {}", onigMessage(status));
        const std::size_t begin = region_->beg[0];
        const std::size_t end = region_->end[0];
        if (begin < position || end < begin || !isBoundary(begin) || !isBoundary(end))
            fail("a regular expression of the tokenizer matches backwards, or inside a character");
        return std::pair(begin, end);
    }

private:
    int search(std::size_t position, std::size_t retries) {
        const OnigUChar* begin = onigBytes(text_);
        const OnigUChar* end = begin + text_.size();
        onig_set_retry_limit_in_search_of_match_param(limits_.get(), retries);
        return onig_search_with_param(compiled_, begin, end, begin + position, end, region_.get(),
                                      ONIG_OPTION_NONE, limits_.get());
    }

    bool isBoundary(std::size_t position) const {
        return position == text_.size() || (position < text_.size() && !isContinuation(text_[position]));
    }

    OnigRegex compiled_;
    std::string_view text_;
    std::size_t retriesLeft_;
    std::unique_ptr<OnigRegion, void (*)(OnigRegion*)> region_{
        onig_region_new(), [](OnigRegion* region) { onig_region_free(region, 1); }};
    std::unique_ptr<OnigMatchParam, void (*)(OnigMatchParam*)> limits_{onig_new_match_param(),
                                                                       onig_free_match_param};
};

} // namespace

Pattern::Pattern(std::string_view source, bool isLiteral) {
    if (source.size() > maxPatternBytes)
        fail("a pattern is longer than {}", formatCount(maxPatternBytes, "byte"));

    // Compiling uses Oniguruma's global state.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    OnigEncoding encoding = ONIG_ENCODING_UTF8;
    [[maybe_unused]] static const int initialised = onig_initialize(&encoding, 1);

    OnigRegex compiled = nullptr;
    OnigErrorInfo details{};
    const int status =
        onig_new(&compiled, onigBytes(source), onigBytes(source) + source.size(), ONIG_OPTION_NONE, encoding,
                 isLiteral ? ONIG_SYNTAX_ASIS : ONIG_SYNTAX_ONIGURUMA, &details);
    if (status != ONIG_NORMAL)
        fail("the regular expression '{}' is not valid: {}", source, onigMessage(status, details));
    compiled_.reset(compiled, onig_free);
}

Pattern Pattern::of(const Json& step) {
    const Json& pattern = step.at("pattern");
    return findSetting(pattern, "Regex") ? regex(setting<std::string>(pattern, "Regex"))
                                         : literal(setting<std::string>(pattern, "String"));
}

void Pattern::forEachMatch(std::string_view text, const MatchSink& take) const {
    if (text.empty())
        return;
    PatternSearch search(compiled_.get(), text);
    std::size_t position = 0;
    std::size_t lastEnd = std::string_view::npos;
    while (const auto match = search.firstFrom(position)) {
        const auto [begin, end] = *match;
        // An empty match does not count where the last match ended.
        if (end != lastEnd) {
            take(begin, end);
            position = lastEnd = end;
        } else if (position == text.size()) {
            return;
        } else {
            position = nextBoundary(text, position);
        }
    }
}

void Pattern::replace(Piece piece, std::string_view content, PieceWriter& writer) const {
    std::size_t done = 0;
    forEachMatch(piece.text, [&](std::size_t begin, std::size_t end) {
        writer.add(piece.slice(done, begin));
        writer.add(content, piece.leadBytes > 0 && end <= piece.leadBytes);
        done = end;
    });
    writer.add(piece.slice(done, piece.text.size()));
}

} // namespace ty::tokenizing
