// The steps that prepare numeric features for a model, as in scikit-learn's pipelines.

#include "engine/ops/common/picking.h"
#include "engine/ops/families.h"
#include "engine/ops/ml/features.h"

#include <cmath>

namespace ty::ops {
namespace {

/// Throws unless input 0 holds numbers, and the attribute has one value for all features or one for each.
void requireValuePerFeature(const NodeContext& context, std::int64_t count) {
    requireNumeric(context);
    if (context.shape(0).empty() || (count != 1 && context.type(0).rank() > 2))
        sampleCount(context);
    if (count != 1)
        requireFeatureCount(context, count);
}

Types inferScaler(const NodeContext& context) {
    const std::int64_t count = listAmong(context, {"scale"}).size();
    requireLength("offset", std::ssize(context.get<Reals>("offset")), count);
    requireValuePerFeature(context, count);
    return {{ElementType::F32, context.shape(0)}};
}

/// It computes in f32 unless the input is f64. A tree after it may compare the last digit.
template <class T>
Kernel scalerKernel(const NodeContext& context) {
    using Real = std::conditional_t<std::is_integral_v<T>, float, T>;
    return [scales = context.get<Reals>("scale"), offsets = context.get<Reals>("offset"),
            count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
        for (std::int64_t first = 0; first < count; first += std::ssize(scales)) {
            for (std::size_t at = 0; at < scales.size(); ++at)
                buffers.out<float>()[first + at] = static_cast<float>(
                    (static_cast<Real>(buffers.in<T>(0)[first + at]) - offsets[at]) * scales[at]);
        }
    };
}

double normOfRow(std::span<const double> row, const std::string& norm) {
    if (norm == "MAX")
        return row.empty() ? 0 : std::ranges::max(row);
    const bool isEuclidean = norm == "L2";
    double sum = 0;
    for (const double value : row)
        sum += isEuclidean ? value * value : std::abs(value);
    return isEuclidean ? std::sqrt(sum) : sum;
}

Kernel normalizerKernel(const NodeContext& context) {
    return [rows = FeatureRows(context),
            norm = context.get<std::string>("norm")](const KernelBuffers& buffers) mutable {
        rows.load(buffers.inputs[0]);
        auto* result = buffers.out<float>();
        for (std::int64_t row = 0; row < rows.count(); ++row) {
            const double divisor = normOfRow(rows[row], norm);
            for (const double value : rows[row])
                *result++ = static_cast<float>(divisor == 0 ? value : value / divisor);
        }
    };
}

template <class T>
Kernel binarizerKernel(const NodeContext& context) {
    return [threshold = context.real("threshold"),
            count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
        std::transform(buffers.in<T>(0), buffers.in<T>(0) + count, buffers.out<T>(), [&](T value) {
            if (std::isnan(value))
                fail("its input holds NaN, which is neither above nor below the threshold");
            return static_cast<T>(static_cast<double>(value) > threshold);
        });
    };
}

Tensor imputedValuesOf(const NodeContext& context) {
    return listAmong(context, {isFloat(context.element()) ? "imputed_value_floats" : "imputed_value_int64s"});
}

template <class T>
Kernel imputerKernel(const NodeContext& context) {
    const auto isMissing = [real = context.real("replaced_value_float"),
                            whole = context.integer("replaced_value_int64")](T value) {
        if constexpr (std::is_integral_v<T>)
            return std::cmp_equal(value, whole);
        else
            return value == real || (std::isnan(value) && std::isnan(real));
    };
    return [isMissing, imputed = imputedValuesOf(context).convertedTo(context.element()),
            count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
        const std::span<const T> values = imputed.template values<T>();
        for (std::int64_t at = 0; at < count; ++at) {
            const T value = buffers.in<T>(0)[at];
            buffers.out<T>()[at] = isMissing(value) ? values[at % values.size()] : value;
        }
    };
}

/// The number of samples in one of FeatureVectorizer's inputs, which may have any number of axes after them.
Dim samplesAt(const NodeContext& context, int port) {
    const Shape& shape = context.shape(port);
    if (shape.empty() || !(isFloat(context.element(port)) || isInteger(context.element(port))))
        failAt(port, "expected rows of numbers, got {}", toString(context.type(port)));
    return shape.size() == 1 ? Dim(1) : shape[0];
}

Types inferVectorizer(const NodeContext& context) {
    const auto& widths = context.get<Integers>("inputdimensions");
    requireLength("inputdimensions", std::ssize(widths), context.node().inputCount());
    const Dim samples = samplesAt(context, 0);
    std::int64_t total = 0;
    for (int port = 0; port < std::ssize(widths); ++port) {
        if (const Dim own = samplesAt(context, port); own.conflictsWith(samples))
            failAt(port, "expected {}, got {}", formatCount(samples.size(), "sample"), own.size());
        total = checkedSize(static_cast<double>(total + checkedSize(static_cast<double>(widths[port]))));
    }
    return {{ElementType::F32, {samples, total}}};
}

Kernel vectorizerKernel(const NodeContext& context) {
    const Extents result = context.outputExtents();
    std::vector<std::pair<ElementType, std::int64_t>> inputs; // Each one's type, and its width.
    inputs.reserve(context.node().inputs.size());
    for (int port = 0; port < context.node().inputCount(); ++port)
        inputs.emplace_back(context.element(port),
                            elementCount(context.extents(port)) / std::max<std::int64_t>(result[0], 1));
    return [inputs, widths = context.get<Integers>("inputdimensions"),
            samples = result[0]](const KernelBuffers& buffers) {
        auto* next = buffers.out<float>();
        for (std::int64_t row = 0; row < samples; ++row) {
            for (std::size_t port = 0; port < inputs.size(); ++port) {
                const auto [element, width] = inputs[port];
                for (std::int64_t at = 0; at < widths[port]; ++at)
                    *next++ =
                        at < width
                            ? static_cast<float>(loadElement(element, buffers.inputs[port], row * width + at))
                            : 0;
            }
        }
    };
}

Types inferExtractor(const NodeContext& context) {
    requireIndices(context, 1);
    TensorType result = context.type(0);
    if (result.shape.empty())
        failAt(0, "expected an axis of features, got a scalar");
    result.shape.back() = product(context.shape(1));
    if (result.rank() == 1)
        result.shape.insert(result.shape.begin(), 1);
    return {result};
}

Picker extractorPicker(const NodeContext& context) {
    return [split = splitAtAxis(context.extents(0), context.type(0).rank() - 1), type = context.element(1),
            count = elementCount(context.extents(1))](std::span<const std::byte* const> inputs,
                                                      const TakeRun& take) {
        for (std::int64_t row = 0; row < split.outer; ++row) {
            for (std::int64_t at = 0; at < count; ++at) {
                const std::int64_t index = loadIndex(type, inputs[1], at);
                if (index < 0 || index >= split.length)
                    fail("there is no feature {} among {}", index, split.length);
                take(row * split.length + index, row * count + at, 1);
            }
        }
    };
}

} // namespace

void addFeatureTransforms(Registry& registry) {
    registry.add(mlOperator({
        .type = "Scaler",
        .title = "Scale features",
        .namePrefix = "scaler",
        .category = Category::Normalise,
        .aliases = {"StandardScaler"},
        .help = "Subtracts a fitted offset from each feature and multiplies it by a scale, giving f32.",
        .inputs = {{"X"}},
        .attributes = {learntAttribute("offset", AttributeKind::RealList,
                                       "One for each feature, or one for all."),
                       learntAttribute("scale", AttributeKind::RealList, "As many as there are offsets.")},
        .infer = inferScaler,
        .kernel = forNumbers([]<class T>(T, const NodeContext& context) { return scalerKernel<T>(context); }),
        .flops = flopsPerInputElement(2),
        .lacksGradient = true,
    }));
    registry.add(mlOperator({
        .type = "Normalizer",
        .title = "Normalise rows",
        .namePrefix = "normalizer",
        .category = Category::Normalise,
        .help = "Divides each sample's features by their norm, unless that is 0, giving f32.",
        .inputs = {{"X"}},
        .attributes = {choiceAttribute("norm", "Norm", {"MAX", "L1", "L2"},
                                       "MAX is the largest value, with its sign.")},
        .infer =
            [](const NodeContext& context) {
                sampleCount(context);
                return Types{{ElementType::F32, context.shape(0)}};
            },
        .kernel = normalizerKernel,
        .flops = flopsPerInputElement(2),
        .lacksGradient = true,
    }));
    registry.add(mlOperator({
        .type = "Binarizer",
        .title = "Binarise",
        .namePrefix = "binarizer",
        .category = Category::Logic,
        .help = "1 for a value above the threshold and 0 for the rest, in the input's type. NaN is an error.",
        .inputs = {{"X"}},
        .attributes = {realAttribute("threshold", "Threshold", 0, "The largest value that gives 0.")},
        .infer =
            [](const NodeContext& context) {
                requireNumeric(context);
                return Types{context.type(0)};
            },
        .kernel =
            forNumbers([]<class T>(T, const NodeContext& context) { return binarizerKernel<T>(context); }),
    }));
    registry.add(mlOperator({
        .type = "Imputer",
        .title = "Fill in missing values",
        .namePrefix = "imputer",
        .category = Category::Select,
        .aliases = {"SimpleImputer"},
        .help = "Replaces the value that marks a missing feature with a fitted one.",
        .inputs = {{"X"}},
        .attributes =
            {learntAttribute("imputed_value_floats", AttributeKind::RealList,
                             "For floats: one for each feature, or one for all."),
             learntAttribute("imputed_value_int64s", AttributeKind::IntegerList, "The same for integers."),
             realAttribute("replaced_value_float", "", 0, "The mark among floats, which may be NaN."),
             integerAttribute("replaced_value_int64", "", 0, "The mark among integers.")},
        .infer =
            [](const NodeContext& context) {
                requireValuePerFeature(context, imputedValuesOf(context).size());
                return Types{context.type(0)};
            },
        .kernel =
            forNumbers([]<class T>(T, const NodeContext& context) { return imputerKernel<T>(context); }),
        .lacksGradient = true,
    }));
    registry.add(mlOperator({
        .type = "FeatureVectorizer",
        .title = "Join features",
        .namePrefix = "features",
        .category = Category::Combine,
        .help = "Puts each sample's features from all inputs in one row of f32.",
        .inputs = {{.name = "inputs", .variadic = true}},
        .attributes = {listAttribute("inputdimensions", "Widths",
                                     "Each input is cut to its width, or filled up with zeros.")},
        .infer = inferVectorizer,
        .kernel = vectorizerKernel,
        .lacksGradient = true,
    }));
    registry.add(
        mlOperator(picking({.type = "ArrayFeatureExtractor",
                            .title = "Pick features",
                            .namePrefix = "pick",
                            .category = Category::Select,
                            .help = "The listed positions of the last axis. A vector counts as one row.",
                            .inputs = {{"X"}, indicesPort()},
                            .infer = inferExtractor},
                           extractorPicker)));
}

} // namespace ty::ops
