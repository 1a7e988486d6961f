#include "engine/runtime/arena.h"

#include "engine/core/aligned_bytes.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace ty {
namespace {

/// A best-fit allocator over offsets, which grows at its end.
class FreeList {
public:
    std::size_t take(std::size_t bytes) {
        const auto best = bySize_.lower_bound({bytes, 0});
        if (best == bySize_.end())
            return grow(bytes);
        const std::size_t offset = best->second;
        if (const std::size_t size = removeHole(offset); size > bytes)
            addHole(offset + bytes, size - bytes);
        return offset;
    }

    void release(std::size_t offset, std::size_t bytes) {
        if (holes_.contains(offset + bytes))
            bytes += removeHole(offset + bytes);
        const std::size_t start = startOfHoleBefore(offset);
        addHole(start, start < offset ? removeHole(start) + bytes : bytes);
    }

    std::size_t end() const { return end_; }

private:
    std::size_t grow(std::size_t bytes) {
        const std::size_t offset = startOfHoleBefore(end_);
        if (offset < end_)
            removeHole(offset);
        end_ = offset + bytes;
        return offset;
    }

    /// Returns `offset` itself if no hole ends there.
    std::size_t startOfHoleBefore(std::size_t offset) const {
        const auto later = holes_.lower_bound(offset);
        if (later == holes_.begin())
            return offset;
        const auto [start, size] = *std::prev(later);
        return start + size == offset ? start : offset;
    }

    void addHole(std::size_t offset, std::size_t size) {
        holes_.emplace(offset, size);
        bySize_.emplace(size, offset);
    }

    std::size_t removeHole(std::size_t offset) {
        const std::size_t size = holes_.extract(offset).mapped();
        bySize_.erase({size, offset});
        return size;
    }

    std::map<std::size_t, std::size_t> holes_; ///< Sizes by offset.
    std::set<std::pair<std::size_t, std::size_t>> bySize_;
    std::size_t end_ = 0;
};

/// An allocator that reuses only blocks of exactly the requested size, the most recently released first.
class SizeClasses {
public:
    std::size_t take(std::size_t bytes) {
        std::vector<std::size_t>& idle = idle_[bytes];
        if (idle.empty())
            return std::exchange(end_, end_ + bytes);
        const std::size_t offset = idle.back();
        idle.pop_back();
        return offset;
    }

    void release(std::size_t offset, std::size_t bytes) { idle_[bytes].push_back(offset); }
    std::size_t end() const { return end_; }

private:
    std::map<std::size_t, std::vector<std::size_t>> idle_; ///< Offsets by size.
    std::size_t end_ = 0;
};

template <class Allocator>
ArenaPlan planWith(const std::vector<BufferLife>& buffers) {
    // Within a step, allocations sort before releases, so that its outputs never overlap its inputs.
    std::vector<std::tuple<std::size_t, bool, std::size_t>> events;
    for (std::size_t index = 0; index < buffers.size(); ++index) {
        if (buffers[index].bytes > 0) {
            events.emplace_back(buffers[index].firstStep, false, index);
            events.emplace_back(buffers[index].lastStep, true, index);
        }
    }
    std::ranges::sort(events);

    ArenaPlan plan{std::vector<std::size_t>(buffers.size())};
    Allocator memory;
    for (const auto& [step, releases, index] : events) {
        const std::size_t bytes =
            (buffers[index].bytes + bufferAlignment - 1) / bufferAlignment * bufferAlignment;
        if (releases)
            memory.release(plan.offsets[index], bytes);
        else
            plan.offsets[index] = memory.take(bytes);
    }
    plan.bytes = memory.end();
    return plan;
}

} // namespace

ArenaPlan planArena(const std::vector<BufferLife>& buffers, bool hasBackward) {
    if (!hasBackward)
        return planWith<FreeList>(buffers);
    // Threads divide buffers of equal size in the same way, so reusing them keeps each cache line on one
    // core. Best-fit packing moves cache lines between cores, which slows training if the arena fits in the
    // caches.
    constexpr std::size_t mostCachedBytes = std::size_t{48} << 20U;
    ArenaPlan plan = planWith<SizeClasses>(buffers);
    return plan.bytes <= mostCachedBytes ? plan : planWith<FreeList>(buffers);
}

} // namespace ty
