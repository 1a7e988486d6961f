#include "app/window/main_window.h"
#include "engine/core/stopwatch.h"
#include "engine/experiments/run_recorder.h"
#include "engine/train/trainer.h"
#include "tests/bench/window_bench.h"

#include <QTableView>
#include <QTemporaryDir>

namespace ty::bench {

bool measureRunsTable() {
    constexpr int count = 1'000;
    constexpr int epochs = 50;
    const QTemporaryDir folder;
    const RunStore store(folder.path().toStdString());
    for (int at = 0; at < count; ++at) {
        RunRecord run = plannedRun({}, {.epochs = epochs}, {}, "data");
        run.state = RunState::Finished;
        run.settings = {{"width", std::to_string(at % 40 + 1)}, {"depth", std::to_string(at / 40 + 1)}};
        for (int epoch = 1; epoch <= epochs; ++epoch)
            run.epochs.push_back({{0.9, 1.0 / epoch}, {0.9 - 1.0 / (epoch + at + 2)}, 1.0 / 3});
        run.bestEpoch = epochs;
        run.costs = {1e3 * (at % 40 + 1) * (1 + at / 40.0)};
        const std::optional<FileLock> lock = store.lock(run.id);
        store.write(run);
    }
    app::MainWindow window(TENSORYARD_PROGRAM);
    window.show();
    wait(200);
    const Stopwatch clock;
    window.runs().setStore(store);
    window.workspaces().enter(app::Workspace::Train);
    window.grab();
    const double seconds = clock.elapsedSeconds();
    const int rows = window.findChild<QTableView*>("runs")->model()->rowCount();
    return judge(rows == count && seconds < 1,
                 std::format("{} runs of {} epochs are read, listed and plotted in {:.2f} s (under 1)", rows,
                             epochs, seconds));
}

} // namespace ty::bench
