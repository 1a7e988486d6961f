#include "engine/text/text_stream.h"

namespace ty {
namespace {

/// A character has at most four bytes, and so at most four tokens.
constexpr std::size_t mostTokensInCharacter = 4;

} // namespace

TextStream::TextStream(Tokenizer tokenizer, std::span<const std::int64_t> before)
    : tokenizer_(std::move(tokenizer)),
      run_(before.end() - std::min<std::ptrdiff_t>(std::ssize(before), mostTokensInCharacter), before.end()) {
    while (!run_.empty() && tokenizer_.decode(run_).starts_with("\ufffd"))
        run_.erase(run_.begin());
    givenTokens_ = run_.size();
    givenBytes_ = tokenizer_.decode(run_).size();
}

std::string TextStream::add(std::int64_t id) {
    constexpr std::size_t mostHeldBack = 8 * mostTokensInCharacter; // Bytes may never form a character.
    run_.push_back(id);
    const std::string text = tokenizer_.decode(run_);
    const bool waits = text.size() <= givenBytes_ || text.ends_with("\ufffd");
    return waits && run_.size() < givenTokens_ + mostHeldBack ? "" : finish();
}

std::string TextStream::finish() {
    std::string text = tokenizer_.decode(run_);
    // A broken sequence of bytes can change the text that was given already.
    while (givenBytes_ < text.size() && isContinuation(text[givenBytes_]))
        ++givenBytes_;
    text.erase(0, givenBytes_);
    run_.erase(run_.begin(), run_.begin() + static_cast<std::ptrdiff_t>(givenTokens_));
    givenTokens_ = run_.size();
    givenBytes_ = tokenizer_.decode(run_).size();
    return text;
}

} // namespace ty
