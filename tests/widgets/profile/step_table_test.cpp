#include "tests/support/made_up_profile.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/profile/step_table.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QHeaderView>
#include <QLineEdit>
#include <QMenu>
#include <QScrollBar>
#include <QTextDocument>

namespace ty::test {

class StepTableTest : public QObject {
    Q_OBJECT
    using Column = ui::StepColumn;

    /// A model of made-up steps, under a tester.
    struct Table {
        explicit Table(MadeUpProfile made, const Grouping& grouping = {}) : profile(made.profile()) {
            model.regroup({}, grouping);
            model.measure(Ceilings{100e9, {{"memory", 10e9}}}, false);
        }

        Profile profile;
        ui::StepTableModel model{profile, nullptr};
        QAbstractItemModelTester tester{&model};
    };

    static MadeUpProfile threeSteps() {
        MadeUpProfile made;
        made.add("reorder", "conv", 1000).info.bytes = 5000;
        StepInfo& conv = made.add("convolution", "conv + relu", 7000).info;
        conv.flops = 497'000;
        conv.bytes = 2000;
        made.add("topk", "best", 2000).info.impl = portableImpl;
        return made;
    }

    static QString columnOf(const QAbstractItemModel& model, int column, int role = Qt::DisplayRole) {
        QStringList cells;
        for (int row = 0; row < model.rowCount(); ++row)
            cells << model.index(row, column).data(role).toString();
        return cells.join('|');
    }

    static QPoint placeOfRow(WindowDriver& driver, const QString& title) {
        const auto& table = driver.find<QTableView>("steps");
        const QModelIndexList rows =
            table.model()->match(table.model()->index(0, 0), Qt::DisplayRole, title, 1, Qt::MatchExactly);
        if (rows.empty())
            throw std::logic_error("no row is named " + title.toStdString());
        return driver.centreOf(*table.viewport(), table.visualRect(rows.first()));
    }

    /// Paused after one run, so that the rows stay in their order.
    static void measure(WindowDriver& driver, const Sketch& sketch) {
        driver.window.live().setRunning(false);
        driver.show(sketch);
        driver.window.live().runOnce();
        QTRY_VERIFY(driver.results().profile.timedLatency.count > 0);
    }

    static Sketch twoSoftmaxes() {
        return Sketch().input("x", "1x8").add("first", "Softmax", "x").add("second", "Softmax", "first");
    }

    static std::string cardText(WindowDriver& driver) {
        return driver.find<QWidget>("stepCard").accessibleDescription().toStdString();
    }

private slots:
    void theSlowestComesFirstWithWhatBoundsIt() {
        const Table table(threeSteps());
        QCOMPARE(columnOf(table.model, Column::Step), "conv + relu|best|reorder for conv");
        QCOMPARE(columnOf(table.model, Column::Share), "70%|20%|10%");
        QCOMPARE(columnOf(table.model, Column::Rate), "71.0|–|–");
        QCOMPARE(columnOf(table.model, Column::BoundBy), "compute 71%|–|memory 50%");
        QCOMPARE(table.model.detailsAt(0).verdict, "Bound by compute: 71% of the 100 GFLOP/s ceiling");
    }

    void slowKernelsAreNamedAsSuch() {
        MadeUpProfile made = threeSteps();
        made.add("lrn", "norm", 10).info.impl = "ref:any";
        QCOMPARE(columnOf(Table(made).model, Column::Step, ui::FigureTable::TagRole), "|portable||reference");
    }

    void aGroupHasASumOfMediansAndNoPercentile() {
        const Table table(threeSteps(), {GroupBy::Node});
        QCOMPARE(table.model.headerData(Column::Median, Qt::Horizontal, Qt::DisplayRole), "Sum of medians");
        QCOMPARE(columnOf(table.model, Column::Median), "8.00 µs|2.00 µs");
        QCOMPARE(columnOf(table.model, Column::P90), "–|–");
        QCOMPARE(columnOf(table.model, Column::BoundBy), "mostly compute|–");
        TY_CONTAINS(table.model.detailsAt(0).whole().toStdString(),
                    "88% by compute, 13% by memory\nsum of medians 8.00 µs");
    }

    void rowsKeepTheirIdentityAsTheyAreSorted() {
        Table table(threeSteps());
        const QPersistentModelIndex best = table.model.index(1, Column::Step);
        table.profile.steps[2].share = 0.9;
        table.model.measure(std::nullopt, true);
        QCOMPARE(best.row(), 1);
        table.model.measure(std::nullopt, false);
        QCOMPARE(best.row(), 0);
        QCOMPARE(best.data(), "best");
        table.model.sort(Column::Step, Qt::AscendingOrder);
        QCOMPARE(columnOf(table.model, Column::Step), "reorder for conv|conv + relu|best");
        table.model.sort(Column::Kind, Qt::DescendingOrder);
        QCOMPARE(columnOf(table.model, Column::Kind), "topk|reorder|convolution");
        table.model.sort(Column::Rate, Qt::AscendingOrder);
        QCOMPARE(columnOf(table.model, Column::Rate), "71.0|–|–");
    }

    void theFilterMatchesNamesKindsAndKernels() {
        Table table(threeSteps());
        for (const auto& [filter, rows] : {std::pair("RELU", "conv + relu"),
                                           {"topk", "best"},
                                           {"portable", "best"},
                                           {"avx2 reorder", "reorder for conv"},
                                           {"nothing", ""}}) {
            table.model.setFilter(filter);
            QCOMPARE(columnOf(table.model, Column::Step), rows);
        }
    }

    void thePausedStepMarksItsRowOrItsGroup() {
        Table steps(threeSteps());
        QCOMPARE(steps.model.setPausedStep(0), std::optional(2));
        QCOMPARE(columnOf(steps.model, Column::Step, ui::FigureTable::HasArrowRole), "false|false|true");
        QCOMPARE(Table(threeSteps(), {GroupBy::Node}).model.setPausedStep(0), std::optional(0));
    }

    void aNameIsNeitherFormulaNorMarkupAndBreaksNoRow() {
        MadeUpProfile made;
        made.add("any", "=<b>SUM</b>(A1)\tx\ny", 1500);
        const Table table(made);
        const QStringList lines = table.model.copiedText({0}).split('\n', Qt::SkipEmptyParts);
        QCOMPARE(lines.size(), 2);
        const QStringList cells = lines[1].split('\t');
        QCOMPARE(cells.size(), Column::Count);
        QVERIFY(cells[Column::Step].startsWith("'=") && cells[Column::Nodes].startsWith("'="));
        QCOMPARE(lines[0].split('\t')[Column::Median], "Median (µs)");
        QCOMPARE(cells[Column::Median], "1.500");
        QTextDocument toolTip;
        toolTip.setHtml(columnOf(table.model, Column::Step, Qt::ToolTipRole));
        TY_CONTAINS(toolTip.toPlainText().toStdString(), "<b>SUM</b>");
    }

    void moreColumnsAppearWithRoomAndAllCanBeHad() {
        Table table(threeSteps());
        ui::StepTable view(table.model);
        const auto shownAt = [&](int width) {
            view.resize(width, 200);
            view.show();
            QCoreApplication::processEvents();
            return Column::Count - view.horizontalHeader()->hiddenSectionCount();
        };
        QCOMPARE(shownAt(420), 4);
        QVERIFY(!view.isColumnHidden(Column::BoundBy));
        QCOMPARE_GT(shownAt(900), 8);
        QCOMPARE(view.horizontalScrollBar()->maximum(), 0);
        QMenu& menu = *view.columnMenu();
        menu.popup({});
        menu.setActiveAction(menu.actions().at(1));
        QTest::keyClick(&menu, Qt::Key_Return);
        QCOMPARE(shownAt(420), Column::Count);
        QTRY_VERIFY(view.horizontalScrollBar()->maximum() > 0);
    }

    void rowsAndNodesSelectEachOther() {
        WindowDriver driver;
        measure(driver, twoSoftmaxes());
        driver.click(placeOfRow(driver, "second"));
        QCOMPARE(driver.document().selection().soleNode(), std::optional(driver.id("second")));
        QVERIFY(cardText(driver).starts_with("second\n"));
        driver.click(placeOfRow(driver, "x"), Qt::ControlModifier);
        QCOMPARE(driver.document().selection().nodes, (std::set{driver.id("x"), driver.id("second")}));

        driver.click(driver.bodyOf("first"));
        const QModelIndexList rows = driver.find<QTableView>("steps").selectionModel()->selectedRows();
        QCOMPARE(rows.size(), 1);
        QCOMPARE(rows.first().data(), "first");
        QVERIFY(cardText(driver).starts_with("first\n"));
    }

    void theSelectedRowsOrAllAreCopied() {
        WindowDriver driver;
        measure(driver, twoSoftmaxes());
        driver.click(placeOfRow(driver, "second"));
        driver.press(Qt::CTRL | Qt::Key_C);
        QCOMPARE(QApplication::clipboard()->text().count('\n'), 2);
        TY_CONTAINS(QApplication::clipboard()->text().toStdString(), "\nsecond\tsoftmax\tsecond\t");
        driver.chooseFromContextMenu(placeOfRow(driver, "second"), "Copy all rows");
        QCOMPARE(QApplication::clipboard()->text().count('\n'), 4);
    }

    void typingFiltersAndAGroupSelectsAllItsNodes() {
        WindowDriver driver;
        measure(driver, twoSoftmaxes());
        const QAbstractItemModel& model = *driver.find<QTableView>("steps").model();
        driver.typeOver(driver.find<QLineEdit>("stepFilter"), "softmax");
        QCOMPARE(model.rowCount(), 2);
        driver.find<QComboBox>("grouping").setFocus();
        driver.press(Qt::Key_Down);
        driver.press(Qt::Key_Down);
        QCOMPARE(columnOf(model, Column::Step), "Softmax");
        driver.click(placeOfRow(driver, "Softmax"));
        QCOMPARE(driver.document().selection().nodes, (std::set{driver.id("first"), driver.id("second")}));
    }

    void aModulesRowSelectsTheModule() {
        Sketch sketch;
        sketch.input("x", "4")
            .add("loop", "Loop", "_, _, x")
            .add("loop/twice", "Add", "loop/value, loop/value");
        WindowDriver driver;
        measure(driver, sketch.wire("loop/next", 0, "loop/twice").output("loop"));
        TY_CONTAINS(columnOf(*driver.find<QTableView>("steps").model(), Column::Ran).toStdString(), "10×");
        driver.find<QComboBox>("grouping").setCurrentText("By module");
        driver.click(placeOfRow(driver, "loop"));
        QCOMPARE(driver.document().selection().soleNode(), std::optional(driver.id("loop")));
    }

    void aHiddenTableRestsAndCatchesUp() {
        WindowDriver driver;
        measure(driver, twoSoftmaxes());
        const QAbstractItemModel& model = *driver.find<QTableView>("steps").model();
        driver.clickTab("Memory");
        measure(driver, Sketch().input("x", "1x8").add("only", "Softmax", "x"));
        QCOMPARE(model.rowCount(), 3);
        driver.clickTab("Profile");
        QCOMPARE(model.rowCount(), 2);
    }
};

TY_SUITE("step_table", StepTableTest);

} // namespace ty::test

#include "step_table_test.moc"
