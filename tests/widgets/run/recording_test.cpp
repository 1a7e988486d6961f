#include "engine/formats/safetensors.h"
#include "engine/io/document/graph_json.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/report/profile_formats.h"
#include "engine/report/profile_json.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/tensors/tensor_docks.h"

#include <QLabel>
#include <QToolButton>
#include <nlohmann/json.hpp>

namespace ty::test {

class RecordingTest : public QObject {
    Q_OBJECT

    Json manifest() const {
        return parseJson(asText(readSafetensors(scratch_ / "good.tyrec").at("recording.json").bytes()));
    }

    Recording readChanged(const std::string& pointer, int value) const {
        Json json = manifest();
        json[Json::json_pointer(pointer)] = value;
        const std::string changed = json.dump();
        NamedTensors tensors = readSafetensors(scratch_ / "good.tyrec");
        tensors["recording.json"] =
            Tensor::fromBytes(ElementType::U8, {std::ssize(changed)}, asBytes(changed));
        writeSafetensors(scratch_ / "changed.tyrec", tensors);
        return readRecording(scratch_ / "changed.tyrec");
    }

    Scratch scratch_;
    Recording recording_;

private slots:
    void initTestCase() {
        const Model model = loadModel(examplePath(), builtinOperators());
        const ProfileReport report = profileOf(Session(model.graph, {}), 30);
        recording_ = {.model = model,
                      .plan = {.conditions = report.conditions},
                      .profile = report.profile,
                      .ceilings = Ceilings{100e9, {{"memory", 10e9}}}};
        const TensorRef tensorRef{Value{model.graph.findNode("gate")->id, 0}};
        recording_.pins = {{tensorRef, Tensor::tableOf({literal("[nan, 2]"), literal("[\"a\"]")})},
                           {{tensorRef.source, Objective{std::get<Value>(tensorRef.source)}}}};
        writeRecording(scratch_ / "good.tyrec", recording_);
    }

    void allComesBack() {
        const Recording read = readRecording(scratch_ / "good.tyrec");
        QCOMPARE(toJson(read.report()), toJson(recording_.report()));
        QVERIFY(read.model.graph == recording_.model.graph &&
                read.model.positions == recording_.model.positions);
        QVERIFY(std::ranges::equal(read.pins, recording_.pins, {}, &RecordedTensor::tensorRef,
                                   &RecordedTensor::tensorRef));
        QVERIFY(read.pins[0].tensor == recording_.pins[0].tensor && !read.pins[1].tensor);
        writeRecording(scratch_ / "again.tyrec", read);
        QVERIFY(readFile(scratch_ / "again.tyrec") == readFile(scratch_ / "good.tyrec"));
    }

    void otherFilesAndVersionsAreRefused() {
        const std::string good = readFile(scratch_ / "good.tyrec");
        TY_FAILS_WITH(readRecording(scratch_.write("cut.tyrec", good.substr(0, good.size() / 2))),
                      "cut short");
        TY_FAILS_WITH(readRecording(scratch_.write("empty.tyrec", "")), "empty");
        writeSafetensors(scratch_ / "weights.tyrec", {{"w", literal("[1]")}});
        TY_FAILS_WITH(readRecording(scratch_ / "weights.tyrec"), "is not a Tensoryard recording");
        TY_FAILS_WITH(readChanged("/version", 2), "from a newer Tensoryard");
    }

    /// Whatever is accepted must be safe to show, which writing each report tries out.
    void noDamagedNumberGetsPastTheReader() {
        const Json leaves = manifest().flatten();
        std::set<std::string> tried;
        int refused = 0;
        for (const auto& [pointer, value] : leaves.items()) {
            std::string kind = pointer;
            std::erase_if(kind, [](char letter) { return letter >= '0' && letter <= '9'; });
            if (!value.is_number() || !tried.insert(kind).second)
                continue;
            for (const int wrong : {-1, 1'000'000}) {
                const std::string error = errorOf([&] {
                    const Recording read = readChanged(pointer, wrong);
                    for (const ProfileFormat& format : {htmlFormat, traceFormat, jsonFormat})
                        format.save(scratch_ / "report", read, "");
                });
                refused += error == "no error" ? 0 : 1;
            }
        }
        QCOMPARE_GT(refused, 20);
    }

    void theWindowReopensItsRecordingWithoutAWorker() {
        const Path path = scratch_ / "window.tyrec";
        std::string median;
        {
            WindowDriver driver;
            driver.show(Sketch()
                            .add("x", "Input", "", "shape=3; samples=[1, -2, 3]")
                            .add("twice", "Add", "x, x")
                            .add("relu", "Relu", "twice")
                            .output("relu"));
            driver.click(driver.bodyOf("twice"));
            driver.click(driver.centreOf(driver.find<QToolButton>("pinTensor")));
            QTRY_VERIFY(driver.results().profile.timedLatency.count > 0);
            driver.press(Qt::Key_F5);
            QTest::qWait(300);
            median = driver.face("twice").time.toStdString();
            driver.willChooseFile(path);
            driver.chooseFromMenuBar("Save a recording…");
            QTRY_COMPARE(driver.notice(), "Saved window.tyrec.");
        }
        WindowDriver driver("no such program");
        driver.window.files().open(path.c_str());
        QTRY_COMPARE(driver.face("twice").time.toStdString(), median);
        driver.click(driver.bodyOf("twice"));
        driver.clickTab("Values");
        QTRY_COMPARE(driver.shownText(), "2 -4 6");
        driver.click(driver.bodyOf("relu"));
        QTRY_VERIFY(driver.window.findChild<ui::TensorDock*>()
                        ->findChild<QLabel*>("tensorHint")
                        ->text()
                        .contains("recording"));
        QVERIFY(driver.window.live().showsRecording() && driver.results().error.empty());
    }
};

TY_SUITE("recording", RecordingTest);

} // namespace ty::test

#include "recording_test.moc"
