#include "tests/support/program.h"

#include <nlohmann/json.hpp>

namespace ty::test {

class GenerateCommandTest : public QObject {
    Q_OBJECT

    Outcome call(const std::string& arguments) const { return callProgram(scratch_.path(), arguments); }

    Scratch scratch_;

private slots:
    void initTestCase() {
        std::filesystem::copy(TENSORYARD_SOURCE_DIR "/tests/fuzz/cases/gguf/seed-llama.gguf",
                              scratch_ / "m.gguf");
    }

    void itPrintsTheTextAndReportsItsSpeed() {
        const std::string command =
            "generate m.gguf --prompt [a,b] --tokens 30 --ignore-end --top-k 50 --seed 3";
        const Json report = reportOf(scratch_.path(), command);
        QCOMPARE(report["prompt_tokens"].size(), 5U);
        QCOMPARE(report["tokens"].size(), 30U);
        QCOMPARE(call(command).out, report["text"].get<std::string>() + "\n");
        for (const char* key : {"first_token_ms", "prefill_tokens_per_s", "decode_tokens_per_s"})
            QCOMPARE_GT(report[key].get<double>(), 0);
    }

    void otherCommandsTakeTheSameFile() {
        TY_CONTAINS(call("profile m.gguf --runs 2 --text the").out, "feed-forward");
        QCOMPARE(call("check m.gguf").status, 0);
        scratch_.write("text.txt", join(Texts(300, "the node runs"), " "));
        QCOMPARE(call("profile m.gguf --runs 2 --data text.txt").status, 0);
        TY_CONTAINS(call("quantize m.gguf --weight-bits 4 --data text.txt --seconds 0.01 -o m.onnx").out,
                    "perplexity goes from");
    }

    void itRefusesWithTheCause() {
        TY_CONTAINS(call("generate m.gguf --prompt " + std::string(600, 'Z')).err,
                    "the prompt has 600 tokens");
        TY_CONTAINS(call("generate \"" + examplePath().string() + "\" --prompt a").err,
                    "the model has no input of tokens");
        scratch_.write("empty.wav", "");
        TY_CONTAINS(call("generate m.gguf --audio empty.wav").err, "empty.wav");
        QCOMPARE(call("generate m.gguf").status, 2);
        QCOMPARE(call("generate m.gguf --prompt a --top-p 2").status, 2);
        QCOMPARE(call("generate m.gguf --prompt a --json m.gguf").status, 2);
    }

    void aModelsFolderIsNotOverwritten() {
        std::filesystem::create_directory(scratch_ / "bert");
        scratch_.write("bert/config.json", R"({"model_type": "bert"})");
        scratch_.write("bert/model.safetensors", "weights");
        TY_CONTAINS(call("check bert").err, "its architecture, bert, is not one of llama");
        TY_CONTAINS(call("convert bert bert/model.safetensors").err, "the command reads this file");
    }
};

TY_SUITE("generate_command", GenerateCommandTest);

} // namespace ty::test

#include "generate_command_test.moc"
