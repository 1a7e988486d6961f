#include "engine/answers/answer.h"

#include "engine/answers/detections.h"
#include "engine/data/model_needs.h"
#include "engine/inspect/tensor_ranking.h"
#include "engine/inspect/tensor_statistics.h"
#include "engine/media/sound.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

using ops::Presentation;

constexpr std::size_t mostClassesFound = 5;

/// The elements of the batch's first sample. A single axis is no batch.
std::int64_t sizeOfFirstSample(const Tensor& values) {
    return values.size() / (values.extents().size() > 1 ? std::max<std::int64_t>(values.extents()[0], 1) : 1);
}

bool liesBetweenZeroAndOne(const Tensor& values) {
    const TensorStatistics statistics = statisticsOf(values);
    return statistics.min >= 0 && statistics.max <= 1;
}

std::vector<Finding> topClasses(const Tensor& scores, bool areIndependent) {
    const std::int64_t count = sizeOfFirstSample(scores);
    const std::optional<Ranking> ranking = rankingOf(scores, {0, count});
    if (!ranking || ranking->classes.empty())
        fail("it holds no scores");
    const bool areProbabilities = areIndependent ? liesBetweenZeroAndOne(scores) : ranking->areProbabilities;
    const double highest = ranking->scores.at(0);
    double total = 0;
    for (std::int64_t number = 0; number < count; ++number)
        total += std::exp(scores.at(number) - highest);
    std::vector<Finding> found;
    for (const std::int64_t number : ranking->classes | std::views::take(mostClassesFound)) {
        const double score = scores.at(number);
        const double share = areIndependent ? 1 / (1 + std::exp(-score)) : std::exp(score - highest) / total;
        found.push_back({number, {}, areProbabilities ? score : share});
    }
    return found;
}

/// Scores for each class, one plane of scores, or the classes themselves.
Tensor maskIn(const Tensor& values) {
    const Extents& extents = values.extents();
    if (extents.size() < 3 || extents.size() > 4 || values.size() == 0)
        fail("expected N×classes×H×W or N×H×W, got {}", toString(extents));
    const Extents sides(extents.end() - 2, extents.end());
    const std::int64_t pixels = elementCount(sides);
    const std::int64_t planes = sizeOfFirstSample(values) / pixels;
    const double threshold = planes == 1 && liesBetweenZeroAndOne(values) ? 0.5 : 0;
    return Tensor::generate(ElementType::I32, sides, [&](std::int64_t pixel) -> double {
        if (planes == 1)
            return isFloat(values.element()) ? (values.at(pixel) > threshold ? 1 : 0) : values.at(pixel);
        return static_cast<double>(
            std::ranges::max(std::views::iota(std::int64_t{0}, planes), {},
                             [&](std::int64_t plane) { return values.at(plane * pixels + pixel); }));
    });
}

std::vector<Finding> sharesOfMask(const Tensor& mask) {
    constexpr std::size_t mostListed = 12;
    std::map<std::int64_t, double> counts;
    for (const std::int32_t number : mask.values<std::int32_t>())
        ++counts[number];
    std::vector<Finding> found;
    found.reserve(counts.size());
    for (const auto& [number, count] : counts)
        found.push_back({number, {}, count / static_cast<double>(mask.size())});
    std::ranges::stable_sort(found, std::greater(), &Finding::score);
    found.resize(std::min(found.size(), mostListed));
    return found;
}

/// DETR's scores and boxes are two Outputs, and either may be the one that presents them.
std::vector<Finding> detrBoxesOf(const Graph& graph, const Node& output, const OutputValues& values,
                                 Texts& names) {
    const Tensor& own = values.at(output.id);
    const auto holdsBoxes = [](const Tensor& tensor) {
        return tensor.extents().size() == 3 && tensor.extents()[2] == 4 && liesBetweenZeroAndOne(tensor);
    };
    for (const auto& [id, other] : values) {
        if (id == output.id || own.extents().size() != 3 || other.extents().size() != 3 ||
            !isFloat(other.element()) ||
            !std::equal(own.extents().begin(), own.extents().end() - 1, other.extents().begin()) ||
            holdsBoxes(own) == holdsBoxes(other))
            continue;
        if (names.empty())
            names = ops::settingOf<Texts>(graph.node(id), "classes");
        return detrBoxes(holdsBoxes(own) ? other : own, holdsBoxes(own) ? own : other, std::ssize(names),
                         ops::settingOf(output, "threshold", 0.5F));
    }
    fail(
        "DETR's layout needs two Outputs: scores of N×queries×classes, and boxes of N×queries×4 from 0 to 1");
}

std::string summaryOf(const Answer& answer, const Node& output, const Tensor& values) {
    const std::vector<Finding>& found = answer.findings;
    switch (answer.kind) {
    case Presentation::Number:
        return std::string(
            trimmed(std::format("{} {:.6g}", ops::settingOf<std::string>(output, "label"), values.at(0))));
    case Presentation::Sound:
        if (const auto* rate = attributeOf<std::int64_t>(output, "sample_rate"))
            return std::format("{:.2f} s of sound",
                               static_cast<double>(sizeOfFirstSample(values)) / static_cast<double>(*rate));
        fail("it does not say at which rate its sound plays; give --sample-rate, or set its Sample rate");
    case Presentation::Classes:
    case Presentation::IndependentClasses:
    case Presentation::Mask: return found[0].name + " " + formatScore(found[0].score);
    default: return found.size() == 1 ? "1 box" : std::format("{} boxes", found.size());
    }
}

void fillIn(Answer& answer, const Graph& graph, const OutputValues& all,
            std::optional<std::array<std::int64_t, 2>> picture) {
    const Node& output = graph.node(answer.output);
    const Tensor& values = all.at(output.id);
    if (!isNumber(values.element()) || (values.size() == 0 && answer.kind != Presentation::Boxes))
        fail("expected numbers, got {}", toString(values.type()));
    Texts names = classNamesOf(graph, output, sizeOfFirstSample(values));
    const float threshold = ops::settingOf(output, "threshold", 0.25F);
    if (answer.kind == Presentation::Classes || answer.kind == Presentation::IndependentClasses) {
        answer.findings = topClasses(values, answer.kind == Presentation::IndependentClasses);
    } else if (answer.kind == Presentation::Mask) {
        answer.findings = sharesOfMask(answer.mask.emplace(maskIn(values)));
    } else if (answer.kind == Presentation::DetrBoxes) {
        answer.findings = detrBoxesOf(graph, output, all, names);
    } else if (answer.kind == Presentation::YoloBoxes || answer.kind == Presentation::Boxes) {
        if (!picture)
            fail("its boxes are in pixels, and no Input takes a picture");
        answer.findings =
            (answer.kind == Presentation::Boxes ? listedBoxes : yoloBoxes)(values, *picture, threshold);
    }
    for (Finding& found : answer.findings) {
        const bool isNamed = found.number >= 0 && found.number < std::ssize(names);
        found.name = isNamed ? names[found.number] : std::format("class {}", found.number);
    }
    answer.summary = summaryOf(answer, output, values);
}

} // namespace

std::vector<Answer> answersOf(const Graph& graph, const OutputValues& values,
                              std::optional<std::array<std::int64_t, 2>> picture) {
    std::vector<Answer> answers;
    for (const Node* output : graph.nodesOf(own::output)) {
        if (ops::presentationOf(*output) == Presentation::Values || !values.contains(output->id))
            continue;
        Answer& answer = answers.emplace_back(Answer{output->id, ops::presentationOf(*output)});
        try {
            fillIn(answer, graph, values, picture);
        } catch (const Error& error) {
            answer.problem =
                std::format("it cannot be presented as {}: {}",
                            ops::presentationNames.at(static_cast<std::size_t>(answer.kind)), error.what());
        }
    }
    return answers;
}

std::string formatScore(double score) { return std::format("{:.1f}%", 100 * score); }

std::string wavOf(const Tensor& sound, std::int64_t rate) {
    const Tensor samples = sound.convertedTo(ElementType::F32);
    return encodeWav(samples.values<float>().first(sizeOfFirstSample(sound)), rate);
}

} // namespace ty
