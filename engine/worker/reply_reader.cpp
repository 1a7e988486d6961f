#include "engine/worker/reply_reader.h"

#include <utility>

namespace ty {

/// Skips any text before the greeting, because a remote shell's start-up files may print some.
bool ReplyReader::takeGreeting() {
    constexpr std::size_t mostChatter = 1 << 16;
    const std::size_t start = unread_.find(workerGreeting.substr(0, workerGreeting.find(',')));
    const std::size_t end = start == std::string::npos ? start : unread_.find('\n', start);
    if (end == std::string::npos && unread_.size() < mostChatter)
        return false;
    if (end == std::string::npos || unread_.compare(start, end + 1 - start, workerGreeting) != 0)
        fail("it is of another version of Tensoryard");
    unread_.erase(0, end + 1);
    return true;
}

std::optional<Reply> ReplyReader::next() {
    isGreeted_ = isGreeted_ || takeGreeting();
    if (!isGreeted_ || unread_.size() < frameLengthBytes || unread_.size() < frameSize(unread_))
        return std::nullopt;
    const std::size_t size = frameSize(unread_);
    const std::string bytes = std::exchange(unread_, unread_.substr(size));
    return codec_.decodeReply(std::string_view(bytes).substr(0, size));
}

} // namespace ty
