#include "widgets/training/confusion_plot.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"

namespace ty::ui {

ConfusionPlot::ConfusionPlot(const TrainingRun& training) : SampleGrid(training) {
    setAccessibleName("Confusion matrix");
    setHint("A test shows here which classes are confused.");
    connect(&training.store(), &ResultStore::trainingUpdated, this, &ConfusionPlot::follow);
    follow();
}

void ConfusionPlot::follow() {
    auto counts = results().test.value_or(Evaluation()).confusion;
    std::map<std::int64_t, std::int64_t> mistakes;
    std::array<std::int64_t, 2> largest{1, 1}; // The largest count off the diagonal, and on it.
    for (const auto& [pair, cell] : counts) {
        for (const std::int64_t index : {pair.first, pair.second})
            mistakes[index] += pair.first == pair.second ? 0 : cell.count;
        largest.at(pair.first == pair.second) = std::max(largest.at(pair.first == pair.second), cell.count);
    }
    std::vector<std::int64_t> classes;
    std::ranges::copy(mistakes | std::views::keys, std::back_inserter(classes));
    std::ranges::stable_sort(classes, std::greater(), [&](std::int64_t index) { return mistakes[index]; });
    classes.resize(std::min(classes.size(), mostClassesShown));
    std::ranges::sort(classes);

    Contents contents{"predicted"};
    for (const std::int64_t truth : classes) {
        contents.rows << nameOfClass(truth);
        for (const std::int64_t predicted : classes) {
            const auto& [count, samples] = counts[{truth, predicted}];
            const QString outcome =
                truth == predicted ? ", predicted correctly" : " predicted as " + nameOfClass(predicted);
            contents.cells.push_back(
                {countText(count), nameOfClass(truth) + outcome + ": " + toQt(formatCount(count, "time")),
                 truth != predicted,
                 static_cast<double>(count) / static_cast<double>(largest.at(truth == predicted)), samples});
        }
    }
    contents.columns = contents.rows;
    present(std::move(contents));
    setHidden(results().test && !results().test->accuracy);
}

} // namespace ty::ui
