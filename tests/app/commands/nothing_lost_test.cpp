#include "engine/core/text.h"
#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "tests/support/program.h"
#include "tests/support/sketch.h"

#include <QProcess>
#include <QXmlStreamReader>
#include <sys/resource.h>

namespace ty::test {

class NothingLostTest : public QObject {
    Q_OBJECT

    Outcome call(const std::string& arguments) const { return callProgram(scratch_->path(), arguments); }
    Path at(const std::string& name) const { return *scratch_ / name; }

    static Sketch classifier() {
        return Sketch()
            .input("x", "Nx2")
            .add("wide", "Gemm", "x", "units=600")
            .add("dense", "Gemm", "wide", "units=2")
            .output("dense");
    }

    std::unique_ptr<Scratch> scratch_;

private slots:
    void init() {
        scratch_ = std::make_unique<Scratch>();
        saveModel(at("m.onnx"), {classifier().graph});
        scratch_->write("data.csv", "a,b,label\n2,1,0\n1,2,1\n");
    }

    void noCommandReplacesItsInputUnasked() {
        const std::string original = readFile(at("m.onnx"));
        std::filesystem::create_symlink("m.onnx", at("link.onnx"));
        saveTensor(at("output_0.npy"), literal("[[1.0, 2]]"), {});
        QCOMPARE(call("convert m.onnx m.tyard").status, 0);
        const std::string weights = scratch_->filesEndingIn(".safetensors").at(0).filename();
        for (const std::string& command :
             Texts{"profile m.onnx --json m.onnx", "profile m.onnx --csv ./link.onnx",
                   "quantize m.onnx --data data.csv -o m.onnx",
                   "evaluate m.onnx --data data.csv --json data.csv", "compare m.tyard m.onnx --json m.onnx",
                   "sweep m.onnx --batch 1 --csv m.onnx", "convert m.onnx m.onnx --outputs wide",
                   "convert m.tyard " + weights, "train m.onnx --data data.csv -o new.onnx --json m.onnx",
                   "run m.onnx -i x=output_0.npy -o ."}) {
            const Outcome refused = call(command);
            QVERIFY2(refused.status == 2 && refused.err.find("--overwrite") != std::string::npos,
                     command.c_str());
        }
        TY_CONTAINS(call("profile m.onnx --json both --csv both").err, "two results");
        QVERIFY(readFile(at("m.onnx")) == original);
        QCOMPARE(call("train m.onnx --data data.csv -o m.onnx").status, 0);
        QCOMPARE(call("quantize m.onnx --data data.csv -o m.onnx --overwrite --seconds 0.05").status, 0);
    }

    void codeReplacesNoWeightsThatItWasMadeFrom() {
        QCOMPARE(call("convert m.onnx code.py").status, 0);
        const std::string again = "convert m.onnx code.py --weights code.safetensors";
        TY_CONTAINS(call(again).err, "code.safetensors: the command reads this file");
        QCOMPARE(call(again + " --overwrite").status, 0);
    }

    void noCommandKeepsItsModelAsCode() {
        for (const std::string command : {"train", "quantize", "advise --try"})
            TY_CONTAINS(call(command + " m.onnx --data data.csv -o kept.py").err, ".tyard");
        QVERIFY(scratch_->filesEndingIn(".py").empty());
    }

    void aTargetThatChangesDuringTrainingIsKeptBesideTheResult() {
        QProcess training;
        startProgram(training, scratch_->path(),
                     "train m.onnx --data data.csv --epochs 3000 --test-share 0 -o out.onnx");
        // Its lines fill the pipe, so it cannot end before they are read.
        QVERIFY(training.waitForReadyRead(60'000));
        scratch_->write("out.onnx", "someone's work");
        const Outcome ended = outcomeOf(training);
        QCOMPARE(ended.status, 1);
        TY_CONTAINS(ended.err, "the trained model is out-trained.onnx");
        QCOMPARE(readFile(at("out.onnx")), "someone's work");
        QCOMPARE(call("check out-trained.onnx").status, 0);
    }

    void trainingOutlivesACheckpointThatCannotBeWritten() {
        std::filesystem::create_directory(at("out.onnx.checkpoint"));
        const Outcome ended = call("train m.onnx --data data.csv -o out.onnx");
        QCOMPARE(ended.status, 0);
        TY_CONTAINS(ended.err, "training goes on without a checkpoint");
        QCOMPARE(call("check out.onnx").status, 0);
    }

    void startingAfreshKeepsTheCheckpointOfAnUnfinishedRun() {
        const std::string training = "train m.onnx --data data.csv -o out.onnx";
        QCOMPARE(call(training).status, 0);
        QCOMPARE(call(training).status, 0);
        QVERIFY(scratch_->filesEndingIn(".old").empty());
        const std::string checkpoint = readFile(at("out.onnx.checkpoint"));
        std::filesystem::remove(at("out.onnx"));
        QCOMPARE(call(training).status, 0);
        QVERIFY(readFile(at("out.onnx.checkpoint.old")) == checkpoint);
    }

    void aFileSizeLimitIsAnError() {
        scratch_->write("out.onnx", "the old one");
        QProcess process;
        process.setChildProcessModifier([] {
            const rlimit limit{1'000, 1'000};
            ::setrlimit(RLIMIT_FSIZE, &limit);
        });
        startProgram(process, scratch_->path(), "convert m.onnx out.onnx");
        const Outcome ended = outcomeOf(process);
        QCOMPARE(ended.status, 1);
        TY_CONTAINS(ended.err, "file size limit");
        QCOMPARE(readFile(at("out.onnx")), "the old one");
        QVERIFY(scratch_->filesEndingIn(".part").empty());
    }

    void aPrivateModelKeepsItsWeightsPrivate() {
        using std::filesystem::perms;
        QCOMPARE(call("convert m.onnx m.tyard").status, 0);
        std::filesystem::permissions(at("m.tyard"), perms::owner_read | perms::owner_write);
        QCOMPARE(call("train m.tyard --data data.csv -o m.tyard").status, 0);
        for (const Path& file :
             {at("m.tyard"), at("m.tyard.checkpoint"), scratch_->filesEndingIn(".safetensors").at(0)})
            QCOMPARE(std::filesystem::status(file).permissions(), perms::owner_read | perms::owner_write);
    }

    void aControlCharacterLeavesTheDrawingValid() {
        saveModel(at("odd.tyard"), {Sketch().input("x\x01y", "1x2").output("x\x01y").graph});
        QCOMPARE(call("render odd.tyard -o odd.svg").status, 0);
        QXmlStreamReader reader(QByteArray::fromStdString(readFile(at("odd.svg"))));
        while (!reader.atEnd())
            reader.readNext();
        QVERIFY2(!reader.hasError(), qPrintable(reader.errorString()));
    }

    void theProfileFitsTheTerminalAndLikeNotesAreCounted() {
        Sketch sketch;
        for (int layer = 0; layer < 20; ++layer) {
            const std::string name = std::format("{}{}", std::string(150, 'n'), layer);
            sketch.input(std::format("past.{}", layer), "1x2")
                .add(name, "Relu", std::format("past.{}", layer))
                .output(name);
        }
        saveModel(at("wide.tyard"), {sketch.graph});
        const Outcome profiled = call("profile wide.tyard --runs 3");
        for (const std::string& line : split(profiled.out, '\n'))
            QCOMPARE_LE(QString::fromStdString(line).size(), 120);
        TY_CONTAINS(profiled.err, "past.0: using seeded data of f32 1×2; and 19 more like it, up to past.19");
    }

    void runSettingsMayComeBeforeTheModelToOpen() {
        TY_CONTAINS(call("--threads 1 m.onnx").err, "the window needs a display");
    }
};

TY_SUITE("nothing_lost", NothingLostTest);

} // namespace ty::test

#include "nothing_lost_test.moc"
