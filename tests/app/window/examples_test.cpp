#include "app/files/examples.h"
#include "engine/core/text.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"

#include <QMenu>
#include <cmath>

namespace ty::test {

class ExamplesTest : public QObject {
    Q_OBJECT

    static Model load(const std::string& name) {
        return loadModel(examplePath().parent_path() / name, builtinOperators());
    }

private slots:
    void eachInTheMenuOpensAndRunsWithoutProblems() {
        WindowDriver driver;
        const QList<QAction*> entries = driver.window.findChild<QMenu*>("examples")->actions();
        QCOMPARE(entries.size(), std::ssize(app::examples));
        for (QAction* entry : entries) {
            entry->trigger();
            QTRY_VERIFY(driver.results().capture && driver.results().profile.latency.count > 0);
            QVERIFY2(driver.window.live().store().problems().empty(), qPrintable(entry->text()));
            QVERIFY2(entry == entries.front() || !driver.document().model().notes.empty(),
                     qPrintable(entry->text()));
        }
    }

    void eachIsWhatASaveWrites() {
        const Scratch scratch;
        for (const char* name :
             app::examples | std::views::drop(1) | std::views::transform(&app::Example::file)) {
            saveModel(scratch / name, load(name));
            QCOMPARE(readFile(scratch / name), readFile(examplePath().parent_path() / name));
        }
    }

    void theMixturesRouterHasLearntToShareOutTheClasses() {
        const Graph graph = load("mixture-of-experts.tyard").graph;
        Task task(graph, ops::LossKind::CrossEntropy);
        const DataSet data =
            openDataSet(examplePath().parent_path() / "fashion-sample", graph, {}, DataPurpose::Scoring);
        const Evaluation result = evaluate(task, task.batchesOf(data.tested()), 100, {});
        QCOMPARE_GT(result.accuracy.value_or(0), 0.85);
        QCOMPARE(result.classesByBranch.size(), 4U);
        // Without a preference, each class would be a tenth of what an expert gets.
        for (const BranchClasses& expert : result.classesByBranch) {
            const auto counts =
                expert.classes | std::views::values | std::views::transform(&BranchClass::count);
            QCOMPARE_GT(expert.count(), 0);
            QCOMPARE_GT(5 * std::ranges::max(counts), expert.count());
        }
    }

    void theLoopFindsSquareRoots() {
        Session session(load("loop.tyard").graph, {});
        for (std::size_t sample = 0; sample < session.feed().samples.size(); ++sample) {
            session.run(sample);
            QCOMPARE(session.output(0).at(0),
                     std::sqrt(session.feed().samples[sample].begin()->second.at(0)));
        }
    }

    void theStringsAreReadEitherWay() {
        Session session(load("strings.tyard").graph, {});
        const std::string readings = join(std::views::iota(0, 4), " ", [&](int sample) {
            session.run(sample);
            return std::string(session.output(0).values<std::string_view>()[0]);
        });
        QCOMPARE(readings, "21.5 °C 25 °C -3 °C -8.125 °C");
    }
};

TY_SUITE("examples", ExamplesTest);

} // namespace ty::test

#include "engine/train/evaluation.h"
#include "examples_test.moc"
