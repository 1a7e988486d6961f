#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"

#include <QTableView>

namespace ty::test {

class WalkThroughTest : public QObject {
    Q_OBJECT

    static void build(WindowDriver& driver) {
        const std::initializer_list<std::tuple<const char*, int, int>> nodes{
            {"input", 300, 80},   {"conv", 300, 170},   {"relu", 300, 260},
            {"switch", 300, 360}, {"add", 160, 470},    {"multiply", 440, 470},
            {"merge", 300, 580},  {"output", 300, 670}, {"constant", 580, 260}};
        for (const auto& [search, x, y] : nodes)
            driver.dragFromPalette(search, driver.onCanvas(x, y));
        driver.setField("input1", "shape", "1x1x3x3");
        driver.setField("conv1", "filters", "2");
        driver.setField("constant1", "value", "true");
        driver.setField("add1", "B", "5");
        driver.setField("multiply1", "B", "-2");
        driver.wire("input1", 0, "conv1", 0);
        driver.wire("conv1", 0, "relu1", 0);
        driver.wire("relu1", 0, "switch1", 0);
        driver.wire("constant1", 0, "switch1", 1);
        driver.wire("switch1", 0, "add1", 0);
        driver.wire("switch1", 1, "multiply1", 0);
        driver.wire("add1", 0, "merge1", 0);
        driver.wire("multiply1", 0, "merge1", 1);
        driver.wire("merge1", 0, "output1", 0);
    }

    /// Worked out here from the input that the window shows and the layer's weights, with no help from the
    /// engine.
    static std::vector<double> expectedActivations(WindowDriver& driver) {
        driver.click(driver.bodyOf("input1"));
        if (!QTest::qWaitFor([&] { return driver.shownValues().size() == 9; }))
            throw std::logic_error("the input was never shown");
        const std::vector<double> image = driver.shownValues();
        const Tensor weights = *driver.document().graph().boundTensor(driver.node("conv1"), 1);
        std::vector<double> result(18);
        for (int cell = 0; cell < 18; ++cell) {
            for (int tap = 0; tap < 9; ++tap) {
                const int y = cell % 9 / 3 + tap / 3 - 1;
                const int x = cell % 3 + tap % 3 - 1;
                result[cell] += y >= 0 && y < 3 && x >= 0 && x < 3
                                    ? image[y * 3 + x] * weights.at(cell / 9 * 9 + tap)
                                    : 0;
            }
            result[cell] = std::max(result[cell], 0.0);
        }
        return result;
    }

    static void expectShown(WindowDriver& driver, const std::string& node,
                            const std::vector<double>& activations, double (*branch)(double)) {
        driver.click(driver.bodyOf(node));
        QTRY_COMPARE(driver.shownValues().size(), activations.size());
        for (std::size_t at = 0; at < activations.size(); ++at)
            QCOMPARE_LT(std::abs(driver.shownValues()[at] - branch(activations[at])), 1e-5);
    }

    /// The cells of the profile's row for a step, between bars.
    static std::string rowOf(WindowDriver& driver, const QString& step) {
        const QAbstractItemModel& table = *driver.find<QTableView>("steps").model();
        QStringList cells;
        for (const QModelIndex& row :
             table.match(table.index(0, 0), Qt::DisplayRole, step, 1, Qt::MatchExactly)) {
            for (int column = 0; column < table.columnCount(); ++column)
                cells << row.siblingAtColumn(column).data().toString();
        }
        return cells.join('|').toStdString();
    }

private slots:
    void buildsRunsFlipsSavesAndReopens() {
        const Scratch scratch;
        WindowDriver driver;
        build(driver);
        QCOMPARE(driver.sourcesOf("merge1"), "add1, multiply1");
        QVERIFY(driver.window.live().store().problems().empty());
        QCOMPARE(driver.window.canvas().canvas().wireItem({driver.id("relu1"), 0}).face().label, "1×2×3×3");

        // The predicate is true: the multiplication runs and the addition is skipped.
        QTRY_VERIFY(driver.face("conv1").isTimed && driver.face("multiply1").isTimed &&
                    driver.face("add1").isSkipped);
        QCOMPARE(driver.face("relu1").time, "fused");
        TY_CONTAINS(rowOf(driver, "conv1 + relu1"), "|100%|");
        TY_CONTAINS(rowOf(driver, "add1"), "|never|");
        driver.clickTab("Values");
        const std::vector<double> activations = expectedActivations(driver);
        QVERIFY(std::ranges::count(activations, 0) > 0 && std::ranges::max(activations) > 0);
        expectShown(driver, "relu1", activations, [](double value) { return value; });
        expectShown(driver, "output1", activations, [](double value) { return value * -2; });

        driver.setField("constant1", "value", "false");
        QTRY_VERIFY(driver.face("add1").isTimed && driver.face("multiply1").isSkipped);
        TY_CONTAINS(rowOf(driver, "multiply1"), "|never|");
        expectShown(driver, "output1", activations, [](double value) { return value + 5; });
        const std::vector<double> beforeSaving = driver.shownValues();
        const Model saved = driver.document().model();

        driver.willChooseFile(scratch / "branches");
        driver.press(Qt::CTRL | Qt::Key_S);
        QVERIFY(driver.document().history().isClean());
        driver.press(Qt::CTRL | Qt::Key_N);
        QCOMPARE(driver.document().graph().size(), 0U);
        driver.willChooseFile(scratch / "branches.tyard");
        driver.press(Qt::CTRL | Qt::Key_O);
        QVERIFY(driver.document().model() == saved);
        driver.click(driver.bodyOf("output1"));
        QTRY_COMPARE(driver.shownValues(), beforeSaving);
    }
};

TY_SUITE("walk_through", WalkThroughTest);

} // namespace ty::test

#include "walk_through_test.moc"
