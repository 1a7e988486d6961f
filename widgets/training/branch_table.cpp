#include "widgets/training/branch_table.h"

#include "engine/core/text.h"
#include "engine/ir/routing.h"
#include "widgets/common/plain_text.h"

#include <cmath>

namespace ty::ui {
namespace {

double ratioOf(std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
}

std::int64_t countOfClass(const std::vector<BranchClasses>& branches, std::int64_t index) {
    std::int64_t total = 0;
    for (const BranchClasses& branch : branches)
        total += branch.classes.contains(index) ? branch.classes.at(index).count : 0;
    return total;
}

/// The first samples of each class, in the order of the data.
std::vector<std::int64_t> firstSamplesOf(const BranchClasses& branch) {
    std::set<std::int64_t> samples;
    for (const BranchClass& cell : branch.classes | std::views::values)
        samples.insert(cell.firstSamples.begin(), cell.firstSamples.end());
    return {samples.begin(), samples.end()};
}

} // namespace

BranchTable::BranchTable(const TrainingRun& training) : SampleGrid(training) {
    setAccessibleName("Classes by branch");
    hide();
}

std::vector<std::int64_t> BranchTable::classesToShow(const std::vector<BranchClasses>& branches) {
    std::map<std::int64_t, double> largestShares;
    for (const BranchClasses& branch : branches) {
        for (const auto& [index, cell] : branch.classes)
            largestShares[index] =
                std::max(largestShares[index], ratioOf(cell.count, countOfClass(branches, index)));
    }
    std::vector<std::int64_t> classes;
    std::ranges::copy(largestShares | std::views::keys, std::back_inserter(classes));
    std::ranges::stable_sort(classes, std::greater(),
                             [&](std::int64_t index) { return largestShares[index]; });
    classes.resize(std::min(classes.size(), mostClassesShown));
    std::ranges::sort(classes);
    return classes;
}

void BranchTable::showSwitch(const Node* node) {
    std::vector<BranchClasses> branches;
    if (const std::optional<Evaluation>& test = results().test; test && node)
        std::ranges::copy_if(test->classesByBranch, std::back_inserter(branches),
                             [&](const BranchClasses& branch) { return branch.node == node->id; });
    setVisible(!branches.empty());
    if (branches.empty())
        return present({});

    Contents contents{"port"};
    std::int64_t total = 0;
    for (const BranchClasses& branch : branches) {
        contents.columns << toQt(switchPortName(choosesByIndex(*node), branch.port));
        total += branch.count();
    }
    for (const std::int64_t index : classesToShow(branches)) {
        contents.rows << nameOfClass(index);
        for (BranchClasses& branch : branches) {
            const BranchClass& cell = branch.classes[index];
            const QString right =
                cell.count > 0 ? ", " + formatPercent(ratioOf(cell.right, cell.count)) + " right" : "";
            contents.cells.push_back({countText(cell.count),
                                      nameOfClass(index) + " through port " + contents.columns[branch.port] +
                                          ": " + toQt(formatCount(cell.count, "time")) + right,
                                      false, std::pow(ratioOf(cell.count, countOfClass(branches, index)), 2),
                                      cell.firstSamples});
        }
    }
    contents.rows << "Share" << "Accuracy";
    for (const bool isAccuracy : {false, true}) {
        for (const BranchClasses& branch : branches) {
            const std::optional<double> figure =
                isAccuracy ? branch.accuracy() : ratioOf(branch.count(), total);
            const QString text = figure ? QString::number(100 * *figure, 'f', 1) + "%" : "";
            contents.cells.push_back({.text = text,
                                      .title = "Port " + contents.columns[branch.port] + ": " +
                                               toQt(formatCount(branch.count(), "time")) +
                                               (figure && isAccuracy ? ", " + text + " right" : ""),
                                      .samples = firstSamplesOf(branch)});
        }
    }
    present(std::move(contents));
}

} // namespace ty::ui
