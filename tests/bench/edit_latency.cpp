#include "app/window/main_window.h"
#include "engine/core/stopwatch.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "tests/bench/window_bench.h"
#include "widgets/edits/pruning_edits.h"
#include "widgets/edits/setting_edits.h"
#include "widgets/edits/wiring_edits.h"

#include <QApplication>
#include <iostream>

namespace ty::bench {
namespace {

constexpr double maxReplanMs = 100;
constexpr double maxPruningMs = 1'000;
constexpr int replanRounds = 15;

/// The window hears of a plan only after its first runs, so their time is taken off. What the worker and the
/// window do after them stays in, which can only make this longer.
double msUntilRunning(ui::LiveRun& live, const std::function<void()>& edit) {
    std::optional<double> ms;
    const Stopwatch clock;
    const QObject listener;
    QObject::connect(&live.store(), &ui::ResultStore::updated, &listener, [&] {
        const ui::LiveResults& results = live.store().live();
        if (ms || !results.plan || !results.capture)
            return;
        auto ranNs = static_cast<double>(results.plan->conditions.warmUpNs);
        for (const Summary& runs : {results.profile.latency, results.profile.timedLatency})
            ranNs += runs.count > 0 ? runs.meanNs() * static_cast<double>(runs.count) : 0;
        for (const StepTime& step : results.capture->path.steps)
            ranNs += static_cast<double>(step.durationNs);
        ms = (static_cast<double>(clock.elapsedNs()) - ranNs) / 1e6;
    });
    edit();

    while (!ms) {
        if (!live.store().live().error.empty() || clock.elapsedNs() > 60'000'000'000)
            fail("the edited model does not run: {}", live.store().live().error);
        wait(20);
    }
    return *ms;
}

bool judgeReplanning(app::MainWindow& window, const std::string& title, const std::function<void()>& edit,
                     double maxMs = maxReplanMs) {
    std::vector<double> allMs;
    for (int round = 0; round < replanRounds; ++round) {
        wait(1'500 + 7 * round); // So that the edits fall at all moments of the worker's time slices.
        allMs.push_back(msUntilRunning(window.live(), edit));
        msUntilRunning(window.live(), [&] { window.document().history().undo(); });
    }
    const double medianMs = quantileOf(allMs, 0.5);
    return judge(medianMs < maxMs,
                 std::format("{}: running after {:.0f} ms ({:.0f} to {:.0f}); target under {}", title,
                             medianMs, std::ranges::min(allMs), std::ranges::max(allMs), maxMs));
}

} // namespace

bool measureEditLatency(const QString& model) {
    app::MainWindow window(TENSORYARD_PROGRAM);
    window.resize(1600, 1000);
    window.show();
    std::cout << std::format("Editing {} in the window while it runs\n",
                             Path(model.toStdString()).filename().string());
    msUntilRunning(window.live(), [&] { window.files().open(model); });

    ui::Document& document = window.document();
    const std::vector<const Node*> layers = document.graph().nodesOf("Conv");
    const auto isSpatial = [&](const Node* layer) {
        return document.graph().boundTensor(*layer, 1)->extents().back() == 3;
    };
    const NodeId conv = (*std::find_if(layers.begin() + std::ssize(layers) / 2, layers.end(), isSpatial))->id;
    document.enter(document.graph().node(conv).parent);
    const auto byWidth = [&](const Node* layer) { return ui::widthOf(document, layer->id); };
    const NodeId widest = std::ranges::max(layers, {}, byWidth)->id;
    const auto judgePruning = [&](const std::string& what, NodeId layer) {
        const std::string width = std::to_string(ui::widthOf(document, layer) * 3 / 4);
        const auto prune = [&] {
            ui::typeAttribute(document, {layer}, *ui::widthAttributeOf(document, layer), width);
            if (document.hasLostWeights(layer))
                fail("{} was reset, not pruned", document.graph().node(layer).name);
        };
        return judgeReplanning(window, "pruning " + what + " by one edit", prune, maxPruningMs);
    };
    const std::array verdicts{
        judgePruning("an inner layer", conv), judgePruning("the widest residual stream", widest),
        judgeReplanning(
            window, "an activation after a layer",
            [&] {
                ui::placeNode(
                    document, builtinOperators().get("Tanh"), document.positionOf(conv),
                    ui::attachmentInWire(document.graph(), Readers(document.graph()).of({conv, 0})[0]));
                document.select(
                    {}); // Its tensor would take a run of another plan, after the new one has started.
            }),
        judgeReplanning(window, "another kernel size, with new weights", [&] {
            const Operator& definition = *document.operatorOf(conv);
            document.history().beginMacro("kernel");
            ui::typeAttribute(document, {conv}, *definition.attribute("kernel_shape"), "5, 5");
            ui::typeAttribute(document, {conv}, *definition.attribute("pads"), "2, 2, 2, 2");
            document.history().endMacro();
        })};
    document.history().setClean();
    return std::ranges::count(verdicts, false) == 0;
}

} // namespace ty::bench
