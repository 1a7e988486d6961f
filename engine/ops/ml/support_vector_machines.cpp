// Support vector machines, in the layout of LIBSVM.

#include "engine/ops/families.h"
#include "engine/ops/ml/pairwise_coupling.h"
#include "engine/ops/ml/scores.h"
#include "engine/target/cpu_clones.h"

#include <cmath>
#include <numeric>

namespace ty::ops {
namespace {

TY_FOR_EACH_CPU double squaredDistance(std::span<const double> features, const float* vector) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t at = 0; at < features.size(); ++at)
        sum += (features[at] - vector[at]) * (features[at] - vector[at]);
    return sum;
}

class SupportVectors {
public:
    /// Throws Error unless there are `count` vectors that are as wide as the input.
    static void check(const NodeContext& context, std::int64_t count) {
        sampleCount(context);
        const std::int64_t values = std::ssize(context.get<Reals>("support_vectors"));
        if (count < 1 || values == 0 || values % count != 0)
            fail("{} cannot be divided among {}", formatCount(values, "value"),
                 formatCount(count, "support vector"));
        requireFeatureCount(context, values / count);
        if (context.get<std::string>("kernel_type") != "LINEAR")
            requireLength("kernel_params", std::ssize(context.get<Reals>("kernel_params")), 3);
    }

    explicit SupportVectors(const NodeContext& context)
        : vectors_(context.get<Reals>("support_vectors")), kind_(kindOf(context)) {
        if (kind_ != Kind::Linear)
            std::ranges::copy(context.get<Reals>("kernel_params"), settings_.begin());
    }

    std::int64_t valueCount() const { return std::ssize(vectors_); }

    /// The kernel function of the features and one of the vectors.
    double similarity(std::span<const double> features, std::size_t index) const {
        const float* vector = &vectors_[index * features.size()];
        const auto [gamma, offset, degree] = settings_;
        if (kind_ == Kind::Radial)
            return std::exp(-gamma * squaredDistance(features, vector));
        const double product = weightedSum(features, vector);
        if (kind_ == Kind::Linear)
            return product;
        return kind_ == Kind::Polynomial ? std::pow(gamma * product + offset, degree)
                                         : std::tanh(gamma * product + offset);
    }

private:
    enum class Kind : std::uint8_t { Linear, Polynomial, Radial, Sigmoid };

    static Kind kindOf(const NodeContext& context) {
        const auto& name = context.get<std::string>("kernel_type");
        return name == "LINEAR" ? Kind::Linear
               : name == "POLY" ? Kind::Polynomial
               : name == "RBF"  ? Kind::Radial
                                : Kind::Sigmoid;
    }

    Reals vectors_;
    Kind kind_;
    std::array<double, 3> settings_{};
};

Types inferSvmRegressor(const NodeContext& context) {
    const Dim samples = sampleCount(context);
    const std::int64_t coefficients = std::ssize(context.get<Reals>("coefficients"));
    requireLength("rho", std::ssize(context.get<Reals>("rho")), 1);
    if (const std::int64_t count = context.integer("n_supports"); count != 0) {
        SupportVectors::check(context, count);
        requireLength("coefficients", coefficients, count);
    } else {
        requireFeatureCount(context, coefficients);
    }
    if (postTransformOf(context) == PostTransform::Probit)
        fail("runtimes disagree on whether PROBIT applies here");
    return {{ElementType::F32, {samples, 1}}};
}

/// Without support vectors, the coefficients weigh the features themselves.
Kernel svmRegressorKernel(const NodeContext& context) {
    const auto vectors =
        context.integer("n_supports") != 0 ? std::optional(SupportVectors(context)) : std::nullopt;
    return [rows = FeatureRows(context), vectors, coefficients = context.get<Reals>("coefficients"),
            offset = context.get<Reals>("rho")[0],
            givesSign = context.flag("one_class")](const KernelBuffers& buffers) mutable {
        rows.load(buffers.inputs[0]);
        rows.forEachGroup(vectors ? vectors->valueCount() : rows.width(), [&](std::int64_t, std::int64_t row,
                                                                              std::int64_t end) {
            for (; row < end; ++row) {
                double sum = offset + (vectors ? 0 : weightedSum(rows[row], coefficients.data()));
                for (std::size_t at = 0; vectors && at < coefficients.size(); ++at)
                    sum += coefficients[at] * vectors->similarity(rows[row], at);
                buffers.out<float>()[row] = static_cast<float>(!givesSign ? sum : sum > 0 ? 1 : -1);
            }
        });
    };
}

std::int64_t pairsAmong(std::int64_t classes) { return classes * (classes - 1) / 2; }

/// Where each class's support vectors start, and at the end their total.
Integers vectorStarts(const NodeContext& context) {
    const std::int64_t most = std::ssize(context.get<Reals>("support_vectors"));
    Integers starts{0};
    for (const std::int64_t count : context.get<Integers>("vectors_per_class")) {
        if (count < 0 || count > most)
            fail("a class cannot have {} support vectors", count);
        starts.push_back(starts.back() + count);
    }
    return starts;
}

/// The scores are the classes' probabilities if it has prob_a, and otherwise each pair's margin.
Types inferSvmClassifier(const NodeContext& context) {
    const std::int64_t classes = classLabelsOf(context).size();
    const Integers starts = vectorStarts(context);
    requireLength("vectors_per_class", std::ssize(starts) - 1, classes);
    SupportVectors::check(context, starts.back());

    const auto lengthOf = [&](const char* name) { return std::ssize(context.get<Reals>(name)); };
    const bool hasProbabilities = lengthOf("prob_a") > 0;
    requireLength("coefficients", lengthOf("coefficients"), (classes - 1) * starts.back());
    requireLength("rho", lengthOf("rho"), pairsAmong(classes));
    for (const char* name : {"prob_a", "prob_b"})
        requireLength(name, lengthOf(name), hasProbabilities ? pairsAmong(classes) : 0);
    return classifierTypes(context, hasProbabilities || classes == 2 ? classes : pairsAmong(classes));
}

/// Each pair of classes has a machine of its own, and the class that wins most often is the label.
class SvmClassifier {
public:
    explicit SvmClassifier(const NodeContext& context)
        : rows_(context),
          vectors_(context),
          labels_(classLabelsOf(context)),
          starts_(vectorStarts(context)),
          coefficients_(context.get<Reals>("coefficients")),
          offsets_(context.get<Reals>("rho")),
          plattSlopes_(context.get<Reals>("prob_a")),
          plattOffsets_(context.get<Reals>("prob_b")),
          transform_(postTransformOf(context)),
          scratch_(rows_.groupCount(),
                   {std::vector<double>(starts_.back()), std::vector<double>(offsets_.size()),
                    Integers(labels_.size()), std::vector<double>(labels_.size()),
                    PairwiseCoupling(plattSlopes_.empty() ? 0 : labels_.size())}) {
        if (labels_.size() == 2 && plattSlopes_.empty())
            binary_.emplace(transform_, transform_ != PostTransform::None);
    }

    void operator()(const KernelBuffers& buffers) {
        rows_.load(buffers.inputs[0]);
        rows_.forEachGroup(
            vectors_.valueCount(), [&](std::int64_t group, std::int64_t row, std::int64_t end) {
                Scratch& scratch = scratch_[group];
                for (; row < end; ++row) {
                    copyElement(labels_, holdContests(rows_[row], scratch), buffers.outputs[0], row);
                    writeScores(scratch, row, buffers.out<float>(1));
                }
            });
    }

private:
    struct Scratch {
        std::vector<double> similarities;
        std::vector<double> margins;
        Integers wins;
        std::vector<double> probabilities;
        PairwiseCoupling coupling;
    };

    /// What the vectors of one class add against a rival. There is a row of coefficients for each rival.
    double support(const Scratch& scratch, std::int64_t own, std::int64_t rival) const {
        const std::int64_t row = rival > own ? rival - 1 : rival;
        return weightedSum(
            std::span(scratch.similarities).subspan(starts_[own], starts_[own + 1] - starts_[own]),
            coefficients_.data() + row * starts_.back() + starts_[own]);
    }

    /// Fills in the margins, and returns the winning class.
    std::int64_t holdContests(std::span<const double> features, Scratch& scratch) const {
        for (std::size_t at = 0; at < scratch.similarities.size(); ++at)
            scratch.similarities[at] = vectors_.similarity(features, at);
        std::ranges::fill(scratch.wins, 0);
        std::size_t pair = 0;
        for (std::int64_t first = 0; first < labels_.size(); ++first) {
            for (std::int64_t second = first + 1; second < labels_.size(); ++second, ++pair) {
                scratch.margins[pair] =
                    support(scratch, first, second) + support(scratch, second, first) + offsets_[pair];
                ++scratch.wins[scratch.margins[pair] > 0 ? first : second];
            }
        }
        return std::ranges::max_element(scratch.wins) - scratch.wins.begin();
    }

    void writeScores(Scratch& scratch, std::int64_t row, float* result) const {
        if (binary_)
            return binary_->write(scratch.margins[0], result + 2 * row);
        std::span<double> scores = scratch.margins;
        if (!plattSlopes_.empty()) {
            for (std::size_t pair = 0; pair < scores.size(); ++pair)
                scores[pair] = logistic(-(scores[pair] * plattSlopes_[pair] + plattOffsets_[pair]));
            scratch.coupling.solve(scores, scratch.probabilities);
            scores = scratch.probabilities;
        }
        transformScores(transform_, scores);
        std::ranges::copy(scores, result + row * scores.size());
    }

    FeatureRows rows_;
    SupportVectors vectors_;
    Tensor labels_;
    Integers starts_;
    Reals coefficients_;
    Reals offsets_;
    Reals plattSlopes_;
    Reals plattOffsets_;
    PostTransform transform_;
    std::optional<BinaryScores> binary_;
    std::vector<Scratch> scratch_;
};

std::vector<AttributeSpec> machineAttributes(std::vector<AttributeSpec> own) {
    own.insert(
        own.begin(),
        {choiceAttribute("kernel_type", "Kernel", {"LINEAR", "POLY", "RBF", "SIGMOID"},
                         "How a sample is compared with a support vector."),
         learntAttribute("kernel_params", AttributeKind::RealList, "Gamma, the offset and the degree."),
         learntAttribute("support_vectors", AttributeKind::RealList, "One after another."),
         learntAttribute("coefficients", AttributeKind::RealList, "The support vectors' weights."),
         learntAttribute("rho", AttributeKind::RealList, "What is added to each margin.")});
    return own;
}

double machineFlops(const NodeContext& context) {
    return 2.0 * static_cast<double>(sampleCount(context).size()) *
           static_cast<double>(context.get<Reals>("support_vectors").size() +
                               context.get<Reals>("coefficients").size());
}

} // namespace

void addSupportVectorMachines(Registry& registry) {
    registry.add(regressor({
        .type = "SVMRegressor",
        .title = "SVM regressor",
        .namePrefix = "svr",
        .help = "A fitted support vector machine that predicts a number, or tells outliers from the rest.",
        .attributes =
            machineAttributes({integerAttribute("n_supports", "", 0, "The number of support vectors."),
                               flagAttribute("one_class", "One class", false,
                                             "Gives 1 for a positive result, and -1 otherwise."),
                               postTransformAttribute()}),
        .infer = inferSvmRegressor,
        .kernel = svmRegressorKernel,
        .flops = machineFlops,
    }));
    registry.add(classifier(
        {
            .type = "SVMClassifier",
            .title = "SVM classifier",
            .namePrefix = "svc",
            .help =
                "A fitted support vector machine for each pair of classes. The scores are probabilities if "
                "it has `prob_a`, and otherwise each pair's margin.",
            .attributes = machineAttributes(
                {learntAttribute("vectors_per_class", AttributeKind::IntegerList, "How many each class has."),
                 learntAttribute("prob_a", AttributeKind::RealList, "Each pair's slope, for Platt scaling."),
                 learntAttribute("prob_b", AttributeKind::RealList,
                                 "Each pair's offset, for Platt scaling.")}),
            .infer = inferSvmClassifier,
            .kernel = [](const NodeContext& context) -> Kernel { return SvmClassifier(context); },
            .flops = machineFlops,
        },
        "classlabels_ints"));
}

} // namespace ty::ops
