#include "app/window/main_window.h"
#include "engine/core/random.h"
#include "engine/io/document/graph_json.h"
#include "engine/io/model_file.h"
#include "engine/layout/layered_layout.h"
#include "engine/ops/builtin.h"
#include "tests/bench/window_bench.h"
#include "widgets/canvas/canvas_view.h"

#include <QApplication>
#include <QProcess>
#include <QTemporaryDir>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

namespace ty::bench {
namespace {

constexpr int rounds = 20;
constexpr int roundMs = 1'000;
constexpr double maxMedianGap = 0.1;
constexpr double leastTimingsPerSecond = 5;
constexpr double leastTensorsPerSecond = 2;
constexpr int tickMs = 5;
constexpr double maxBlockedMs = 50;
constexpr double maxMemoryGrowth = 0.02;

void waitUntil(const ui::LiveRun& live, const std::function<bool()>& isDone) {
    while (!isDone()) {
        if (!live.store().live().error.empty())
            fail("{}", live.store().live().error);
        wait(100);
    }
}

/// With the first convolution's maps in view. Eight images take turns, so that those keep changing.
void openLive(app::MainWindow& window, const Path& path) {
    Model model = loadModel(path, builtinOperators());
    Random random("images");
    model.graph.update(model.graph.nodesOf(own::input).at(0)->id, [&](Node& input) {
        if (!input.attributes.contains("samples"))
            input.attributes["samples"] = Tensor::generate(
                ElementType::F32, {8, 3, 224, 224}, [&](std::int64_t) { return random.uniform(-1, 1); });
    });
    placeUnplaced(model);
    window.document().replace(model);
    window.document().select({{model.graph.nodesOf("Conv").at(0)->id}});
    window.live().setRunning(true);
    waitUntil(window.live(), [&] {
        return window.live().store().ceilings() && window.live().store().live().profile.latency.count > 0;
    });
}

double liveMedianMs(ui::LiveRun& live) {
    LiveSettings afresh = live.settings();
    ++afresh.statisticsResets;
    live.setSettings(afresh);
    live.setRunning(true);
    waitUntil(live, [&] { return live.store().live().profile.latency.count > 0; });
    wait(roundMs);
    const double medianNs = live.store().live().profile.latency.medianNs;
    live.setRunning(false);
    wait(300); // Its last time slice must end before the command starts.
    return medianNs / 1e6;
}

double commandMedianMs(const Path& model) {
    const QTemporaryDir scratch;
    const QString report = scratch.filePath("profile.json");
    QProcess command;
    command.start(TENSORYARD_PROGRAM,
                  {"profile", model.c_str(), "--seconds", QString::number(roundMs / 1e3), "--json", report});
    if (!command.waitForFinished(-1) || command.exitCode() != 0)
        fail("{}", command.readAllStandardError().toStdString());
    return parseJson(readFile(report.toStdString())).at("latency_ms").at("median");
}

bool compareWithCommand(app::MainWindow& window, const Path& model) {
    std::vector<double> ratios;
    std::vector<double> commandMs;
    for (int round = 0; round < rounds; ++round) {
        const double liveMs = liveMedianMs(window.live());
        ratios.push_back(liveMs / commandMs.emplace_back(commandMedianMs(model)));
    }
    const double ratio = quantileOf(ratios, 0.5);
    return judge(std::abs(ratio - 1) <= maxMedianGap,
                 std::format("its median is {:.3f} ({:.3f} to {:.3f}) times the command's {:.3g} ms, over {} "
                             "rounds; target within {:.0f}%",
                             ratio, std::ranges::min(ratios), std::ranges::max(ratios),
                             quantileOf(commandMs, 0.5), rounds, 100 * maxMedianGap));
}

double residentMb(qint64 process) {
    std::ifstream status(std::format("/proc/{}/status", process));
    double kilobytes = 0;
    for (std::string word; status >> word && !(word == "VmRSS:" && status >> kilobytes);) {}
    return kilobytes * 1024 / 1e6;
}

/// Counts what reaches the views, and how long the event loop keeps a quick timer waiting.
class Pulse : public QObject {
public:
    explicit Pulse(const ui::LiveRun& live) {
        connect(&live.store(), &ui::ResultStore::updated, this, [this, &live] {
            const std::int64_t runs =
                live.store().live().profile.latency.count + live.store().live().profile.timedLatency.count;
            timings_ += std::exchange(runs_, runs) != runs ? 1 : 0;
        });
        connect(&live.store(), &ui::ResultStore::captured, this, [this, &live] {
            const std::optional<Capture>& capture = live.store().live().capture;
            if (capture && capture->watchResults.at(0).digest &&
                std::exchange(sample_, capture->request.sample) != capture->request.sample)
                ++tensors_;
        });
        ticks_.setTimerType(Qt::PreciseTimer);
        ticks_.callOnTimeout([this] {
            blockedMs_ = std::max(blockedMs_, static_cast<double>(sinceTick_.nsecsElapsed()) / 1e6);
            sinceTick_.restart();
        });
        ticks_.start(tickMs);
        sinceTick_.start();
        sinceStart_.start();
    }

    bool meetsTargets() const {
        const double seconds = static_cast<double>(sinceStart_.elapsed()) / 1e3;
        const std::array verdicts{
            judge(timings_ / seconds >= leastTimingsPerSecond,
                  std::format("timings {:.1f} times a second; target {}", timings_ / seconds,
                              leastTimingsPerSecond)),
            judge(tensors_ / seconds >= leastTensorsPerSecond,
                  std::format("tensors {:.1f} times a second; target {}", tensors_ / seconds,
                              leastTensorsPerSecond)),
            judge(blockedMs_ < maxBlockedMs,
                  std::format(
                      "the longest gap between {} ms ticks on the GUI thread was {:.1f} ms; target under {}",
                      tickMs, blockedMs_, maxBlockedMs))};
        return std::ranges::count(verdicts, false) == 0;
    }

private:
    int timings_ = 0;
    int tensors_ = 0;
    std::int64_t runs_ = 0;
    std::int64_t sample_ = -1;
    double blockedMs_ = 0;
    QTimer ticks_;
    QElapsedTimer sinceTick_;
    QElapsedTimer sinceStart_;
};

/// The bounded history fills in the first minute, so memory is compared from the end of that.
bool watchLive(ui::LiveRun& live, int minutes) {
    constexpr int minuteMs = 60'000;
    const auto memory = [&] {
        return std::pair(residentMb(QCoreApplication::applicationPid()), residentMb(live.workerProcessId()));
    };
    live.setRunning(true);
    const Pulse pulse(live);
    wait(minuteMs);
    const auto [windowBefore, workerBefore] = memory();
    wait(minutes * minuteMs);
    const auto [window, worker] = memory();
    const bool isLively = pulse.meetsTargets();
    return judge(std::max(window / windowBefore, worker / workerBefore) - 1 <= maxMemoryGrowth,
                 std::format("over {} minutes the window went from {:.1f} to {:.1f} MB, and the worker from "
                             "{:.1f} to {:.1f} MB; target within {:.0f}%",
                             minutes, windowBefore, window, workerBefore, worker, 100 * maxMemoryGrowth)) &&
           isLively;
}

} // namespace

bool measureLiveWindow(const QStringList& models, int minutes) {
    app::MainWindow window(TENSORYARD_PROGRAM);
    window.resize(1600, 1000);
    window.show();
    bool allMet = true;
    for (const QString& model : models) {
        const Path path = model.toStdString();
        std::cout << std::format("The window, on {}, running {}\n",
                                 QApplication::platformName().toStdString(), path.filename().string());
        openLive(window, path);
        allMet = compareWithCommand(window, path) && allMet;
    }
    return watchLive(window.live(), minutes) && allMet;
}

} // namespace ty::bench
