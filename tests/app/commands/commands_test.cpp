#include "engine/formats/safetensors.h"
#include "engine/io/document/graph_json.h"
#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/program.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

#include <QImage>
#include <QProcess>
#include <QXmlStreamReader>
#include <csignal>
#include <nlohmann/json.hpp>

namespace ty::test {

class CommandsTest : public QObject {
    Q_OBJECT

    /// Runs the program in the scratch folder, with no display and nothing activated.
    Outcome call(const std::string& arguments, const std::string& input = {},
                 const QString& switchedOn = "TENSORYARD_TEST") const {
        QProcess process;
        startProgram(process, scratch_.path(), arguments, switchedOn);
        process.write(input.data(), std::ssize(input));
        return outcomeOf(process);
    }

    static std::string inQuotes(const Path& path) { return '"' + path.string() + '"'; }

    Scratch scratch_;

private slots:
    void initTestCase() {
        scratch_.write("model.onnx", onnxFromText("g (float[N,2] x) => (float[N,2] y) <float[2] w = {10, "
                                                  "-20}> { [add] sum = Add(x, w) \n [act] y = Relu(sum) }"));
        saveTensor(scratch_ / "input_0.pb", literal("[[1, 2]]"), "x");
        saveTensor(scratch_ / "wide.npy", literal("f64 [[0, 30], [-50, 0]]"), "x");
    }

    /// Those in tests/formats were stored by version 0.1.0, and are never written again.
    void storedSamplesOfEachFormatStillOpen() {
        std::filesystem::copy(TENSORYARD_SOURCE_DIR "/tests/formats/1", scratch_ / "stored");
        TY_CONTAINS(call("run stored/model.tyard -i x=stored/input.csv").out, "[[11, -2.75]]");
        const Outcome recorded = call("profile stored/profile.tyrec");
        QCOMPARE(recorded.status, 0);
        TY_CONTAINS(recorded.out, "Path choice/Switch true: median 525 ns");
        const std::string training = "train stored/model.tyard --data stored/data.csv --batch 4 --epochs 3 ";
        TY_CONTAINS(call(training + "-o stored/trained.tyard --resume").err, "going on after 2 steps");
        QCOMPARE(call(training + "-o stored/afresh.tyard").status, 0);
        const auto weightsOf = [&](const char* name) {
            return loadModel(scratch_ / name, builtinOperators()).graph.weights();
        };
        for (const auto& [name, weight] : weightsOf("stored/afresh.tyard"))
            QCOMPARE_LT(relativeError(weightsOf("stored/trained.tyard").at(name).tensor, weight.tensor),
                        1e-4);
    }

    void filesOfANewerVersionAreRefusedAndLeftAlone() {
        std::filesystem::copy(TENSORYARD_SOURCE_DIR "/tests/formats/1", scratch_ / "newer");
        const std::string training = "train newer/model.tyard --data newer/data.csv -o newer/trained.tyard";
        const std::vector<std::pair<std::string, std::string>> uses{
            {"trained.tyard.checkpoint", training + " --resume"},
            {"trained.tyard.checkpoint", training},
            {"profile.tyrec", "profile newer/profile.tyrec"},
            {"model.tyard", "convert newer/model.tyard newer/model.tyard"}};
        for (const auto& [name, command] : uses) {
            std::string content = readFile(scratch_ / "newer" / name);
            content.at(content.find_first_of("12", content.find("\"version\":"))) = '3';
            const Path path = scratch_.write("newer/" + name, content);
            const Outcome outcome = call(command);
            QCOMPARE(outcome.status, 1);
            TY_CONTAINS(outcome.err, name + ": it has format version 3, from a newer Tensoryard");
            QVERIFY(readFile(path) == content);
        }
    }

    void aModelIsTrainedExportedAndEvaluated() {
        const std::string lenet = inQuotes(examplePath().parent_path() / "lenet.tyard");
        QCOMPARE(call("train " + lenet + " --data sample --reset --epochs 2 -o lenet.onnx --json train.json")
                     .status,
                 0);
        QCOMPARE(call("evaluate lenet.onnx --data sample --batch 64 --json test.json").status, 0);
        const Json epochs = parseJson(readFile(scratch_ / "train.json")).at("epochs");
        QCOMPARE_GT(epochs.at(1).at("test_accuracy").get<double>(), 0.7);
        QCOMPARE(parseJson(readFile(scratch_ / "test.json")).at("accuracy").get<double>(),
                 epochs.at(1).at("test_accuracy").get<double>());
        TY_CONTAINS(call("evaluate " + inQuotes(examplePath()) + " --data sample").out, "gate: false ");
        TY_CONTAINS(call("profile " + inQuotes(examplePath()) + " --train --batch 4 --runs 1").out,
                    "deep update: weight");
        QCOMPARE(call("train " + lenet + " --data sample -o a.onnx --lr nan").status, 2);
        TY_CONTAINS(call("train " + lenet + " --data sample -o nowhere/a.onnx").err, "its folder is missing");
    }

    void anInterruptedOrKilledRunResumesToTheSameWeights() {
        const std::string command = "train " + inQuotes(examplePath()) +
                                    " --data sample --steps 90 --flip --checkpoint-seconds 0.02 -o ";
        QCOMPARE(call(command + "whole.onnx").status, 0);
        for (const int signal : {SIGINT, SIGKILL}) {
            const std::string target = (scratch_ / std::format("broken{}.onnx", signal)).string();
            QProcess process;
            process.start(TENSORYARD_PROGRAM,
                          QProcess::splitCommand(QString::fromStdString(command + target)));
            QTRY_VERIFY_WITH_TIMEOUT(std::filesystem::exists(target + ".checkpoint"), 60'000);
            ::kill(static_cast<pid_t>(process.processId()), signal);
            QVERIFY(process.waitForFinished());
            TY_CONTAINS(call(command + target + " --resume").err, "going on after");
            QVERIFY(loadModel(target, builtinOperators()).graph.weights() ==
                    loadModel(scratch_ / "whole.onnx", builtinOperators()).graph.weights());
        }
    }

    void checkListsShapesAndThePlan() {
        const Outcome outcome = call("check model.onnx --plan");
        QCOMPARE(outcome.status, 0);
        TY_CONTAINS(outcome.out, "f32 N×2");
        TY_CONTAINS(outcome.out, "add + act");
        TY_CONTAINS(outcome.err, "N is open, and is taken as 1");
        TY_CONTAINS(call("check --dim N=8 model.onnx").out, "f32 8×2");
        TY_CONTAINS(call("check --shape x=3x2 model.onnx --ir").out, "add = Add(x, @w) -> f32 3×2");
    }

    void runAppendsGradients() {
        const Outcome outcome = call("run model.onnx -i x=wide.npy --grad x --tap sum --grad w -o grads");
        TY_CONTAINS(outcome.out, "gradient of w: f32 2");
        QCOMPARE(text(loadTensor(scratch_ / "grads/output_2.npy")), "[[1, 1], [0, 0]]");
        QCOMPARE(text(loadTensor(scratch_ / "grads/output_3.npy")), "[1, 1]");
        TY_CONTAINS(call("run model.onnx -i x=wide.npy --grad x --of y[0,1]").out, "[[0, 1], [0, 0]]");
        TY_CONTAINS(call("run model.onnx -i x=wide.npy --grad w --of sum").out, "[2, 2]");
        TY_CONTAINS(call("run model.onnx --grad v").err,
                    "--grad: the model has no input, weight or value named 'v'");
        QCOMPARE(call("run model.onnx --of y").status, 2);

        scratch_.write("softmax.onnx",
                       onnxFromText("g (float[2] x) => (float[2] y) { [scores] y = Softmax(x) }"));
        TY_CONTAINS(call("run softmax.onnx --grad x").err,
                    "warning: scores is a Softmax, so its sum is constant");
        QCOMPARE(call("profile softmax.onnx --grad x --of [0] --runs 2 --json back.json").status, 0);
        QCOMPARE(nlohmann::json::parse(readFile(scratch_ / "back.json"))["steps"].back()["phase"],
                 "backward");
    }

    void anyFileCanBeAStringInput() {
        scratch_.write("echo.onnx",
                       onnxFromText("g (string[N] s) => (string[N] t) { t = StringConcat(s, s) }"));
        scratch_.write("bytes.bin", std::string("a\0\x1b", 3));
        TY_CONTAINS(call("run echo.onnx -i s=bytes.bin").out, "[\"a\\x00\\x1ba\\x00\\x1b\"]");
    }

    void compareIsAGate() {
        const auto save = [&](const std::string& name, const std::string& factor) {
            Sketch sketch;
            sketch.input("x", "4x8")
                .add("scale", "Mul", "x")
                .bind("scale", 1, factor)
                .add("y", "Output", "scale");
            saveModel(scratch_ / name, {sketch.graph});
        };
        save("a.tyard", "1");
        save("b.onnx", "1.01");
        QCOMPARE(call("compare a.tyard b.onnx --seconds 0.01 --max-error 0.02 --json ab.json").status, 0);
        QCOMPARE(parseJson(readFile(scratch_ / "ab.json")).at("format"), "tensoryard-comparison");
        const Outcome failed = call("compare a.tyard b.onnx --seconds 0.01 --max-error 0.001");
        QCOMPARE(failed.status, 3);
        TY_CONTAINS(failed.err, "an output's error is 0.01");

        QCOMPARE(call("profile a.tyard --runs 3 --json a.json").status, 0);
        Json slower = parseJson(readFile(scratch_ / "a.json"));
        for (const char* key : {"p10", "median", "p90"})
            slower["latency_ms"][key] = 2 * slower["latency_ms"]["p90"].get<double>();
        scratch_.write("slower.json", slower.dump());
        QCOMPARE(call("compare a.json a.json --max-slowdown 10").status, 0);
        QCOMPARE(call("compare a.json slower.json --max-slowdown 10").status, 3);
        QCOMPARE(call("compare a.json a.json --max-error 1").status, 3); // They hold no values.
        TY_CONTAINS(call("compare a.json ab.json").err,
                    "the other profile: it is not what profile --json writes");
        QCOMPARE(call("compare a.json a.tyard").status, 1);
    }

    void aSweepTriesEveryCombination() {
        const std::string sweep =
            std::format(R"(sweep "{}" --seconds 0.003 --json sweep.json )", examplePath().string());
        const auto points = [&] { return parseJson(readFile(scratch_ / "sweep.json")).at("points"); };
        QCOMPARE(call(sweep + "--threads 1,2 --set confident.B=0,2 --data sample --csv sweep.csv").status, 0);
        QCOMPARE(points().size(), 4U);
        QCOMPARE(points()[0].at("accuracy"), points()[2].at("accuracy"));
        QVERIFY(points()[0].at("accuracy") !=
                points()[1].at("accuracy")); // One always exits early, and one never.
        QVERIFY(readFile(scratch_ / "sweep.csv").starts_with(R"("threads","confident.B",latency_ms,)"));
        QCOMPARE(call("sweep model.onnx --batch 1,8 --isa sse41 --seconds 0.003 --json sweep.json").status,
                 0);
        QCOMPARE(points()[1].at("batch"), 8);
        QCOMPARE(points()[1].at("passes_ms").size(), 3U);
        TY_CONTAINS(call(sweep + "--set conv1.colour=1").err,
                    "conv1 has no number named 'colour'; it has conv1.filters");
        QCOMPARE(call(sweep).status, 2);
    }

    void severalContextsGiveThroughputAndTailLatency() {
        const Outcome outcome =
            call("profile model.onnx --contexts 3 --seconds 0.02 --json many.json --record many.tyrec");
        TY_CONTAINS(outcome.out, "3 contexts at once");
        const Json all = parseJson(readFile(scratch_ / "many.json")).at("throughput");
        QCOMPARE_GE(all.at("runs").get<int>(), 3);
        QCOMPARE_GT(all.at("runs_per_s").get<double>(), 0);
        QCOMPARE_GE(all.at("latency_ms").at("p99").get<double>(),
                    all.at("latency_ms").at("median").get<double>());
        TY_CONTAINS(call("profile many.tyrec").out, "3 contexts at once");
        TY_CONTAINS(call("profile model.onnx --contexts 2 --phase training --seconds 0.01").err,
                    "only in the inference phase");

        QCOMPARE(call("sweep model.onnx --contexts 1,2 --seconds 0.01 --json sweep.json").status, 0);
        const Json points = parseJson(readFile(scratch_ / "sweep.json")).at("points");
        QCOMPARE_GT(points[1].at("peak_bytes").get<double>(), points[0].at("peak_bytes").get<double>());
        QCOMPARE_GT(points[1].at("p99_ms").get<double>(), 0);
    }

    void theInstructionSetCanBeCapped() {
        QCOMPARE(call("profile model.onnx --isa sse41 --runs 1 --json capped.json").status, 0);
        QCOMPARE(parseJson(readFile(scratch_ / "capped.json")).at("machine").at("isa"), "sse41");
        QCOMPARE(call("run model.onnx --isa abacus").status, 2);
    }

    /// Whichever way the clock falls, a remedy is offered exactly if its trial took no longer.
    void adviceIsTriedOnACopy() {
        for (const std::string tries : {"", "--try"}) {
            const Outcome outcome = call(
                std::format("advise model.onnx --without all {} --seconds 0.01 --json advice.json", tries));
            const Json advice = parseJson(readFile(scratch_ / "advice.json")).at("advice").at(0);
            QCOMPARE(advice.at("trial").at("outputs").at(0).at("error"), 0);
            const bool isOffered = advice.at("trial").at("time").at("ratio") <= 1;
            QCOMPARE(advice.at("remedy").is_null(), !isOffered);
            QCOMPARE(advice.at(isOffered ? "remedy" : "rejected_remedy").at("changes"), "settings");
            QCOMPARE(outcome.out.find("Remedy: Use every optimisation") != std::string::npos, isOffered);
        }
    }

    void optimisationsCanBeSwitchedOff() {
        saveModel(scratch_ / "two.tyard", {Sketch()
                                               .input("x", "1x8x9x9")
                                               .add("conv", "Conv", "x")
                                               .add("relu", "Relu", "conv")
                                               .output("relu")
                                               .graph});
        TY_CONTAINS(call("profile two.tyard --runs 1").out, "conv + relu");
        const Outcome apart = call("profile two.tyard --runs 1 --without fusion,winograd --json apart.json");
        QVERIFY(apart.out.find("conv + relu") == std::string::npos);
        TY_CONTAINS(apart.out, "without fusion, winograd");
        QCOMPARE(parseJson(readFile(scratch_ / "apart.json")).at("without").dump(),
                 R"(["fusion","winograd"])");
        const Outcome unknown = call("run two.tyard --without speed");
        QCOMPARE(unknown.status, 2);
        TY_CONTAINS(unknown.err, "'speed' is not one of folding, patterns");
    }

    void theProfileCountsIterationsAndPorts() {
        const Path examples = examplePath().parent_path();
        TY_CONTAINS(
            call(std::format("profile \"{}\" --runs 5 --json turns.json", (examples / "loop.tyard").string()))
                .out,
            "newton: 42 iterations in 5 starts");
        QCOMPARE(nlohmann::json::parse(readFile(scratch_ / "turns.json"))["loops"][0]["turns"], 42);
        TY_CONTAINS(call(std::format("profile \"{}\" --runs 4", (examples / "strings.tyard").string())).out,
                    "route: false 2 times, true 2 times");
    }

    void runReadsAndWritesBothFormats() {
        QCOMPARE(call("run model.onnx --inputs . -o out/pb --format pb --tap sum").status, 0);
        QCOMPARE(text(loadTensor(scratch_ / "out/pb/output_0.pb")), "[[11, 0]]");
        QCOMPARE(text(loadTensor(scratch_ / "out/pb/output_1.pb")), "[[11, -18]]");
        const Outcome outcome = call("run -i x=wide.npy model.onnx -o out --backend reference --threads 1");
        TY_CONTAINS(outcome.out, "y: f32 2×2");
        QCOMPARE(text(loadTensor(scratch_ / "out/output_0.npy")), "[[10, 10], [0, 0]]");
    }

    void aConvertedModelGivesTheSameAnswer() {
        QCOMPARE(call("convert model.onnx model.tyard").status, 0);
        QCOMPARE(call("run model.tyard --inputs .").out, call("run model.onnx --inputs .").out);
        TY_CONTAINS(call("run model.tyard --inputs .").out, "[[11, 0]]");
    }

    void convertExportsAndCuts() {
        QCOMPARE(call("convert model.onnx both.onnx --outputs sum,y").status, 0);
        const std::string out = call("run both.onnx --inputs .").out;
        TY_CONTAINS(out, "sum: f32 1×2\n  [[11, -18]]");
        QVERIFY(out.ends_with(call("run model.onnx --inputs .").out));
        QCOMPARE(call("convert --outputs add model.onnx cut.tyard --dim N=3").status, 0);
        TY_CONTAINS(call("check cut.tyard").out, "f32 3×2");
        TY_CONTAINS(call("check cut.tyard").out, "3 nodes");
    }

    void weightsAreSavedAndLoadedByName() {
        QCOMPARE(call("convert model.onnx own.safetensors").status, 0);
        QCOMPARE(text(readSafetensors(scratch_ / "own.safetensors").at("w")), "[10, -20]");
        writeSafetensors(scratch_ / "new.safetensors", {{"w", literal("f64 [1, 2]")}, {"v", literal("0")}});
        const Outcome outcome = call("run model.onnx --inputs . --weights new.safetensors");
        TY_CONTAINS(outcome.out, "[[2, 4]]");
        TY_CONTAINS(outcome.err, "not in the model: v");
        writeSafetensors(scratch_ / "other.safetensors", {{"w", literal("[1]")}});
        const Outcome refused = call("check model.onnx --weights other.safetensors");
        QCOMPARE(refused.status, 1);
        TY_CONTAINS(refused.err, "w: the model has f32 2, but the file f32 1");
    }

    void anotherShapeRewritesBakedSizes() {
        scratch_.write(
            "fixed.onnx",
            onnxFromText(
                "g (float[1,2,3] x) => (float[1,6] y) <int64[2] t = {1, 6}> { [flat] y = Reshape(x, t) }"));
        const Outcome outcome = call("run fixed.onnx --shape x=4x2x3");
        TY_CONTAINS(outcome.out, "y: f32 4×6");
        TY_CONTAINS(outcome.err, "note: flat: its target [1, 6] is now [4, 6]");
        QCOMPARE(call("convert fixed.onnx open.onnx --shape x=Nx2x3").status, 0);
        TY_CONTAINS(call("run open.onnx --dim N=5").out, "y: f32 5×6");
    }

    void profileWritesTheContractedKeys() {
        QCOMPARE(call(std::format(R"(profile "{}" --runs 50 --threads 1 --json profile.json)",
                                  examplePath().string()))
                     .status,
                 0);
        const auto json = nlohmann::json::parse(readFile(scratch_ / "profile.json"));
        QVERIFY(json["format"] == "tensoryard-profile" && json["version"] == 1 && json["runs"] == 50 &&
                json["threads"] == 1);
        for (const char* key : {"/machine/cpu", "/machine/isa", "/machine/onednn"})
            QVERIFY2(!json.at(nlohmann::json::json_pointer(key)).get<std::string>().empty(), key);
        QVERIFY(json["compile_ms"] > 0 && json["peak_bytes"] > 0);
        for (const auto& latency : {json["latency_ms"], json["timed_latency_ms"]})
            QVERIFY(0 < latency["p10"] && latency["p10"] <= latency["median"] &&
                    latency["median"] <= latency["p90"] && latency["p90"] < latency["total"]);
        const auto step = *std::ranges::find(json["steps"], "convolution", [](const auto& entry) {
            return entry["kind"].template get<std::string>();
        });
        QCOMPARE(step["nodes"].dump(), R"(["conv1","norm1","relu1"])");
        QVERIFY(step["phase"] == "forward" && step["calls"] == 50 && step["median_ms"] > 0 &&
                step["total_ms"] > 0 && step["bytes"] > 0);
        QCOMPARE(step["flops"].get<int>(), 2 * 32 * 28 * 28 * 9);
    }

    void exitStatusTellsFaultsFromUsage_data() {
        QTest::addColumn<int>("status");
        QTest::addColumn<QString>("message");
        QTest::newRow("run absent.onnx") << 1 << "absent.onnx: cannot open it";
        QTest::newRow("run model.onnx -i x=absent.npy") << 1 << "absent.npy: cannot open it";
        QTest::newRow("run model.onnx -i z=wide.npy") << 1 << "no input named 'z'";
        QTest::newRow("run model.onnx --inputs out/none") << 1 << "no such folder";
        QTest::newRow("run model.onnx --tap nothing") << 1 << "no value or node named 'nothing'";
        QTest::newRow("run model.onnx --dim M=2") << 1 << "no input has an open dimension named 'M'";
        QTest::newRow("check model.onnx --shape x=1x3") << 1 << "add: shapes 1×3 and 2 do not match";
        QTest::newRow("convert model.onnx absent/model.tyard") << 1 << "cannot write it";
        QTest::newRow("convert model.onnx cut.onnx --outputs nothing")
            << 1 << "--outputs: the model has no value";
        QTest::newRow("convert model.onnx model.pt") << 1 << "must be a .tyard document or an .onnx file";
        QTest::newRow("run model.onnx --weights wide.npy") << 1 << "wide.npy: it is not a safetensors file";
        QTest::newRow("run") << 2 << "MODEL is required";
        QTest::newRow("run model.onnx --threads 0") << 2 << "--threads";
        QTest::newRow("run model.onnx -i wide.npy") << 2 << "expected NAME=FILE";
        QTest::newRow("run model.onnx --shape x=1x-2") << 2 << "not a dimension";
        QTest::newRow("frobnicate") << 2 << "neither a command nor a model";
        QTest::newRow("model.onnx") << 1 << "needs a display";
    }

    void exitStatusTellsFaultsFromUsage() {
        QFETCH(const int, status);
        QFETCH(const QString, message);
        const Outcome outcome = call(QTest::currentDataTag());
        TY_CONTAINS(outcome.err, message.toStdString());
        QCOMPARE(outcome.status, status);
    }

    void namesCannotSteerTheTerminal() {
        saveModel(scratch_ / "escape.tyard", {Sketch().input("x\x1b[2J", "1").graph});
        TY_CONTAINS(call("check escape.tyard").out, R"(x\x1b[2J)");
    }

    void theWorkersProtocolSurvivesVerboseLibraries() {
        const std::string request =
            framed(LiveRequest{Sketch().input("x", "64").add("elu", "Elu", "x").graph, {}, 1});
        const Outcome outcome = call("worker", std::string(interruptFrame) + request, "ONEDNN_VERBOSE");
        QCOMPARE(outcome.status, 0);
        TY_CONTAINS(outcome.err, "onednn_verbose");
        QVERIFY(outcome.out.starts_with(workerGreeting));
        QCOMPARE(std::get<LiveReply>(MessageCodec().decodeReply(outcome.out.substr(workerGreeting.size())))
                     .samples.size(),
                 1);
    }

    void aWorkerInAnEndlessLoopEndsWithItsListener() {
        Sketch sketch;
        sketch.input("x", "1").add("loop", "Loop", "_, _, x").wire("loop", 0, "_");
        const Path request = scratch_.write("endless", framed(LiveRequest{sketch.graph}));
        QProcess shell;
        shell.start("sh", {"-c", "\"$0\" worker <\"$1\" | head -c 1", TENSORYARD_PROGRAM, request.c_str()});
        QVERIFY(shell.waitForFinished(60'000));
    }

    void theOperatorReferenceIsCurrent() {
        QVERIFY2(call("operators").out == readFile(TENSORYARD_SOURCE_DIR "/docs/operators.md"),
                 "Run: ./dev start operators > docs/operators.md");
    }

    void renderDrawsEachFormatWithoutADisplay() {
        saveModel(scratch_ / "named.tyard", {Sketch().input("x", "1x4").add("<b>&", "Relu", "x").graph});
        for (const char* name : {"graph.svg", "graph.PNG", "graph.pdf"})
            QCOMPARE(call(std::format("render named.tyard -o {}", name)).status, 0);
        QStringList texts;
        QXmlStreamReader svg(QByteArray::fromStdString(readFile(scratch_ / "graph.svg")));
        while (!svg.atEnd()) {
            if (svg.readNext() == QXmlStreamReader::Characters)
                texts << svg.text().toString().trimmed();
        }
        QVERIFY(!svg.hasError() && texts.contains("<b>&") && texts.contains("1×4"));
        const QImage image((scratch_ / "graph.PNG").c_str());
        QVERIFY(image.width() > 368 && !image.allGray());
        QVERIFY(readFile(scratch_ / "graph.pdf").starts_with("%PDF"));
        TY_CONTAINS(call("render named.tyard -o graph.bmp").err, "must end in .svg, .png or .pdf");
        TY_CONTAINS(call("render named.tyard -o graph.svg --inside x").err, "no module or loop named 'x'");
    }

    void aProfilesRecordingGivesTheSameReports() {
        QCOMPARE(call("profile model.onnx --runs 5 --record kept.tyrec --csv first.csv").status, 0);
        QCOMPARE(call("profile kept.tyrec --csv second.csv").status, 0);
        QCOMPARE(readFile(scratch_ / "second.csv"), readFile(scratch_ / "first.csv"));
    }
};

TY_SUITE("commands", CommandsTest);

} // namespace ty::test

#include "commands_test.moc"
