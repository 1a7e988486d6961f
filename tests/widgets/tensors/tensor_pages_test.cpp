#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/tensors/classes_page.h"
#include "widgets/tensors/heat_map_page.h"
#include "widgets/tensors/image_page.h"
#include "widgets/tensors/maps_page.h"
#include "widgets/tensors/pin_card.h"

#include <QLabel>
#include <QLineEdit>
#include <QTableView>
#include <QToolButton>
#include <QWindow>

namespace ty::test {

class TensorPagesTest : public QObject {
    Q_OBJECT

    template <class Page>
    static bool shows(const WindowDriver& driver) {
        return std::ranges::any_of(
            driver.window.findChildren<ui::TensorPage*>(),
            [](const ui::TensorPage* page) { return page->isVisible() && dynamic_cast<const Page*>(page); });
    }

private slots:
    void eachKindOfTensorOpensInTheViewThatSuitsIt() {
        WindowDriver driver;
        driver.show(Sketch()
                        .input("x", "1x3x16x16")
                        .add("conv", "Conv", "x")
                        .add("flat", "Flatten", "conv")
                        .add("dense", "Gemm", "flat")
                        .output("dense"));
        driver.click(driver.bodyOf("x"));
        QTRY_VERIFY(shows<ui::ImagePage>(driver));
        driver.click(driver.bodyOf("conv"));
        QTRY_VERIFY(shows<ui::MapsPage>(driver));
        driver.click(driver.bodyOf("flat"));
        QTRY_VERIFY(shows<ui::HeatMapPage>(driver));
        driver.click(driver.bodyOf("dense"));
        QTRY_VERIFY(shows<ui::ClassesPage>(driver));
    }

    void hoveringReadsTheValueUnderThePointer() {
        WindowDriver driver;
        driver.show(
            Sketch().add("c", "Constant", "", "value=[[1, 2, 3], [4, 5.5, 6], [7, 8, 9]]").output("c"));
        driver.click(driver.bodyOf("c"));
        driver.clickTab("Heat map");
        QTRY_VERIFY(shows<ui::HeatMapPage>(driver) && !driver.capture().watchResults.empty() &&
                    driver.capture().watchResults[0].digest.value_or(TensorDigest()).planes);
        QTest::mouseMove(driver.window.windowHandle(), driver.centreOf(driver.find<ui::TensorPage>()));
        QTRY_VERIFY(driver.window.findChild<QLabel*>("reading")->text().contains("[1, 1] = 5.5"));
    }

    void theTableReachesAnyElementOfALongTensor() {
        WindowDriver driver;
        driver.show(Sketch()
                        .add("count", "Range", "")
                        .bind("count", 0, "i32 0")
                        .bind("count", 1, "i32 5000000")
                        .bind("count", 2, "i32 1")
                        .output("count"));
        driver.click(driver.bodyOf("count"));
        QTRY_VERIFY_WITH_TIMEOUT(!driver.window.findChild<QLabel*>("statistics")->text().isEmpty(), 60'000);
        driver.typeOver(driver.find<QLineEdit>("goToIndex"), "4321987");
        QTRY_COMPARE(driver.find<QTableView>("values").currentIndex().data().toString(), "4321987");
        driver.typeOver(driver.find<QLineEdit>("goToIndex"), "5000000");
        TY_CONTAINS(driver.labelText("tensorRefusal"), "5000000");
    }

    void aWeightRefusesWhatIsNoNumber() {
        WindowDriver driver;
        driver.show(
            Sketch().input("x", "2").add("scale", "Mul", "x").bind("scale", 1, "[1, 2]").output("scale"));
        driver.click(driver.bodyOf("scale"));
        driver.clickTab("Weights");
        driver.clickTab("Values");
        QAbstractItemModel& cells = *driver.find<QTableView>("values").model();
        cells.setData(cells.index(1, 0), "two");
        TY_CONTAINS(driver.labelText("tensorRefusal"), "'two' is not a number");
        QVERIFY(driver.document().history().isClean());
        cells.setData(cells.index(1, 0), "-7");
        QTRY_COMPARE(driver.shownText(), "1 -7");
        driver.document().history().undo();
        QTRY_COMPARE(driver.shownText(), "1 2");
    }

    void pinsStaySideBySideUntilTheirNodesGo() {
        WindowDriver driver;
        driver.show(Sketch()
                        .add("x", "Input", "", "shape=2; samples=[-1, 2]")
                        .add("relu", "Relu", "x")
                        .output("relu"));
        for (const char* name : {"x", "relu"}) {
            driver.click(driver.bodyOf(name));
            driver.click(driver.centreOf(driver.find<QToolButton>("pinTensor")));
        }
        const auto statistics = [&] {
            QStringList lines;
            for (const ui::PinCard* card : driver.window.findChildren<ui::PinCard*>()) {
                if (card->isVisible())
                    lines << card->findChild<QLabel*>("statistics")->text().section("   ", 0, 0);
            }
            return lines;
        };
        QTRY_COMPARE(statistics(), QStringList({"min -1", "min 0"}));
        driver.click(driver.bodyOf("relu"));
        driver.press(Qt::Key_Delete);
        QTRY_COMPARE(statistics(), QStringList{"min -1"});
    }
};

TY_SUITE("tensor_pages", TensorPagesTest);

} // namespace ty::test

#include "tensor_pages_test.moc"
