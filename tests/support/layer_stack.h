#pragma once

#include "engine/core/random.h"
#include "tests/support/sketch.h"

namespace ty::test {

/// Draws the layers of a network. Each function adds nodes after `source`, and returns the name of the last.
class LayerStack {
public:
    explicit LayerStack(std::uint64_t seed) : random_(seed) {}

protected:
    std::int64_t upTo(std::int64_t most) { return random_.integer(1, most); }
    bool tosses() { return upTo(2) == 1; }

    template <class T>
    T pick(const std::vector<T>& choices) {
        return choices[upTo(std::ssize(choices)) - 1];
    }

    Extents extentsOf(const std::string& name) const;
    std::string input(const Extents& extents);
    /// One size that stays open is enough for the native kernels to take every case that they can.
    std::string openInput();
    std::string add(const std::string& op, const std::string& sources, const std::string& attributes = {});
    /// With lists of integers on the ports after the first.
    std::string with(const std::string& op, const std::string& source, const std::vector<Integers>& settings);
    std::string withOperand(const std::string& op, const std::string& source, const Extents& extents,
                            double low = 0.5, double high = 1.5);
    void bindDrawn(const std::string& name, int port, const Extents& extents, double low, double high);
    std::string linear(const std::string& source, std::int64_t units);
    std::string withTail(std::string source, std::int64_t channelAxis);
    std::string convolution(const std::string& source, std::int64_t filters, std::int64_t groups,
                            const std::string& window);
    /// Square, and padded unevenly where the picture is large enough.
    std::string windowOn(const std::string& source, std::int64_t side, std::int64_t stride);
    std::string depthwise(const std::string& source);
    /// Its padding always leaves a result, in whichever direction the window is used.
    std::string anyWindowOn(const std::string& source, std::int64_t mostDilation, bool isTransposed = false);
    std::string anyFiltersOn(const std::string& source);
    std::string dilated(const std::string& source);
    std::string transposed(const std::string& source);
    std::string pooled(const std::string& source);
    std::string resampled(const std::string& source);
    std::string shuffled(const std::string& source);
    std::string anyConvolution(const std::string& source);
    std::string anyView(const std::string& source);
    Graph finish(const Texts& outputs);

    Sketch& sketch() { return sketch_; }

private:
    Random random_;
    Sketch sketch_;
};

} // namespace ty::test
