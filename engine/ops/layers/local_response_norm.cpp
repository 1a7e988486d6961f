#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"

#include <cmath>

namespace ty::ops {
namespace {

/// Iterates over the neighbouring channels of an element, and computes its divisor from them.
class Neighbourhood {
public:
    explicit Neighbourhood(const NodeContext& context)
        : split_(splitAtAxis(context.extents(0), 1)),
          size_(context.integer("size")),
          scale_(context.real("alpha") / static_cast<double>(size_)),
          bias_(context.real("bias")) {}

    std::int64_t count() const { return split_.outer * split_.length * split_.inner; }
    double scale() const { return scale_; }

    template <class Visit>
    void run(std::int64_t at, const Visit& visit) const {
        const std::int64_t channel = at / split_.inner % split_.length;
        // An even window has its extra channel after the centre.
        const std::int64_t last = std::min(size_ / 2, split_.length - 1 - channel);
        for (std::int64_t offset = -std::min((size_ - 1) / 2, channel); offset <= last; ++offset)
            visit(at + offset * split_.inner);
    }

    /// The divisor, before it is raised to the power beta.
    template <class T>
    double base(const T* input, std::int64_t at) const {
        double squares = 0;
        run(at, [&](std::int64_t neighbour) { squares += double{input[neighbour]} * input[neighbour]; });
        return bias_ + scale_ * squares;
    }

private:
    AxisSplit split_;
    std::int64_t size_;
    double scale_;
    double bias_;
};

template <class T>
Kernel localResponseKernel(const NodeContext& context) {
    return
        [around = Neighbourhood(context), beta = double{context.real("beta")}](const KernelBuffers& buffers) {
            const T* input = buffers.in<T>(0);
            for (std::int64_t at = 0; at < around.count(); ++at)
                buffers.out<T>()[at] = static_cast<T>(input[at] / std::pow(around.base(input, at), beta));
        };
}

template <class T>
BackwardKernel localResponseBackward(const NodeContext& context) {
    return [around = Neighbourhood(context),
            beta = double{context.real("beta")}](const BackwardBuffers& buffers) {
        const T* input = buffers.in<T>(0);
        T* gradient = buffers.gradient<T>();
        for (std::int64_t at = 0; at < around.count(); ++at) {
            const double base = around.base(input, at);
            const double direct = buffers.gradOutput<T>()[at] / std::pow(base, beta);
            const double viaBase = -2 * beta * around.scale() * input[at] * direct / base;
            gradient[at] += static_cast<T>(direct);
            around.run(at, [&](std::int64_t neighbour) {
                gradient[neighbour] += static_cast<T>(viaBase * input[neighbour]);
            });
        }
    };
}

} // namespace

void addLocalResponseNorm(Registry& registry) {
    registry.add({
        .type = "LRN",
        .title = "Local response norm",
        .namePrefix = "lrn",
        .category = Category::Normalise,
        .aliases = {"LocalResponseNorm", "SpatialCrossMapLRN"},
        .help = "Divides each value by (bias + alpha / size × the sum of squares over nearby channels) to "
                "the power beta.",
        .inputs = {{"X"}},
        .attributes = {{.name = "size",
                        .label = "Size",
                        .initial = std::int64_t{5},
                        .help = "How many channels each sum covers."},
                       realAttribute("alpha", "Alpha", 1e-4F, "Scales the sum of squares."),
                       realAttribute("beta", "Beta", 0.75F, "The exponent."),
                       realAttribute("bias", "Bias", 1, "Added to the scaled sum.")},
        .infer =
            [](const NodeContext& context) {
                requireFloat(context);
                requireChannels(context, 0);
                positive(context, "size");
                return Types{context.type(0)};
            },
        .kernel =
            forFloats([]<class T>(T, const NodeContext& context) { return localResponseKernel<T>(context); }),
        .flops =
            [](const NodeContext& context) {
                return flopsPerInputElement(2 * static_cast<double>(context.integer("size")) + 4)(context);
            },
        .gradient = byKernel({.inputs = {0}}),
        .backward = forFloats(
            []<class T>(T, const NodeContext& context) { return localResponseBackward<T>(context); }),
    });
}

} // namespace ty::ops
