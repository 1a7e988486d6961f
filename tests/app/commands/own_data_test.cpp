#include "engine/io/document/document.h"
#include "engine/io/model_file.h"
#include "engine/media/picture.h"
#include "engine/media/sound.h"
#include "engine/ops/builtin.h"
#include "engine/text/tokenizer.h"
#include "tests/support/made_up_data.h"
#include "tests/support/program.h"

#include <QImage>
#include <nlohmann/json.hpp>

namespace ty::test {

class OwnDataTest : public QObject {
    Q_OBJECT

    Outcome call(const std::string& arguments) const { return callProgram(scratch_->path(), arguments); }
    Json report(const std::string& arguments) const { return reportOf(scratch_->path(), arguments); }
    Path at(const std::string& name) const { return *scratch_ / name; }

    std::unique_ptr<Scratch> scratch_;

private slots:
    void init() { scratch_ = std::make_unique<Scratch>(); }

    void aSpreadsheetTrainsWithNoShapesAndTheDocumentKeepsItsData() {
        std::filesystem::create_directories(at("before/data"));
        scratch_->write("before/data/houses.csv", housesCsv(400));
        saveModel(at("new.tyard"), {untrainedRegressor().graph});
        const Outcome training = call(
            "train new.tyard --data before/data/houses.csv -o before/houses.tyard --epochs 40 --lr 0.01");
        TY_CONTAINS(training.err, "rooms, has 36 empty cells");
        TY_CONTAINS(training.out, "test RMSE");

        std::filesystem::rename(at("before"), at("after"));
        const Json figures = report("evaluate after/houses.tyard");
        QCOMPARE_GT(figures.value("r2", 0.0), 0.95);
        QCOMPARE_GT(figures.value("rmse", 0.0), 1e3); // In the target's own units.
        QCOMPARE(figures["predictions"].size(), 400U);
        QCOMPARE(call("convert after/houses.tyard houses.onnx").status, 0);
        QCOMPARE(report("evaluate houses.onnx --data after/data/houses.csv").value("r2", 0.0),
                 figures.value("r2", 1.0));
        TY_CONTAINS(call("quantize after/houses.tyard -o small.onnx --seconds 0.01").err,
                    "using the document's data");

        std::filesystem::remove_all(at("after/data"));
        QCOMPARE(call("check after/houses.tyard").status, 0);
        TY_CONTAINS(call("evaluate after/houses.tyard").err, "houses.csv: there is no such file");
        QCOMPARE(call("evaluate houses.onnx").status, 2);
    }

    void aSentenceClassifierIsBuiltTrainedAndAsked() {
        scratch_->write("reviews.csv", reviewsCsv(300));
        saveModel(at("new.tyard"), {untrainedSentenceClassifier().graph});
        const Json training = report("train new.tyard --data reviews.csv -o mood.onnx --epochs 25 --lr 0.05");
        QCOMPARE(training["epochs"].back().value("test_accuracy", 0.0), 1.0);
        TY_CONTAINS(call(R"(run mood.onnx --text "Her café, on day 3, was SUPERB.")").out, "top class: glad");
        TY_CONTAINS(call(R"(run mood.onnx --text "The film, on day 3, was dull.")").out, "top class: sad");
    }

    void textInBracketsStaysOneText() {
        scratch_->write("tokenizer.json", characterTokenizerJson({"?", "[", "]", ",", "a"}));
        for (const auto& [option, tokens] :
             {std::pair{"--text [a,a]", 5}, {"--text=[[aa]]", 6}, {"--text []", 2}})
            QCOMPARE(std::ranges::count(call(std::string("tokenize . ") + option).out, '\n'), 1 + tokens);
    }

    void aCharacterModelLearnsAPlainText() {
        std::string tale;
        for (int time = 0; time < 200; ++time)
            tale += "abcdé fghij\n";
        scratch_->write("tale.txt", tale);
        Sketch sketch = Sketch().input("x", "Nx3x32x32").add("vectors", "Embedding", "x", "units=8");
        saveModel(at("new.tyard"),
                  {sketch.add("scores", "MatMul", "vectors, _", "units=3").output("scores").graph});
        QCOMPARE(
            call("train new.tyard --data tale.txt -o letters.tyard --epochs 30 --batch 8 --lr 0.05").status,
            0);
        QCOMPARE(report("evaluate letters.tyard").value("accuracy", 0.0), 1.0);
    }

    void boxesAreDrawnWhereTheyLieInThePhoto() {
        scratch_->write(
            "detector.onnx",
            onnxFromText(
                R"(g (float[1,3,10,10] x) => (float[1,1,6] y) <float[1,1,6] box = {5, 2.5, 10, 5, 0.5, 1}> {
            mean = ReduceMean<keepdims=0>(x)  zero = Sub(mean, mean)  y = Add(box, zero) })"));
        QImage photo(80, 48, QImage::Format_RGB32);
        photo.fill(Qt::black);
        QVERIFY(photo.save(at("wide.png").c_str()));
        scratch_->write("names.txt", "cat\ndog\n");
        TY_CONTAINS(call("run detector.onnx -i x=wide.png --preprocess yolo --present boxes --classes "
                         "names.txt -o out")
                        .out,
                    "50.0%  dog from (40, 4) to (80, 24)");
        const QImage drawn(at("out/output_0.png").c_str());
        QCOMPARE(drawn.pixelColor(40, 10), QColor(48, 170, 255));
        QCOMPARE(drawn.pixelColor(60, 14), QColor(Qt::black));
    }

    void soundGoesInAndComesOut() {
        scratch_->write(
            "quieter.onnx",
            onnxFromText("g (float[N,T] x) => (float[N,T] y) <float half = {0.5}> { y = Mul(x, half) }"));
        scratch_->write("in.wav", encodeWav(std::array{0.5F, -0.25F}, 8'000));
        TY_CONTAINS(call("run quieter.onnx -i x=in.wav").err, "does not say at which rate");
        QCOMPARE(call("run quieter.onnx -i x=in.wav --sample-rate 8000 --present sound -o out").status, 0);
        QCOMPARE(decodeSound(readFile(at("out/output_0.wav")), 8'000), (std::vector{0.25F, -0.125F}));
    }

    void settingsThatCannotBeFollowedAreRefusedByName() {
        scratch_->write("model.onnx",
                        onnxFromText("g (float[1,3,1,1] x) => (float[1,3,1,1] y) { y = Identity(x) }"));
        QImage photo(2, 2, QImage::Format_RGB32);
        photo.fill(Qt::red);
        QVERIFY(photo.save(at("red.png").c_str()));
        for (const auto& [settings, cause] :
             {std::pair{R"({"image_processor_type": "OddImageProcessor"})", "'odd'"},
              {R"({"image_processor_type": "ViTImageProcessor", "resample": 1})", "resample is 1"},
              {"{", "beside the model, preprocessor_config.json"}}) {
            scratch_->write("preprocessor_config.json", settings);
            QCOMPARE(call("check model.onnx").status, 0);
            TY_CONTAINS(call("run model.onnx -i x=red.png").err, cause);
        }
        TY_CONTAINS(call("run model.onnx -i x=red.png --preprocess caffe").out,
                    "[[[[-103.939]], [[-116.779]], [[131.32]]]]");
    }

    void aStoredDocumentOpensWithItsDataAndItsEncoding() {
        const Path folder = TENSORYARD_SOURCE_DIR "/tests/formats/1";
        const Model model = loadModel(folder / "houses.tyard", builtinOperators());
        QCOMPARE(model.data, (DataReference{realPath(folder / "houses.csv"),
                                            {.label = "price", .categories = {"zone"}}}));
        QCOMPARE_GT(report("evaluate " + (folder / "houses.tyard").string()).value("r2", 0.0), 0.95);
    }
};

TY_SUITE("own_data", OwnDataTest);

} // namespace ty::test

#include "own_data_test.moc"
