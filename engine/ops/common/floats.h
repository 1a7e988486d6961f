#pragma once

#include "engine/core/os/thread_team.h"
#include "engine/ir/operator.h"

/// Buffer accessors for kernels that compute in double, so that one copy of the code serves f32 and f64.
namespace ty::ops {

class FloatReader {
public:
    FloatReader(ElementType element, const std::byte* data)
        : isWide_(element == ElementType::F64), data_(data) {}

    /// False for an absent input.
    explicit operator bool() const { return data_ != nullptr; }
    double operator[](std::int64_t at) const {
        return isWide_ ? reinterpret_cast<const double*>(data_)[at]
                       : reinterpret_cast<const float*>(data_)[at];
    }

private:
    bool isWide_;
    const std::byte* data_;
};

class FloatWriter {
public:
    FloatWriter(ElementType element, std::byte* data) : element_(element), data_(data) {}

    /// False for an output or a gradient that is not needed.
    explicit operator bool() const { return data_ != nullptr; }
    void set(std::int64_t at, double value) const {
        if (element_ == ElementType::F64)
            reinterpret_cast<double*>(data_)[at] = value;
        else
            reinterpret_cast<float*>(data_)[at] = static_cast<float>(value);
    }
    void add(std::int64_t at, double value) const { set(at, FloatReader(element_, data_)[at] + value); }

    /// Adds `count` values of a buffer of the same type, from `from` on.
    void addRun(std::int64_t at, const std::byte* values, std::int64_t from, std::int64_t count) const {
        const auto addAll = [&]<class T>(T* sums) {
            const T* terms = reinterpret_cast<const T*>(values) + from;
#pragma omp simd
            for (std::int64_t index = 0; index < count; ++index)
                sums[index] += terms[index];
        };
        if (element_ == ElementType::F64)
            addAll(reinterpret_cast<double*>(data_) + at);
        else
            addAll(reinterpret_cast<float*>(data_) + at);
    }

private:
    ElementType element_;
    std::byte* data_;
};

/// A kernel's buffers, all of one float type.
struct FloatBuffers {
    ElementType element;
    const KernelBuffers& raw;

    FloatReader in(int port) const { return {element, raw.in<std::byte>(port)}; }
    FloatWriter out(int port = 0) const { return {element, raw.out<std::byte>(port)}; }
};

struct FloatBackwardBuffers {
    ElementType element;
    const BackwardBuffers& raw;

    FloatReader in(int port) const { return {element, raw.in<std::byte>(port)}; }
    FloatReader output() const { return {element, raw.output<std::byte>()}; }
    FloatReader gradOutput() const { return {element, raw.gradOutput<std::byte>()}; }
    FloatWriter gradient(int port = 0) const { return {element, raw.gradient<std::byte>(port)}; }
};

template <class Compute>
Kernel onFloats(ElementType element, Compute compute) {
    return [element, compute = std::move(compute)](const KernelBuffers& raw) mutable {
        compute(FloatBuffers{element, raw});
    };
}

template <class Compute>
BackwardKernel backwardOnFloats(ElementType element, Compute compute) {
    return [element, compute = std::move(compute)](const BackwardBuffers& raw) mutable {
        compute(FloatBackwardBuffers{element, raw});
    };
}

/// Below this many elements, starting threads costs more than it saves.
inline constexpr std::int64_t leastParallelElements = 1 << 14;

/// Splits `count` elements into runs and calls `work(start, length)` for each. The runs are shared among the
/// threads if there are enough elements.
template <class Work>
void forEachRun(std::int64_t count, const Work& work) {
    constexpr std::int64_t length = 1 << 12;
    if (count < leastParallelElements)
        return work(0, count);
    forEachIndex((count + length - 1) / length, true,
                 [&](std::int64_t run) { work(run * length, std::min(length, count - run * length)); });
}

/// What `measure(start, length)` gives for each of a few parts of the elements, and zero for the rest. The
/// parts do not depend on the threads, so neither does a sum of them.
template <class Measure>
auto measuresOfParts(std::int64_t count, const Measure& measure) {
    constexpr std::int64_t mostParts = 32;
    const std::int64_t parts = std::clamp<std::int64_t>(2 * count / leastParallelElements, 1, mostParts);
    std::array<decltype(measure(count, count)), mostParts> measures{};
    forEachTask(parts, teamSize(), [&](std::int64_t part, int) {
        const std::int64_t start = startOfPart(part, parts, count);
        measures[part] = measure(start, startOfPart(part + 1, parts, count) - start);
    });
    return measures;
}

} // namespace ty::ops
