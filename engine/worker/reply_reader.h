#pragma once

#include "engine/worker/codec.h"

namespace ty {

/// Gathers a worker's output into replies, for a client of either kind.
class ReplyReader {
public:
    void append(std::string_view bytes) { unread_ += bytes; }

    /// Empty until a whole reply has arrived. Throws Error if the output is not that of this version's
    /// worker.
    std::optional<Reply> next();

private:
    bool takeGreeting();

    MessageCodec codec_;
    std::string unread_;
    bool isGreeted_ = false;
};

} // namespace ty
