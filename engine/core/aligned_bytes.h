#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace ty {

/// One cache line, and the widest vector register.
inline constexpr std::size_t bufferAlignment = 64;

/// Uninitialised memory that vector kernels can use.
class AlignedBytes {
public:
    AlignedBytes() = default;
    explicit AlignedBytes(std::size_t size);

    std::byte* data() const { return data_.get(); }
    std::size_t size() const { return size_; }

private:
    struct Release {
        void operator()(std::byte* data) const { ::operator delete(data, std::align_val_t{bufferAlignment}); }
    };
    std::unique_ptr<std::byte, Release> data_;
    std::size_t size_ = 0;
};

} // namespace ty
