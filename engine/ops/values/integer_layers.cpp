// Matrix products and convolutions of int8 values. These kernels are exact, whereas oneDNN's saturate at 16
// bits on CPUs without VNNI.

#include "engine/core/os/thread_team.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/common/convolution.h"
#include "engine/ops/common/matrix.h"
#include "engine/ops/common/quantisation.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"
#include "engine/target/cpu_clones.h"

#include <algorithm>

namespace ty::ops {
namespace {

/// An int8 value minus its zero point.
using Centred = std::int16_t;

/// Sums wrap around, as ONNX allows.
using Sum = std::uint32_t;

constexpr std::int64_t rowsAtOnce = 4;

/// The dot products of `vector` with each of `rowsAtOnce` rows.
TY_FOR_EACH_CPU std::array<Sum, rowsAtOnce> dotRows(const Centred* vector, const Centred* rows,
                                                    std::int64_t depth) {
    Sum a = 0;
    Sum b = 0;
    Sum c = 0;
    Sum d = 0;
#pragma omp simd reduction(+ : a, b, c, d)
    for (std::int64_t at = 0; at < depth; ++at) {
        a += static_cast<Sum>(vector[at] * rows[at]);
        b += static_cast<Sum>(vector[at] * rows[depth + at]);
        c += static_cast<Sum>(vector[at] * rows[2 * depth + at]);
        d += static_cast<Sum>(vector[at] * rows[3 * depth + at]);
    }
    return {a, b, c, d};
}

/// result[i][j] is the dot product of left's row i and right's row j. `right` must have spare rows at its
/// end, because it is read `rowsAtOnce` rows at a time.
void multiplyRows(const Centred* left, std::int64_t leftRows, const Centred* right, std::int64_t rightRows,
                  std::int64_t depth, Sum* result) {
    constexpr std::int64_t leastParallelWork = 1 << 16;
    const std::int64_t groups = (rightRows + rowsAtOnce - 1) / rowsAtOnce;
    forEachIndex(groups, leftRows * rightRows * depth > leastParallelWork, [&](std::int64_t group) {
        const std::int64_t first = group * rowsAtOnce;
        for (std::int64_t row = 0; row < leftRows; ++row)
            std::copy_n(dotRows(left + row * depth, right + first * depth, depth).begin(),
                        std::min(rowsAtOnce, rightRows - first), result + row * rightRows + first);
    });
}

/// The ports of a node's operands and zero points. The defaults suit the operators that give i32, which have
/// no scales.
struct OperandPorts {
    int left = 0;
    int leftZero = 2;
    int right = 1;
    int rightZero = 3;
};

constexpr int leftScalePort = 1;
constexpr int rightScalePort = 4;
constexpr int resultScalePort = 6;
constexpr int resultZeroPort = 7;
constexpr int integerBiasPort = 8;

bool requantises(const NodeContext& context) {
    return context.traits().quantised == QuantisedRole::QuantisedLayer;
}
OperandPorts operandPorts(const NodeContext& context) {
    return requantises(context) ? OperandPorts{0, 2, 3, 5} : OperandPorts();
}

/// A port that holds one number for all rows or one for each. If absent, it reads as zero.
class PerRow {
public:
    PerRow(const NodeContext& context, int port)
        : port_(port),
          element_(context.has(port) ? context.element(port) : ElementType::U8),
          isShared_(!context.has(port) || elementCount(context.extents(port)) == 1) {}

    double at(const KernelBuffers& buffers, std::int64_t row) const {
        return buffers.in<std::byte>(port_)
                   ? loadElement(element_, buffers.inputs[port_], isShared_ ? 0 : row)
                   : 0;
    }

private:
    int port_;
    ElementType element_;
    bool isShared_;
};

/// Checks the operand types, and that each scale and zero point has one value or one for each row. Returns
/// the output's element type.
ElementType checkOperands(const NodeContext& context, const Dim& leftRows, const Dim& rightRows) {
    const auto requireOneOrEach = [&](int port, const Dim& rows) {
        const Dim count = context.has(port) ? product(context.shape(port)) : Dim(1);
        if (count.conflictsWith(1) &&
            (count.conflictsWith(rows) || std::ranges::count(context.shape(port), count) == 0))
            failAt(port, "{} must be one number or {}, not {}", context.definition().inputName(port),
                   toString(rows), toString(context.shape(port)));
    };
    const OperandPorts ports = operandPorts(context);
    for (const auto& [data, zero, rows] :
         {std::tuple{ports.left, ports.leftZero, leftRows}, {ports.right, ports.rightZero, rightRows}}) {
        requireInt8(context, data);
        requireTypeOf(context, zero, data);
        requireOneOrEach(zero, rows);
    }
    if (!requantises(context))
        return ElementType::I32;
    for (const auto& [port, rows] : {std::pair{leftScalePort, leftRows},
                                     {rightScalePort, rightRows},
                                     {resultScalePort, 1},
                                     {resultZeroPort, 1}})
        requireOneOrEach(port, rows);
    requireInt8(context, resultZeroPort);
    return context.element(resultZeroPort);
}

/// Copies an operand into contiguous rows, with the zero points subtracted.
class CentredRows {
public:
    /// The operand holds `count` matrices, each with the layout `matrix`.
    CentredRows(const NodeContext& context, int port, int zeroPort, Matrix matrix, std::int64_t count)
        : port_(port),
          isSigned_(context.element(port) == ElementType::I8),
          zeros_(context, zeroPort),
          matrix_(matrix),
          count_(count),
          isConstant_(context.constant(port) && (!context.has(zeroPort) || context.constant(zeroPort))),
          rows_((count * matrix.rows + rowsAtOnce) * matrix.columns) {}

    /// A constant operand is converted in the first run only.
    const Centred* read(const KernelBuffers& buffers) {
        for (std::int64_t row = 0; row < count_ * matrix_.rows && !isReady_; ++row) {
            const std::int64_t start =
                (row - row % matrix_.rows) * matrix_.columns + row % matrix_.rows * matrix_.rowStride;
            const std::uint8_t* bytes = buffers.in<std::uint8_t>(port_) + start;
            // With its top bit flipped, an i8 reads as a u8 that is 128 larger.
            const int flip = isSigned_ ? 128 : 0;
            const int zero = static_cast<int>(zeros_.at(buffers, row % matrix_.rows)) + flip;
            for (std::int64_t at = 0; at < matrix_.columns; ++at)
                rows_[row * matrix_.columns + at] =
                    static_cast<Centred>((bytes[at * matrix_.columnStride] ^ flip) - zero);
        }
        isReady_ = isConstant_;
        return rows_.data();
    }

private:
    int port_;
    bool isSigned_;
    PerRow zeros_;
    Matrix matrix_;
    std::int64_t count_;
    bool isConstant_;
    bool isReady_ = false;
    std::vector<Centred> rows_;
};

/// Requantises a QLinear node's i32 sums. For other nodes, the sums are written straight to the output.
class SumWriter {
public:
    /// Each output matrix has `rows` rows of `width` elements. `rightAlongRows` is true if the right
    /// operand's scales apply per output row, as a convolution's filter scales do, instead of per column.
    SumWriter(const NodeContext& context, std::int64_t rows, std::int64_t width, bool rightAlongRows)
        : element_(context.outputTypes()[0].element),
          rows_(rows),
          rightAlongRows_(rightAlongRows),
          leftScales_(context, leftScalePort),
          rightScales_(context, rightScalePort),
          scale_(context, resultScalePort),
          zero_(context, resultZeroPort),
          biases_(context, integerBiasPort),
          sums_(requantises(context) ? elementCount(context.outputExtents()) : 0),
          scaled_(width) {}

    Sum* sums(const KernelBuffers& buffers) { return sums_.empty() ? buffers.out<Sum>() : sums_.data(); }

    void finish(const KernelBuffers& buffers) {
        const std::int64_t width = std::ssize(scaled_);
        for (std::int64_t start = 0; start < std::ssize(sums_); start += width) {
            const std::int64_t row = start / width % rows_;
            const auto bias = static_cast<Sum>(static_cast<std::int32_t>(biases_.at(buffers, row)));
            float factor = 0;
            for (std::int64_t at = 0; at < width; ++at) {
                if (at == 0 || !rightAlongRows_)
                    factor = static_cast<float>(leftScales_.at(buffers, row)) *
                             static_cast<float>(rightScales_.at(buffers, rightAlongRows_ ? row : at)) /
                             static_cast<float>(scale_.at(buffers, 0));
                scaled_[at] =
                    static_cast<float>(static_cast<std::int32_t>(sums_[start + at] + bias)) * factor;
            }
            quantiseToInt8(scaled_.data(), width, 1, static_cast<float>(zero_.at(buffers, 0)), element_,
                           buffers.outputs[0] + start);
        }
    }

private:
    ElementType element_;
    std::int64_t rows_;
    bool rightAlongRows_;
    PerRow leftScales_;
    PerRow rightScales_;
    PerRow scale_;
    PerRow zero_;
    PerRow biases_;
    std::vector<Sum> sums_;
    std::vector<float> scaled_;
};

Types inferIntegerProduct(const NodeContext& context) {
    const int right = operandPorts(context).right;
    const Shape shape = productShape(context, right);
    const Shape& a = context.shape(0);
    const Shape& b = context.shape(right);
    return {{checkOperands(context, a.size() > 1 ? a[a.size() - 2] : 1, b.size() > 1 ? b.back() : 1), shape}};
}

Kernel integerProductKernel(const NodeContext& context) {
    const OperandPorts ports = operandPorts(context);
    const BatchedProduct batched = batchedProduct(context, ports.right);
    const Product& product = batched.product;
    return [product, walk = productWalk(batched),
            left = CentredRows(context, ports.left, ports.leftZero, product.a,
                               elementCount(batched.inputBatches[0])),
            right = CentredRows(context, ports.right, ports.rightZero, product.b.transposed(),
                                elementCount(batched.inputBatches[1])),
            writer = SumWriter(context, product.c.rows, product.c.columns, false)](
               const KernelBuffers& buffers) mutable {
        const Centred* a = left.read(buffers);
        const Centred* b = right.read(buffers);
        walk.run([&](const auto& at) {
            multiplyRows(a + at[0], product.c.rows, b + at[1], product.c.columns, product.a.columns,
                         writer.sums(buffers) + at[2]);
        });
        writer.finish(buffers);
    };
}

Types inferIntegerConvolution(const NodeContext& context) {
    TensorType result = convolutionResult(context, operandPorts(context).right);
    result.element = checkOperands(context, 1, result.shape[1]);
    requireShape(context, integerBiasPort, {result.shape[1]});
    if (context.has(integerBiasPort) && context.element(integerBiasPort) != ElementType::I32)
        failAt(integerBiasPort, "the bias must be i32, not {}", nameOf(context.element(integerBiasPort)));
    return {result};
}

/// Uses im2col: copies each window into a row, and multiplies the filters by those rows.
Kernel integerConvolutionKernel(const NodeContext& context) {
    const OperandPorts ports = operandPorts(context);
    const WindowWalk walk(windowOf(context, ports.right));
    const Extents weights = context.extents(ports.right);
    const std::int64_t depth = weights[1] * walk.kernelSize();
    return
        [walk, depth, channels = weights[1], groups = context.integer("group"),
         filters = weights[0] / context.integer("group"), batch = context.extents(0)[0],
         input = CentredRows(context, ports.left, ports.leftZero,
                             Matrix::rowMajor(1, elementCount(context.extents(0))), 1),
         kernels = CentredRows(context, ports.right, ports.rightZero, Matrix::rowMajor(weights[0], depth), 1),
         windows = std::vector<Centred>((walk.outputSize() + rowsAtOnce) * depth),
         writer =
             SumWriter(context, weights[0], walk.outputSize(), true)](const KernelBuffers& buffers) mutable {
            const Centred* x = input.read(buffers);
            const Centred* w = kernels.read(buffers);
            for (std::int64_t part = 0; part < batch * groups; ++part) {
                // Taps in the padding are never written, so they stay zero.
                forEachIndex(walk.outputSize(), channels > 1, [&](std::int64_t position) {
                    walk.forEachTap(position, [&](std::int64_t at, std::int64_t tap) {
                        for (std::int64_t channel = 0; channel < channels; ++channel)
                            windows[position * depth + channel * walk.kernelSize() + tap] =
                                x[(part * channels + channel) * walk.inputSize() + at];
                    });
                });
                multiplyRows(w + part % groups * filters * depth, filters, windows.data(), walk.outputSize(),
                             depth, writer.sums(buffers) + part * filters * walk.outputSize());
            }
            writer.finish(buffers);
        };
}

Operator integerLayer(Operator definition, const std::string& left, const std::string& right) {
    const auto scale = [](const std::string& of) {
        return InputPort{.name = of + " scale", .kind = PortKind::Operand, .literalType = ElementType::F32};
    };
    const auto zero = [](const std::string& of) { return InputPort{of + " zero", PortKind::Operand}; };
    const InputPort weights{right, PortKind::Operand};
    definition.category = Category::Quantise;
    if (definition.type.starts_with("QLinear")) {
        definition.help += " The result is quantised again.";
        definition.inputs.insert(definition.inputs.begin(), {{left},
                                                             scale(left),
                                                             zero(left),
                                                             weights,
                                                             scale(right),
                                                             zero(right),
                                                             scale("result"),
                                                             zero("result")});
        definition.traits.quantised = QuantisedRole::QuantisedLayer;
        definition.traits.quantisedWeightPort = 3;
        definition.lacksGradient = true;
    } else {
        definition.traits.quantised = QuantisedRole::IntegerLayer;
        definition.traits.quantisedWeightPort = 1;
        definition.help += " The result is i32.";
        definition.inputs = {{left}, weights, optionalPort(zero(left)), optionalPort(zero(right))};
    }
    return definition;
}

Operator integerProduct(std::string type, std::string title) {
    return integerLayer({.type = std::move(type),
                         .traits = {.layer = LayerKind::MatrixProduct},
                         .title = std::move(title),
                         .namePrefix = "product",
                         .help = "A matrix product of u8 or i8, each less its zero.",
                         .takes = {.halves = true},
                         .infer = inferIntegerProduct,
                         .kernel = integerProductKernel,
                         .flops = productFlops,
                         .stepKind = "matmul"},
                        "A", "B");
}

Operator integerConvolution(std::string type, std::string title, std::vector<InputPort> more) {
    return integerLayer({.type = std::move(type),
                         .traits = {.layer = LayerKind::Convolution},
                         .title = std::move(title),
                         .namePrefix = "conv",
                         .help = "A convolution of u8 or i8, each less its zero.",
                         .inputs = std::move(more),
                         .attributes = plainConvolutionAttributes(),
                         .takes = {.halves = true},
                         .infer = inferIntegerConvolution,
                         .kernel = integerConvolutionKernel,
                         .flops =
                             [](const NodeContext& context) {
                                 return convolutionFlops(context, operandPorts(context).right);
                             },
                         .stepKind = "convolution"},
                        "X", "weight");
}

} // namespace

void addIntegerLayers(Registry& registry) {
    registry.add(integerProduct("MatMulInteger", "Integer product"));
    registry.add(integerProduct("QLinearMatMul", "Quantised product"));
    registry.add(integerConvolution("ConvInteger", "Integer convolution", {}));
    registry.add(integerConvolution(
        "QLinearConv", "Quantised convolution",
        {optionalPort({.name = "bias", .kind = PortKind::Operand, .literalType = ElementType::I32})}));
}

} // namespace ty::ops
