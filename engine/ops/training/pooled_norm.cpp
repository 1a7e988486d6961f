// The portable kernels store the norm's whole result, which only the native ones avoid.

#include "engine/ops/training/pooled_norm.h"

#include "engine/ops/common/rules.h"

namespace ty::ops {
namespace {

/// Normalises an input, and finds the first largest value in each window.
class WindowSearch {
public:
    WindowSearch(const NodeContext& context, Kernel norm)
        : norm_(std::move(norm)),
          input_(context.extents(0)),
          result_(context.outputExtents()),
          height_(context.integer("height")),
          width_(context.integer("width")) {}

    std::int64_t channels() const { return input_[1]; }
    std::int64_t inputSize() const { return elementCount(input_); }

    /// Calls `visit(result's index, input's index, value)` for each window.
    template <class Visit>
    void run(KernelBuffers buffers, const Visit& visit) const {
        std::vector<float> values(inputSize());
        buffers.outputs[0] = reinterpret_cast<std::byte*>(values.data());
        norm_(buffers);
        for (std::int64_t window = 0; window < elementCount(result_); ++window) {
            const std::int64_t row = window / result_[3];
            const std::int64_t corner =
                (row / result_[2] * input_[2] + row % result_[2] * height_) * input_[3] +
                window % result_[3] * width_;
            std::int64_t largest = corner;
            for (std::int64_t tap = 1; tap < height_ * width_; ++tap) {
                const std::int64_t at = corner + tap / width_ * input_[3] + tap % width_;
                largest = values[at] > values[largest] ? at : largest;
            }
            visit(window, largest, values[largest]);
        }
    }

private:
    Kernel norm_;
    Extents input_;
    Extents result_;
    std::int64_t height_;
    std::int64_t width_;
};

BackwardKernel pooledNormBackward(const WindowSearch& search, const BackwardKernel& reverseNorm) {
    return [=](const BackwardBuffers& buffers) {
        std::vector<std::byte> statistics(search.channels() * sizeof(float));
        std::vector<float> spread(search.inputSize());
        // The shift moves no maximum, so it is left out.
        search.run({{buffers.in<std::byte>(0), buffers.in<std::byte>(1)},
                    {nullptr, statistics.data(), statistics.data()}},
                   [&](std::int64_t window, std::int64_t at, float) {
                       spread[at] = buffers.gradOutput<float>()[window];
                   });
        std::vector inputs(buffers.inputs.begin(), buffers.inputs.end());
        inputs.back() = reinterpret_cast<const std::byte*>(spread.data());
        reverseNorm({inputs, buffers.gradients});
    };
}

} // namespace

Operator pooledNormOf(const Operator& norm) {
    Operator definition = norm;
    definition.type = own::pooledNorm.type;
    definition.attributes.push_back(integerAttribute("height", "", 1, {}));
    definition.attributes.push_back(integerAttribute("width", "", 1, {}));
    definition.infer = [infer = norm.infer](const NodeContext& context) {
        Types types = infer(context);
        Shape& shape = types[0].shape;
        shape[2] = floorDivide(shape[2], context.integer("height"));
        shape[3] = floorDivide(shape[3], context.integer("width"));
        return types;
    };
    definition.kernel = [kernel = norm.kernel](const NodeContext& context) -> Kernel {
        return [search = WindowSearch(context, kernel(context))](const KernelBuffers& buffers) {
            search.run(buffers, [&](std::int64_t window, std::int64_t, float value) {
                buffers.out<float>()[window] = value;
            });
        };
    };
    definition.backward = [kernel = norm.kernel, backward = norm.backward](const NodeContext& context) {
        return pooledNormBackward({context, kernel(context)}, backward(context));
    };
    return definition;
}

} // namespace ty::ops
