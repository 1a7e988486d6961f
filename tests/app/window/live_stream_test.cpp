#include "engine/io/tensor_file.h"
#include "engine/report/recording.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/profile/size_chart.h"

#include <QApplication>
#include <QLineEdit>
#include <QTableView>
#include <QToolButton>

namespace ty::test {

class LiveStreamTest : public QObject {
    Q_OBJECT

    static Sketch tagger() {
        Sketch sketch;
        sketch.input("x", "NxTx2").add("dense", "MatMul", "x, _").bind("dense", 1, "[[1.0], [1]]");
        return sketch.add("scores", "Softmax", "dense").output("scores");
    }

    Path folder() const { return scratch_ / "sentences"; }

    void startOnSentences(WindowDriver& driver) const {
        driver.show(tagger());
        driver.dropFiles({folder()}, driver.onCanvas(30, 30));
        QTRY_COMPARE(driver.results().profile.sizes.size(), 4U);
        QTRY_VERIFY(driver.results().profile.sizes.back().latency.count > 1);
    }

    static void pauseAt(WindowDriver& driver, const std::string& name) {
        driver.window.live().setRunning(false);
        for (int tries = 0; tries < 12; ++tries) {
            const std::int64_t before = driver.capture().request.sample;
            driver.press(Qt::Key_F8);
            QTRY_VERIFY(driver.capture().request.sample != before);
            QTRY_COMPARE(driver.capture().request.sample, driver.window.live().shownSample());
            if (driver.capture().sampleFacts.name == name)
                return;
        }
        QFAIL("the sample never came");
    }

    static const ui::WireFace& wireTo(WindowDriver& driver, const std::string& name) {
        return driver.window.canvas().canvas().wireItem({driver.id(name), 0}).face();
    }

    Scratch scratch_;

private slots:
    void initTestCase() {
        std::filesystem::create_directories(folder());
        for (const auto& [name, length] :
             {std::pair{"a.npz", 3}, {"b.npz", 40}, {"c.npz", 2}, {"d.npz", 20}, {"e.npz", 3}})
            saveNpz(folder() / name, {{"x", Tensor::generate(ElementType::F32, {length, 2},
                                                             [](std::int64_t at) { return at; })}});
    }

    void dataIsChosenFromTheEmptyTabAndClearedFromTheMenu() {
        WindowDriver driver;
        driver.show(tagger());
        driver.clickTab("Sizes");
        TY_CONTAINS(driver.labelText("sizesHint"), "Choose data");
        driver.willChooseFile(folder());
        driver.click(driver.centreOf(driver.find<QToolButton>("chooseDataFolder")));
        QTRY_VERIFY(driver.window.findChild<ui::SizeChart*>()->isVisible());
        QCOMPARE(driver.find<QToolButton>("liveData").text(), "Data: sentences");
        QCOMPARE(driver.find<ui::SizeChart>().content().axis.title(), "T");
        QCOMPARE(driver.find<ui::SizeChart>().content().plot.columns.size(), 4U);
        QCOMPARE(driver.results().profile.compilingRuns, 0);
        QCOMPARE(driver.document().model().data.path, realPath(folder()));
        QVERIFY(!driver.find<QLineEdit>("dimension T").isEnabled());

        driver.chooseFromMenuBar("Data ▸ Clear the data");
        QTRY_VERIFY(driver.results().profile.latency.count > 0);
        QVERIFY(driver.results().profile.sizes.empty());
        TY_CONTAINS(driver.labelText("sizesHint"), "Choose data");
        QVERIFY(driver.find<QLineEdit>("dimension T").isEnabled());
        QCOMPARE(driver.find<QLineEdit>("dimension T").text(), "128");
    }

    void everyViewShowsASampleAtItsOwnSizes() {
        WindowDriver driver;
        startOnSentences(driver);
        driver.click(driver.bodyOf("dense"));
        driver.clickTab("Values");
        driver.clickTab("Memory");
        for (const auto& [name, length, values] :
             {std::tuple{"c.npz", "2", "1 5"}, {"e.npz", "3", "1 5 9"}}) {
            pauseAt(driver, name);
            QTRY_COMPARE(driver.shownText(), values);
            QCOMPARE(wireTo(driver, "scores").label, "N×T×1");
            QCOMPARE(wireTo(driver, "scores").presentShape, QString("1×%1×1").arg(length));
            QCOMPARE(driver.find<QLineEdit>("dimension T").text(), length);
            TY_CONTAINS(driver.labelText("sample"), name);
            TY_CONTAINS(driver.find<QTableView>("alive").model()->index(0, 1).data().toString().toStdString(),
                        std::format("1×{}×", length));
        }
    }

    void aSampleIsSteppedThroughAtItsOwnSizes() {
        WindowDriver driver;
        startOnSentences(driver);
        pauseAt(driver, "c.npz");
        driver.clickTab("Values");
        for (const Qt::Key key : {Qt::Key_F10, Qt::Key_F11}) {
            for (std::int64_t done = 1;
                 !driver.results().pause() ||
                 std::ranges::count(driver.results().pause()->nodes, driver.id("dense")) == 0;
                 ++done) {
                driver.press(key);
                QTRY_VERIFY(driver.results().pause() && driver.results().pause()->position.done == done);
            }
            driver.document().select({{driver.id("dense")}});
            QTRY_COMPARE(driver.shownText(), "1 5");
            driver.press(Qt::SHIFT | Qt::Key_F5);
            QTRY_VERIFY(!driver.results().pause());
        }
    }

    void aRangeOfSizesFiltersTheStepsAndTheCanvasUntilItIsCleared() {
        WindowDriver driver;
        startOnSentences(driver);
        const auto denseFlops = [&] {
            return driver.results().timings.contains(driver.id("dense"))
                       ? driver.results().timings.at(driver.id("dense")).flops
                       : 0;
        };
        driver.window.live().setRunning(false);
        driver.clickTab("Sizes");
        const auto& chart = driver.find<ui::SizeChart>();
        const auto at = [&](double size) {
            return chart.mapTo(&driver.window, QPoint(qRound(chart.xOf(size)), 60));
        };
        QCOMPARE(denseFlops(), 2 * 3 * 2.0);
        driver.drag(at(10), at(30));
        QCOMPARE(denseFlops(), 2 * 20 * 2.0);
        QCOMPARE_LT(driver.results().profile.latency.count,
                    driver.results().wholeProfile().latency.count / 2);
        driver.press(Qt::Key_F8);
        QTRY_COMPARE(driver.capture().sampleFacts.name, "d.npz");
        driver.clickTab("Profile");
        TY_CONTAINS(driver.labelText("sizeRange"), "Only T = 20");
        QCOMPARE(driver.window.live().recording().value_or(Recording()).profile.latency.count,
                 driver.results().wholeProfile().latency.count);

        driver.document().edit("rename", [&](Model& model) {
            model.graph.update(driver.id("scores"), [](Node& node) { node.name = "chances"; });
        });
        driver.window.live().setRunning(true);
        QTRY_COMPARE(denseFlops(), 2 * 20 * 2.0);
        driver.click(driver.centreOf(driver.find<QToolButton>("allSizes")));
        QVERIFY(!driver.window.live().store().sizeRange());
        QTRY_COMPARE(denseFlops(), 2 * 3 * 2.0);
    }

    void aBatchIsPaddedAndTheWasteShown() {
        WindowDriver driver;
        startOnSentences(driver);
        driver.clickTab("Sizes");
        driver.typeOver(driver.find<QLineEdit>("dimension N"), "5");
        QTRY_COMPARE(driver.results().profile.paddingShare(), 132 / 200.0);
        QTRY_VERIFY(driver.results().profile.latency.count > 0);
        TY_CONTAINS(driver.find<QWidget>("sizeFigures").accessibleDescription().toStdString(),
                    "66% wasted on padding");
    }

    void badDataIsAProblemAndAnotherModelDropsIt() {
        WindowDriver driver;
        driver.show(Sketch().input("x", "Nx7").output("x"));
        driver.clickTab("Sizes");
        driver.dropFiles({folder()}, driver.bodyOf("x"));
        QTRY_VERIFY(!driver.results().error.empty());
        TY_CONTAINS(driver.labelText("sizesHint"), "a.npz: x takes N×7, not 3×2");
        QCOMPARE(driver.window.live().store().problems().size(), 1U);
        QVERIFY(!QApplication::activeModalWidget());
        driver.show(tagger());
        QCOMPARE(driver.find<QToolButton>("liveData").text(), "Data");
        QTRY_VERIFY(driver.results().profile.latency.count > 0);
    }

    void aRecordingKeepsThePlotAndTheShownSizes() {
        WindowDriver driver;
        startOnSentences(driver);
        pauseAt(driver, "d.npz");
        writeRecording(scratch_ / "stream.tyrec", driver.window.live().recording().value_or(Recording()));
        driver.document().history().setClean();
        driver.window.files().open((scratch_ / "stream.tyrec").c_str());
        QTRY_VERIFY(driver.window.live().showsRecording());
        driver.clickTab("Sizes");
        QTRY_VERIFY(driver.window.findChild<ui::SizeChart*>()->isVisible());
        const ui::SizeChart::Content& content = driver.find<ui::SizeChart>().content();
        QCOMPARE_GT(content.plot.columns.at(3).runsNs.size(), 1U);
        QVERIFY(!content.offersRanges);
        QCOMPARE(wireTo(driver, "scores").presentShape, "1×20×1");
    }
};

TY_SUITE("live_stream", LiveStreamTest);

} // namespace ty::test

#include "live_stream_test.moc"
