#include "app/window/main_window.h"
#include "engine/io/model_file.h"
#include "tests/bench/large_graphs.h"
#include "tests/bench/window_bench.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/edits/setting_edits.h"
#include "widgets/edits/wiring_edits.h"

#include <QApplication>
#include <QProcess>
#include <QTemporaryDir>
#include <QTest>
#include <ctime>
#include <iostream>

namespace ty::bench {
namespace {

constexpr double maxOpenMs = 2'000;
constexpr double maxFrameMs = 16;
constexpr double maxEditMs = 50;
constexpr double maxStartMs = 1'000;
constexpr int framesPerGesture = 60;
constexpr int betweenFramesMs = 8;

/// Unlike the time on the clock, this leaves out waiting for a core that other programs hold.
double threadCpuMs() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

class PaintCount : public QObject {
public:
    explicit PaintCount(QWidget& widget) { widget.installEventFilter(this); }

    /// From the action's start until the widget has been painted and put on the screen.
    double msUntilPainted(const std::function<void()>& action) {
        QElapsedTimer clock;
        clock.start();
        const std::int64_t before = count_;
        action();
        do {
            QCoreApplication::processEvents();
            if (clock.hasExpired(20'000))
                fail("an action painted nothing");
        } while (count_ == before);
        return static_cast<double>(clock.nsecsElapsed()) / 1e6;
    }

protected:
    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        count_ += event->type() == QEvent::Paint ? 1 : 0;
        return false;
    }

private:
    std::int64_t count_ = 0;
};

/// The window as a user has it, with the live run going.
class EditorBench {
public:
    explicit EditorBench(std::string only)
        : only_(std::move(only)),
          window_(TENSORYARD_PROGRAM),
          canvas_(window_.canvas()),
          paints_(*canvas_.viewport()) {
        window_.resize(1600, 1000);
        window_.show();
        wait(300);
    }

    bool measure(const std::string& name, const Graph& graph) {
        std::cout << std::format("The editor, on {}, with a {} graph of {} nodes\n",
                                 QApplication::platformName().toStdString(), name, graph.size());
        const QTemporaryDir scratch;
        const QString file = scratch.filePath("large.onnx");
        saveModel(file.toStdString(), {graph});
        const double openMs = paints_.msUntilPainted([&] { window_.files().open(file); });
        const bool opens =
            judge(openMs < maxOpenMs && document().positionOf(middle("Conv")) != Position(),
                  std::format("opened, laid out and drawn in {:.0f} ms; target under {}", openMs, maxOpenMs));
        const bool moves = skips("gestures") || measureGestures();
        return measureEdits() && opens && moves;
    }

private:
    bool skips(std::string_view part) const { return !only_.empty() && only_ != part; }
    ui::Document& document() { return window_.document(); }

    NodeId middle(const char* op) {
        const std::vector<const Node*> nodes = document().graph().nodesOf(op);
        return nodes.at(nodes.size() / 2 + 25)->id;
    }

    QPoint showMiddleAt(double zoom) {
        canvas_.zoomBy(zoom / canvas_.zoom());
        const QPointF point = canvas_.canvas().nodeItem(middle("Conv")).body().center();
        canvas_.centreOn(point);
        wait(50);
        return canvas_.viewport()->mapTo(&window_, canvas_.mapFromScene(point));
    }

    /// Whatever keeps the window busy between two frames is charged to the second.
    double frameQuantileMs(const std::function<void(int)>& step) {
        std::vector<double> framesMs;
        for (int frame = 1; frame <= framesPerGesture; ++frame) {
            QElapsedTimer rest;
            rest.start();
            wait(betweenFramesMs);
            const double lateMs =
                std::max(static_cast<double>(rest.nsecsElapsed()) / 1e6 - betweenFramesMs, 0.0);
            framesMs.push_back(lateMs + paints_.msUntilPainted([&] { step(frame); }));
        }
        return quantileOf(framesMs, 0.95);
    }

    double dragMs(Qt::MouseButton button, QPoint from) {
        QWindow* target = window_.windowHandle();
        QTest::mousePress(target, button, {}, from);
        const double p95Ms = frameQuantileMs(
            [&](int frame) { QTest::mouseMove(target, from + QPoint(20 + 4 * frame, 5 * frame)); });
        QTest::mouseRelease(target, button, {}, from);
        return p95Ms;
    }

    double zoomMs(QPoint around) {
        return frameQuantileMs([&](int frame) {
            const QPoint turn(0, frame <= framesPerGesture / 2 ? 8 : -8);
            QWheelEvent event(around, window_.mapToGlobal(around), {}, turn, {}, {}, Qt::NoScrollPhase,
                              false);
            QCoreApplication::sendEvent(window_.windowHandle(), &event);
        });
    }

    bool measureGestures() {
        canvas_.fitToView();
        bool allMet = true;
        for (const double zoom : {canvas_.zoom(), 0.1, 0.3, 0.37, 0.61, 1.0, 2.0}) {
            const double panMs = dragMs(Qt::MiddleButton, showMiddleAt(zoom));
            const double wheelMs = zoomMs(showMiddleAt(zoom));
            const double moveMs = dragMs(Qt::LeftButton, showMiddleAt(zoom));
            allMet = judge(std::max({panMs, wheelMs, moveMs}) <= maxFrameMs,
                           std::format("at {:.3g}%, 95% of frames within: pan {:.1f} ms, zoom {:.1f} ms, "
                                       "drag {:.1f} ms; target {}",
                                       100 * zoom, panMs, wheelMs, moveMs, maxFrameMs)) &&
                     allMet;
        }
        return allMet;
    }

    bool judgeEdit(const std::string& title, const std::function<void()>& edit) {
        std::vector<double> editsMs;
        std::vector<double> busyMs;
        for (int round = 0; round < 9; ++round) {
            const double startMs = threadCpuMs();
            editsMs.push_back(paints_.msUntilPainted(edit));
            busyMs.push_back(threadCpuMs() - startMs);
            wait(200);
            document().history().undo();
            wait(200);
        }
        const double medianMs = quantileOf(editsMs, 0.5);
        return judge(
            medianMs < maxEditMs,
            std::format("{}: drawn after {:.1f} ms ({:.1f} to {:.1f}), busy for {:.1f}; target under {}",
                        title, medianMs, std::ranges::min(editsMs), std::ranges::max(editsMs),
                        quantileOf(busyMs, 0.5), maxEditMs));
    }

    void type(NodeId id, const char* attribute, const char* text) {
        ui::typeAttribute(document(), {id}, *document().operatorOf(id)->attribute(attribute), text);
    }

    bool measureEdits() {
        showMiddleAt(1);
        const NodeId conv = middle("Conv");
        const NodeId input = document().graph().nodesOf(own::input).at(0)->id;
        const Operator& activation = *document().operatorOf(middle("Tanh"));
        const std::array verdicts{
            skips("insert") ||
                judgeEdit("inserting a node",
                          [&] {
                              ui::placeNode(document(), activation, document().positionOf(conv),
                                            ui::attachmentInWire(document().graph(), {conv, 0}));
                          }),
            skips("stride") ||
                judgeEdit("a stride that breaks all below it", [&] { type(conv, "strides", "2"); }),
            skips("size") || judgeEdit("an input size that changes every shape",
                                       [&] { type(input, "shape", "2x8x16x16"); })};
        document().history().setClean();
        return std::ranges::count(verdicts, false) == 0;
    }

    std::string only_;
    app::MainWindow window_;
    ui::CanvasView& canvas_;
    PaintCount paints_;
};

bool measureStart() {
    std::vector<double> startsMs;
    for (int round = 0; round < 9; ++round) {
        QElapsedTimer clock;
        clock.start();
        QProcess program;
        program.start(QCoreApplication::applicationFilePath(), {"start"});
        if (!program.waitForReadyRead())
            fail("the window did not start: {}", program.readAllStandardError().toStdString());
        startsMs.push_back(static_cast<double>(clock.elapsed()));
        program.waitForFinished();
    }
    const double medianMs = quantileOf(startsMs, 0.5);
    std::cout << "A new process\n";
    return judge(medianMs < maxStartMs,
                 std::format("the example is drawn after {:.0f} ms ({:.0f} to {:.0f}); target under {}",
                             medianMs, std::ranges::min(startsMs), std::ranges::max(startsMs), maxStartMs));
}

} // namespace

void startAndTell() {
    app::MainWindow window(TENSORYARD_PROGRAM);
    window.show();
    window.begin();
    PaintCount(*window.canvas().viewport()).msUntilPainted([] {});
    std::cout << "drawn\n" << std::flush;
}

bool measureEditor(const std::string& only) {
    if (only == "start")
        return measureStart();
    if (!std::set<std::string>{"", "gestures", "insert", "stride", "size"}.contains(only))
        fail("the editor's parts are start, gestures, insert, stride and size");
    const bool starts = !only.empty() || measureStart();
    EditorBench bench(only);
    const bool isDeepMet = bench.measure("deep", deepGraph(largeNodeCount));
    return bench.measure("wide", wideGraph(largeNodeCount)) && isDeepMet && starts;
}

} // namespace ty::bench
