#include "engine/core/aligned_bytes.h"

#include "engine/core/os/memory_limit.h"

#include <new>
#include <sys/mman.h>

namespace ty {

AlignedBytes::AlignedBytes(std::size_t size) {
    requireMemory(size, "a tensor");
    data_ = {static_cast<std::byte*>(::operator new(size, std::align_val_t{bufferAlignment})), Release{size}};
    countHeldBytes(static_cast<std::int64_t>(size));
#ifdef MADV_HUGEPAGE
    // Huge pages avoid TLB misses in kernels that stride through a large buffer. If madvise fails, only speed
    // is lost.
    constexpr std::size_t hugePage = std::size_t{2} << 20U;
    void* start = data_.get();
    if (std::align(hugePage, hugePage, start, size))
        ::madvise(start, size / hugePage * hugePage, MADV_HUGEPAGE);
#endif
}

void AlignedBytes::Release::operator()(std::byte* data) const {
    countHeldBytes(-static_cast<std::int64_t>(size));
    ::operator delete(data, std::align_val_t{bufferAlignment});
}

} // namespace ty
