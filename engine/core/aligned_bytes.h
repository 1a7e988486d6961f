#pragma once

#include <cstddef>
#include <memory>

namespace ty {

/// One cache line, and the widest vector register.
inline constexpr std::size_t bufferAlignment = 64;

/// Uninitialised memory that vector kernels can use.
class AlignedBytes {
public:
    AlignedBytes() = default;

    /// Throws Error if there is not that much memory.
    explicit AlignedBytes(std::size_t size);

    std::byte* data() const { return data_.get(); }
    std::size_t size() const { return data_ ? data_.get_deleter().size : 0; }

private:
    struct Release {
        std::size_t size;
        void operator()(std::byte* data) const;
    };
    std::unique_ptr<std::byte, Release> data_;
};

} // namespace ty
