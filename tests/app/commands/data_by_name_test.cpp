#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "tests/support/program.h"
#include "tests/support/sketch.h"

#include <QImage>
#include <nlohmann/json.hpp>

namespace ty::test {

/// Every command reads data alike, and matches it to the model by name.
class DataByNameTest : public QObject {
    Q_OBJECT

    Outcome call(const std::string& arguments) const { return callProgram(scratch_->path(), arguments); }
    Json report(const std::string& arguments) const { return reportOf(scratch_->path(), arguments); }
    double accuracy(const std::string& arguments) const {
        return report("evaluate " + arguments).value("accuracy", -1.0);
    }
    Path at(const std::string& name) const {
        std::filesystem::create_directories((*scratch_ / name).parent_path());
        return *scratch_ / name;
    }
    void write(const std::string& name, const std::string& content) const {
        replaceFile(at(name), {content});
    }

    /// Its class is the larger of two columns.
    void writeChooser() const {
        write("larger.onnx",
              onnxFromText(
                  "g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 0, 0, 1}> { y = Gemm(x, w) }"));
    }

    /// Its classes are blue, green and red, which it does not say.
    void writeColourNamer() const {
        write("colours.onnx",
              onnxFromText(R"(g (float[N,3,2,2] x) => (float[N,3] y) <float[3,3] w = {0,0,1, 0,1,0, 1,0,0}> {
            pooled = GlobalAveragePool(x)  flat = Flatten(pooled)  y = Gemm(flat, w) })"));
    }

    void paint(const std::string& name, QColor colour) const {
        QImage image(2, 2, QImage::Format_RGB32);
        image.fill(colour);
        QVERIFY(image.save(at(name).c_str()));
    }

    /// Two sentences of two words, and one of three.
    void writeSentences() const {
        for (const auto& [name, ids, mask] : {std::tuple{"a", "[[1.0, 2]]", "[[1.0, 0]]"},
                                              {"b", "[3.0, 4, 5]", "[1.0, 1, 1]"},
                                              {"c", "[[6.0, 7]]", "[[0.0, 1]]"}})
            saveNpz(at(std::format("sentences/{}.npz", name)),
                    {{"ids", literal(ids)}, {"mask", literal(mask)}, {"y", literal("[1.0]")}});
        write(
            "sum.onnx",
            onnxFromText(R"(g (float[N,T] ids, float[N,T] mask) => (float[N,1] total) <int64[1] axes = {1}> {
            kept = Mul(ids, mask)  total = ReduceSum(kept, axes) })"));
    }

    std::unique_ptr<Scratch> scratch_;

private slots:
    void init() { scratch_ = std::make_unique<Scratch>(); }

    void columnsAreMatchedByName() {
        writeChooser();
        write("data/train.csv", "left,right,label\n2,1,0\n1,2,1\n");
        write("data/test.csv", "right,left,label\n1,5,0\n5,1,1\n");
        QCOMPARE(accuracy("larger.onnx --data data"), 1.0);
        QCOMPARE(call("train larger.onnx --data data/train.csv --test-share 0 -o trained.onnx").status, 0);
        QCOMPARE(accuracy("trained.onnx --data data/test.csv"), 1.0);
        write("one.csv", "id,right,left\n7,0,100\n");
        TY_CONTAINS(call("run trained.onnx -i x=one.csv").out, " at 0,");
        write("other.csv", "left,up,label\n2,1,0\n");
        TY_CONTAINS(call("evaluate trained.onnx --data other.csv").err, "no column named right");
    }

    void aLabelIsNotTakenFromAColumnThatIsPlainlyNone() {
        writeChooser();
        std::string first;
        std::string sentences = "a,b,review\n";
        for (int row = 0; row < 40; ++row) {
            first += std::format("{},{},0\n", row % 2, 1 - 2 * (row % 2) < 0 ? -1 : 1);
            sentences += std::format("1,2,it took {} days\n", row);
        }
        write("first.csv", first);
        TY_CONTAINS(call("evaluate larger.onnx --data first.csv").err, "--label");
        QCOMPARE(accuracy("larger.onnx --data first.csv --label 1"), 1.0);
        write("sentences.csv", sentences);
        TY_CONTAINS(call("evaluate larger.onnx --data sentences.csv").err, "40 different texts");
        write("test.csv", "id,a,b\n1,0,1\n2,1,0\n");
        TY_CONTAINS(call("evaluate larger.onnx --data test.csv").err, "it has no labels");
        QCOMPARE(call("run larger.onnx --data test.csv -o out").status, 0);
        QCOMPARE(text(loadTensor(at("out/1.npz"))), "[[1, 0]]");
    }

    void tablesAsPandasWritesThemAreRead() {
        writeChooser();
        for (const char* table :
             {"0,1,label\n2.0,1.0,0\n1.0,2.0,1\n", ",0,1,kind\n0,2.0,1.0,a\n1,1.0,2.0,b\n",
              "Unnamed: 0,a,b,label\n0,2,1,0\n1,1,2,1\n", "id,a,b,label\n8,2,1,0\n9,1,2,1\n"}) {
            write("table.csv", table);
            const Json result = report("evaluate larger.onnx --data table.csv");
            QVERIFY2(result.value("accuracy", 0.0) == 1 && result.value("samples", 0) == 2, table);
        }
        write("table.csv", "name,a,b,label\nAda,2,1,0\nAlan,1,2,1\n");
        TY_CONTAINS(call("evaluate larger.onnx --data table.csv").err, "--ignore");
        QCOMPARE(accuracy("larger.onnx --data table.csv --ignore name"), 1.0);
    }

    void classesAreMatchedByName() {
        writeColourNamer();
        for (const auto& [name, colour] :
             {std::pair{"blue", Qt::blue}, {"green", Qt::green}, {"red", Qt::red}})
            paint(std::format("all/{}/1.png", name), colour);
        paint("some/Green/1.png", Qt::green);
        paint("some/red/1.ppm", Qt::red);
        QCOMPARE(call("train colours.onnx --data all --test-share 0 -o trained.onnx").status, 0);
        QCOMPARE(accuracy("trained.onnx --data some"), 1.0);
        TY_CONTAINS(call("evaluate colours.onnx --data some --preprocess unit").err,
                    "2 of the model's 3 classes");
        write("some/classes.txt", "blue\ngreen\nred\n");
        QCOMPARE(accuracy("colours.onnx --data some --preprocess unit"), 1.0);
        paint("all/black/1.png", Qt::black);
        TY_CONTAINS(call("evaluate trained.onnx --data all").err, "'black' is none of the model's");
        write("all/red/2.heic", "a photograph");
        TY_CONTAINS(call("evaluate trained.onnx --data all").err,
                    "2.heic: pictures of this format cannot be read");
    }

    void thePreprocessingOfAnImportIsNotGuessed() {
        writeColourNamer();
        paint("flat/1.png", Qt::red);
        for (const char* command : {"evaluate colours.onnx", "quantize colours.onnx -o small.onnx",
                                    "compare colours.onnx colours.onnx", "run colours.onnx"})
            TY_CONTAINS(call(std::string(command) + " --data flat").err, "--preprocess");
        TY_CONTAINS(call("run colours.onnx --data flat --preprocess raw").out, "[[0, 0, 255]]");
        TY_CONTAINS(call("run colours.onnx -i x=flat/1.png --preprocess signed").out, "[[-1, -1, 1");
    }

    void byteTargetsAreScaledAsTheirInputsAre() {
        saveModel(at("same.tyard"),
                  {Sketch().input("x", "Nx3x2x2").add("y", "Identity", "x").output("y").graph});
        const Tensor pictures =
            Tensor::generate(ElementType::U8, {2, 2, 2, 3}, [](std::int64_t place) { return 10 * place; });
        saveNpz(at("pairs.npz"), {{"x", pictures}, {"y", pictures}});
        const Json result = report("evaluate same.tyard --data pairs.npz --loss mse");
        QCOMPARE(result.value("rmse", 1.0), 0.0);
        QCOMPARE(result.value("r2", 0.0), 1.0);
    }

    void eachFileOfAFolderIsASampleOfItsOwnSizes() {
        writeSentences();
        QCOMPARE(call("run sum.onnx --data sentences -o out").status, 0);
        for (const auto& [name, total] : {std::pair{"a", "[[1]]"}, {"b", "[[12]]"}, {"c", "[[7]]"}})
            QCOMPARE(text(loadTensor(at(std::format("out/{}.npz", name)), ElementType::F32, "total")), total);
        TY_CONTAINS(call("run sum.onnx -i ids=sentences/c.npz").out, "[[7]]");
        QCOMPARE(report("evaluate sum.onnx --data sentences --loss mse --batch 2").value("loss", 0.0),
                 (0 + 121 + 36) / 3.0);

        const Json profile = report("profile sum.onnx --data sentences --runs 9 --record sizes.tyrec");
        QCOMPARE(profile.at("runs").get<int>(), 9);
        QCOMPARE(profile.at("sizes").at(0).at("runs").get<int>(), 6);
        QCOMPARE(profile.at("sizes").at(1).at("shapes").at("ids").dump(), "[1,3]");
        QVERIFY(profile.at("latency_ms").at("p99") >= profile.at("latency_ms").at("p90"));
        QCOMPARE(report("profile sizes.tyrec").at("sizes").dump(), profile.at("sizes").dump());
    }

    void aFirstAxisThatIsALengthIsProfiledAtTheSamplesOwn() {
        write("steps.onnx",
              onnxFromText("g (float[sequence_length,2] x) => (float[sequence_length,2] y) { y = Relu(x) }"));
        saveNpz(at("data/a.npz"), {{"x", literal("[[1.0, 2]]")}});
        saveNpz(at("data/b.npz"), {{"x", literal("[[1.0, 2], [3, 4], [5, 6]]")}});
        const Json sizes = report("profile steps.onnx --data data --runs 2").at("sizes");
        QCOMPARE(sizes.at(0).at("shapes").dump() + sizes.at(1).at("shapes").dump(),
                 R"({"x":[1,2]}{"x":[3,2]})");
    }

    void samplesOfMixedSizesAreTrainedOn() {
        write("tagger.onnx", onnxFromText("g (float[N,T,2] x) => (float[N,T,2] y) <float[2,2] w = {0.1, 0.3, "
                                          "0.2, 0.1}> { y = MatMul(x, w) }"));
        for (int sample = 0; sample < 6; ++sample) {
            const std::int64_t length = 3 + sample % 2;
            saveNpz(at(std::format("data/{}.npz", sample)),
                    {{"x", Tensor::generate(ElementType::F32, {length, 2},
                                            [](std::int64_t place) { return place / 2 % 2 == place % 2; })},
                     {"y", Tensor::generate(ElementType::I64, {length},
                                            [](std::int64_t place) { return place % 2; })}});
        }
        QCOMPARE(report("train tagger.onnx --data data --test-share 0 --batch 2 --lr 0.1 -o out.onnx")
                     .value("steps", 0),
                 5 * 4);
        QCOMPARE(accuracy("out.onnx --data data"), 1.0);
    }

    void aComparisonCoversEverySampleAndListsThoseThatFlip() {
        writeChooser();
        write("capped.onnx",
              onnxFromText(R"(g (float[N,2] x) => (float[N,2] y) <float most = {5}> { y = Min(x, most) })"));
        for (int sample = 0; sample < 40; ++sample)
            saveNpz(at(std::format("data/{:02}.npz", sample)),
                    {{"x", literal(sample < 39 ? "[1.0, 2]" : "[6.0, 7]")}});
        const std::string comparing = "compare larger.onnx capped.onnx --data data --seconds 0.05";
        const Outcome gated = call(comparing + " --max-error 0.001");
        QCOMPARE(gated.status, 3);
        QVERIFY2(gated.out.starts_with(
                     "y keeps its top class in 97.50% of 40 samples; 1 flipped:\n  data/39.npz: 1 → 0"),
                 gated.out.c_str());
        QCOMPARE(report(comparing).at("outputs").at(0).at("agreement").get<double>(), 39 / 40.0);
        const Json small =
            report("quantize larger.onnx --data data -o small.onnx --seconds 0.05").at("outputs").at(0);
        QCOMPARE(small.at("samples").get<int>(), 40);
        QCOMPARE(small.at("agreement").get<double>(), 1.0);
    }

    void aRoutedModelIsQuantisedWithItsSwitches() {
        const std::string model =
            '"' + (examplePath().parent_path() / "mixture-of-experts.tyard").string() + '"';
        const Json quantised =
            report("quantize " + model + " --data sample --samples 100 -o small.onnx --seconds 0.05");
        QCOMPARE_GT(quantised.at("outputs").at(0).at("agreement").get<double>(), 0.95);
        QCOMPARE(
            report("evaluate small.onnx --data sample --batch 32").at("branches").at(0).at("ports").size(),
            4U);
    }

    void accuracyIsMeasuredAtTheBatchThatIsNamed() {
        const std::string model = '"' + examplePath().string() + '"';
        QCOMPARE(accuracy(model + " --data sample --batch 32"), accuracy(model + " --data sample"));
        // One high score sends the whole batch through the branch that swaps the classes.
        write("any.onnx", onnxFromText(R"(g (float[N,2] x) => (float[N,2] y) <float most = {5}> {
            top = ReduceMax<keepdims=0>(x)  high = Greater(top, most)
            y = If(high) <then_branch = a () => (float[N,2] p) { p = Neg(x) }, else_branch = b () => (float[N,2] q) { q = Identity(x) }> })"));
        write("data.csv", "a,b,label\n1,2,1\n9,1,1\n");
        QCOMPARE(accuracy("any.onnx --data data.csv"), 1.0);
        QCOMPARE(accuracy("any.onnx --data data.csv --batch 2"), 0.5);
        const Json swept = report("sweep any.onnx --data data.csv --batch 1,2 --seconds 0.03");
        QCOMPARE(swept.at("points").at(1).at("accuracy").get<double>(), 0.5);
    }
};

TY_SUITE("data_by_name", DataByNameTest);

} // namespace ty::test

#include "data_by_name_test.moc"
