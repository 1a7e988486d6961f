#include "engine/text/splitter.h"

namespace ty::tokenizing {

void Splitter::addMatch(std::size_t begin, std::size_t end) {
    if (begin > pendingEnd_)
        addStretch(begin, isInverted_);
    addStretch(end, !isInverted_);
}

void Splitter::finish() {
    if (pendingEnd_ < piece_.text.size())
        addStretch(piece_.text.size(), isInverted_);
    flush();
}

void Splitter::addStretch(std::size_t end, bool isDelimiter) {
    if (!joinsPending(isDelimiter))
        flush();
    pendingEnd_ = end;
    wasDelimiter_ = isDelimiter;
    if (isDelimiter && behavior_ == SplitBehavior::Removed)
        pendingBegin_ = end;
}

bool Splitter::joinsPending(bool isDelimiter) const {
    switch (behavior_) {
    case SplitBehavior::MergedWithPrevious: return isDelimiter && !wasDelimiter_;
    case SplitBehavior::MergedWithNext: return !isDelimiter && wasDelimiter_;
    case SplitBehavior::Contiguous: return isDelimiter == wasDelimiter_;
    default: return false;
    }
}

void Splitter::flush() {
    if (pendingBegin_ < pendingEnd_)
        take_(piece_.slice(pendingBegin_, pendingEnd_));
    pendingBegin_ = pendingEnd_;
}

} // namespace ty::tokenizing
