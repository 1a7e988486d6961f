#pragma once

#include "engine/worker/codec.h"

namespace ty {

/// Assembles a worker's output bytes into replies. Both the window and the commands use it.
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
