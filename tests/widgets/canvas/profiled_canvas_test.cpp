#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/canvas/plan_graph.h"
#include "widgets/canvas/plan_view.h"

#include <QLabel>
#include <QMenu>
#include <QTableView>
#include <QToolButton>

namespace ty::test {

class ProfiledCanvasTest : public QObject {
    Q_OBJECT

    static Sketch network() {
        return Sketch()
            .input("x", "1x8x8x8")
            .add("wide", "Conv", "x", "filters=32")
            .add("relu", "Relu", "wide")
            .add("narrow", "Conv", "relu", "filters=2")
            .output("narrow");
    }

    static void colourBy(WindowDriver& driver, const QString& metric) {
        const QList<QAction*> choices = driver.find<QToolButton>("colourBy").menu()->actions();
        (*std::ranges::find(choices, metric, &QAction::text))->trigger();
    }

private slots:
    void colourAndFigureFollowTheChosenMetric() {
        WindowDriver driver;
        driver.show(network());
        QTRY_VERIFY(driver.face("wide").isTimed);
        colourBy(driver, "FLOPs");
        QCOMPARE(std::tuple(driver.face("wide").heatPercent, driver.face("narrow").heatPercent),
                 std::tuple(100, 25));
        QCOMPARE(driver.face("wide").time, "295 kFLOP");
        QCOMPARE(std::tuple(driver.face("relu").time, driver.face("relu").heatPercent),
                 std::tuple("fused", 100));
        QCOMPARE(driver.find<QWidget>("heatLegend").accessibleDescription(), "0 to 295 kFLOP");
        colourBy(driver, "Nothing");
        QCOMPARE(driver.face("wide").heatPercent, 0);
        QVERIFY(driver.face("wide").time.endsWith("s"));
    }

    void switchPortsTellHowOftenTheyAreTaken() {
        WindowDriver driver;
        driver.show(Sketch()
                        .add("p", "Input", "", "shape=1; type=bool; samples=[true, true, true, false]")
                        .input("x", "4")
                        .add("gate", "Switch", "x, p")
                        .add("both", "Merge", "gate:0, gate:1")
                        .output("both"));
        QTRY_COMPARE(driver.face("gate").outputShares, std::vector<QString>({"25%", "75%"}));
    }

    void thumbnailsComeAndGo() {
        WindowDriver driver;
        driver.show(network());
        driver.press(Qt::CTRL | Qt::Key_T);
        QTRY_VERIFY(driver.face("wide").thumbnail && driver.face("relu").thumbnail);
        QVERIFY(driver.face("wide").thumbnail != driver.face("relu").thumbnail);
        driver.press(Qt::CTRL | Qt::Key_T);
        QTRY_VERIFY(!driver.face("wide").thumbnail);
    }

    void thePlanSharesTheSelection() {
        WindowDriver driver;
        driver.show(network());
        driver.clickTab("Plan");
        const auto& plan = driver.find<ui::PlanView>();
        QTRY_VERIFY(!plan.boxes().empty());
        QCOMPARE(plan.boxes().size(), driver.results().profile.steps.size());
        const auto boxNamed = [&](const QString& name) {
            return *std::ranges::find(plan.boxes(), name,
                                      [](const ui::NodeItem* box) { return box->face().name; });
        };
        driver.click(plan.viewport()->mapTo(&driver.window,
                                            plan.mapFromScene(boxNamed("wide + relu")->body().center())));
        QCOMPARE(driver.document().selection().nodes, std::set({driver.id("wide"), driver.id("relu")}));
        driver.document().select({{driver.id("narrow")}});
        QVERIFY(boxNamed("narrow")->isHighlighted() && !boxNamed("wide + relu")->isHighlighted());
    }

    void thePlanIsJoinedAcrossItsSections() {
        Sketch sketch;
        sketch.input("x", "8")
            .add("where", "NonZero", "x")
            .add("cast", "Cast", "where")
            .add("root", "Sqrt", "cast")
            .output("root");
        Session session(sketch.graph, {});
        session.run();
        const Graph steps = ui::graphOfSteps(session.steps(), sketch.graph);
        QCOMPARE_GE(steps.size(), 3);
        QCOMPARE(steps.nodesOf(own::input).size(), 1);
    }

    void steppingPrintsValuesThenGradients() {
        WindowDriver driver;
        driver.show(Sketch()
                        .add("x", "Input", "", "shape=1; samples=[3]")
                        .add("square", "Mul", "x, x")
                        .add("y", "Output", "square"));
        const auto labelInto = [&](const std::string& name) {
            return driver.window.canvas().canvas().wireItem({driver.id(name), 0}).face().label;
        };
        driver.press(Qt::Key_F11);
        QTRY_COMPARE(labelInto("square"), "3");
        QVERIFY(driver.face("x").pause.isCurrent && driver.face("square").pause.isPending);
        QCOMPARE(driver.labelText("pausePosition"), "Forward 1: x");
        driver.press(Qt::Key_F11);
        QTRY_COMPARE(labelInto("y"), "9");
        while (driver.labelText("pausePosition").find("the last") == std::string::npos) {
            const std::string before = driver.labelText("pausePosition");
            driver.press(Qt::Key_F11);
            QTRY_VERIFY(driver.labelText("pausePosition") != before);
        }
        QTRY_COMPARE(driver.face("x").pause.sums, (std::map<int, QString>{{0, "Σ∇ 6"}}));
        QCOMPARE(driver.face("square").pause.gradients, (std::map<int, QString>{{0, "∇ 3"}, {1, "∇ 3"}}));
        driver.press(Qt::SHIFT | Qt::Key_F10);
        QTRY_VERIFY(driver.face("x").pause.sums.empty());
        driver.press(Qt::Key_F5);
        QTRY_COMPARE(driver.face("square").pause, ui::PauseMarks());
    }

    void aBreakpointStopsTheLiveRunAtItsNode() {
        WindowDriver driver;
        driver.show(network());
        driver.chooseFromContextMenu(driver.bodyOf("narrow"), "Toggle breakpoint");
        QTRY_VERIFY(driver.face("narrow").pause.isCurrent);
        QVERIFY(driver.face("narrow").hasBreakpoint && !driver.window.live().isRunning());
        driver.chooseFromMenuBar("Clear the breakpoints");
        driver.press(Qt::Key_F5);
        QTRY_VERIFY(!driver.results().pause());
        QVERIFY(driver.window.live().isRunning() && !driver.face("narrow").hasBreakpoint);
    }

    void aPlantedNanLeadsBackToItsNode() {
        WindowDriver driver;
        driver.show(network());
        driver.click(driver.bodyOf("wide"));
        driver.clickTab("Weights");
        driver.clickTab("Values");
        const auto& table = driver.find<QTableView>("values");
        driver.doubleClick(driver.centreOf(*table.viewport(), table.visualRect(table.model()->index(1, 1))));
        driver.type("nan");
        driver.press(Qt::Key_Return);
        driver.click(driver.bodyOf("x"));
        driver.chooseFromMenuBar("Break on NaN or infinity");
        QTRY_COMPARE(driver.document().selection().soleNode(), driver.id("wide"));
        QTRY_VERIFY(driver.window.findChild<QLabel*>("pauseCause")->text().endsWith("holds 1 NaN."));
        driver.press(Qt::CTRL | Qt::Key_Z);
        QTRY_VERIFY(driver.results().pause() && !driver.window.live().debugger().hit());
    }
};

TY_SUITE("profiled_canvas", ProfiledCanvasTest);

} // namespace ty::test

#include "profiled_canvas_test.moc"
