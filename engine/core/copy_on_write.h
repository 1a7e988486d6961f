#pragma once

#include <atomic>
#include <memory>

namespace ty {

/// A value whose copies share their storage until one of them is written to.
template <class T>
class CopyOnWrite {
public:
    const T& operator*() const {
        static const T empty;
        return value_ ? *value_ : empty;
    }
    const T* operator->() const { return &**this; }

    /// Copies the value first if it is shared, so references taken earlier may still show the old contents.
    T& writable() {
        if (value_.use_count() != 1)
            value_ = std::make_shared<T>(**this);
        // Another thread may have just read from a copy and dropped it.
        std::atomic_thread_fence(std::memory_order_acquire);
        return *value_;
    }

private:
    std::shared_ptr<T> value_;
};

} // namespace ty
