#include "app/commands/shown_results.h"

#include "app/commands/terminal.h"
#include "engine/core/literal.h"
#include "engine/data/inputs/input_files.h"
#include "engine/inspect/tensor_statistics.h"
#include "engine/media/image.h"
#include "engine/session/session_answers.h"

namespace ty::app {
namespace {

constexpr std::int64_t maxPrintedElements = 16;

void printOutput(const std::string& name, const Tensor& tensor) {
    printLine(std::format("{}: {}", name, toString(tensor.type())));
    if (tensor.type().isTable()) {
        const std::vector<Tensor> entries = tensor.entries();
        for (std::int64_t index = 0; index < std::min(tensor.size(), maxPrintedElements); ++index)
            printOutput(std::format("{}[{}]", name, index), entries[index]);
        return;
    }
    if (tensor.size() == 0)
        return;
    const bool isPrinted = tensor.size() <= maxPrintedElements && isShortEnoughToType(tensor);
    if (isPrinted)
        printLine("  " + formatLiteral(tensor, tensor.element()));
    const TensorStatistics statistics = statisticsOf(tensor);
    if (tensor.element() == ElementType::String) {
        if (!isPrinted)
            printLine(std::format("  from {} to {} bytes long", statistics.min, statistics.max));
    } else if (tensor.size() > 1) {
        printLine(std::format("  min {:.6g}, max {:.6g} at {}, mean {:.6g}, std {:.6g}, NaN {}, infinite {}",
                              statistics.min, statistics.max, statistics.largestAt, statistics.mean,
                              statistics.deviation, statistics.nans, statistics.infinities));
    }
}

std::optional<GivenPhoto> photoOf(const Graph& graph, const InputValues& inputs, const Path& file) {
    const std::optional<FedPicture> fed = pictureAmong(graph, inputs);
    if (!fed)
        return std::nullopt;
    if (!isPictureFile(file))
        return GivenPhoto{pictureInBatch(fed->batch, *fed->input, fed->axes),
                          PhotoFrame::whole(fed->sides())};
    const Tensor pixels = withErrorContext(file.string(), [&] { return decodePicture(readFile(file), 3); });
    const Sides own{pixels.extents()[0], pixels.extents()[1]};
    return GivenPhoto{
        pixels, {own, fed->sides(), placementOf(own, fed->sides(), resizingOf(*fed->input, fed->sides()))}};
}

void printAnswer(const Answer& answer, const std::optional<GivenPhoto>& photo) {
    printNotice("warning", answer.problem);
    if (answer.findings.empty() && !answer.summary.empty())
        printLine("  " + answer.summary);
    for (const Finding& found : answer.findings) {
        std::string place;
        if (found.box && photo) {
            const Box box = photo->frame.inPhoto(*found.box);
            place = std::format(" from ({:.0f}, {:.0f}) to ({:.0f}, {:.0f})", box.left, box.top, box.right,
                                box.bottom);
        }
        printLine(std::format("  {:>6}  {}{}", formatScore(found.score), found.name, place));
    }
}

/// For an Output that has names, but says nothing of what its scores are.
void printTopClass(const Graph& graph, const Node& output, const Tensor& scores) {
    if (!isFloat(scores.element()) || scores.size() < 2 || scores.extents().size() > 2)
        return;
    const Texts names = classNamesOf(graph, output, scores.size());
    if (std::ssize(names) != scores.size())
        return;
    if (const std::int64_t top = statisticsOf(scores).largestAt; top >= 0)
        printLine("  top class: " + names[top]);
}

} // namespace

ShownResults::ShownResults(const Graph& graph, NamedResults results, const InputValues& inputs,
                           const Path& file)
    : graph_(graph), outputs_(graph.nodesOf(own::output)), results_(std::move(results)) {
    OutputValues values;
    for (std::size_t index = 0; index < std::min(outputs_.size(), results_.size()); ++index)
        values.emplace(outputs_[index]->id, results_[index].second);
    const std::optional<FedPicture> fed = pictureAmong(graph, inputs);
    answers_ = answersOf(graph, values, fed ? std::optional(fed->sides()) : std::nullopt);
    if (std::ranges::any_of(answers_, ops::isDrawnOnPhoto, &Answer::kind))
        photo_ = photoOf(graph, inputs, file);
}

const Answer* ShownResults::answerAt(std::size_t index) const {
    const auto found = index < outputs_.size()
                           ? std::ranges::find(answers_, outputs_[index]->id, &Answer::output)
                           : answers_.end();
    return found == answers_.end() ? nullptr : &*found;
}

void ShownResults::print() const {
    for (std::size_t index = 0; index < results_.size(); ++index) {
        printOutput(results_[index].first, results_[index].second);
        const Answer* answer = answerAt(index);
        if (answer && answer->kind == ops::Presentation::Classes &&
            classNamesOf(graph_, *outputs_[index], results_[index].second.size()).empty())
            printNotice(
                "note",
                "the model does not name its classes; put a classes.txt beside it, or give --classes");
        if (answer)
            printAnswer(*answer, photo_);
        else if (index < outputs_.size())
            printTopClass(graph_, *outputs_[index], results_[index].second);
    }
}

std::map<Path, std::string>
ShownResults::answerFiles(const std::function<std::string(std::size_t)>& stemOf) const {
    std::map<Path, std::string> files;
    for (std::size_t index = 0; index < results_.size(); ++index) {
        const Answer* answer = answerAt(index);
        if (!answer || !answer->problem.empty())
            continue;
        if (answer->kind == ops::Presentation::Sound)
            files[stemOf(index) + ".wav"] =
                wavOf(results_[index].second, ops::settingOf<std::int64_t>(*outputs_[index], "sample_rate"));
        else if (photo_ && ops::isDrawnOnPhoto(answer->kind))
            files[stemOf(index) + ".png"] =
                encodePng(answer->mask ? withMask(photo_->pixels, *answer->mask, photo_->frame)
                                       : withBoxes(photo_->pixels, answer->findings, photo_->frame));
    }
    return files;
}

} // namespace ty::app
