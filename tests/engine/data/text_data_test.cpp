#include "engine/data/inputs/phonemes.h"
#include "engine/data/inputs/text_inputs.h"
#include "engine/data/model_needs.h"
#include "engine/data/sample_runs.h"
#include "engine/io/model_file.h"
#include "engine/io/shipped/shipped_settings.h"
#include "engine/ops/builtin.h"
#include "engine/ops/control/preparation.h"
#include "tests/support/made_up_data.h"
#include "tests/support/suite.h"

namespace ty::test {

class TextDataTest : public QObject {
    Q_OBJECT

    /// A model with these inputs, and a tokenizer and class names beside it.
    Graph shipped(const std::string& shape) const {
        scratch_.write("tokenizer.json", wordTokenizerJson({"[PAD]", "[UNK]", "good", "film", "!"}));
        scratch_.write(
            "config.json",
            R"({"architectures": ["BertForSequenceClassification"], "id2label": {"1": "up", "0": "down"}})");
        const std::string graph =
            std::format("g (int64[{0}] attention_mask, int64[{0}] input_ids, int64[{0}] token_type_ids) => "
                        "(float[N,2] logits) {{"
                        " s = Add(attention_mask, input_ids) t = Add(s, token_type_ids) f = Cast<to=1>(t)"
                        " m = ReduceMax<axes=[1]>(f) logits = Concat<axis=1>(m, m) }}",
                        shape);
        return loadModel(scratch_.write("model.onnx", onnxFromText(graph, 17)), builtinOperators()).graph;
    }

    static std::string rowsOf(const NamedInputs& inputs) {
        return join(inputs | std::views::values, " ", [](const Tensor& tensor) { return text(tensor); });
    }

    Scratch scratch_;

private slots:
    void aSentenceFillsEveryInput() {
        const Graph graph = shipped("N,T");
        QCOMPARE(rowsOf(inputsForText(graph, {"Good FILM?", "!"}).tensors),
                 "i64 [[1, 1, 1, 1]] i64 [[2, 3, 1, 4]] i64 [[0, 0, 0, 1]]");
        const Node& output = *graph.nodesOf(own::output)[0];
        QCOMPARE(ops::settingOf<Texts>(output, "classes"), (Texts{"down", "up"}));
        QCOMPARE(ops::presentationOf(output), ops::Presentation::Classes);
        QCOMPARE(TextEncoder(*textInputOf(reopened(graph))).labelsOf(literal("i64 [[3, 4]]")),
                 (Texts{"film", "!"}));
    }

    void aFixedLengthPadsAndCuts() {
        const Graph graph = shipped("N,3");
        QCOMPARE(rowsOf(inputsForText(graph, {"good"}).tensors),
                 "i64 [[1, 0, 0]] i64 [[2, 0, 0]] i64 [[0, 0, 0]]");
        QCOMPARE(inputsForText(graph, {"good good film!"}).remark, "the text is cut short, to 3 tokens");
        TY_FAILS_WITH(inputsForText(Sketch().input("x", "NxT", "i64").graph, {"good"}), "has no tokenizer");
    }

    void anExportCarriesItsTokenizerAndNames() {
        const Scratch elsewhere;
        saveModel(elsewhere / "out.onnx", {shipped("N,T")});
        const Graph graph = loadModel(elsewhere / "out.onnx", builtinOperators()).graph;
        QCOMPARE(text(inputsForText(graph, {"film"}).tensors.at("input_ids")), "i64 [[3]]");
        QCOMPARE(ops::settingOf<Texts>(*graph.nodesOf(own::output)[0], "classes"), (Texts{"down", "up"}));
    }

    void linesAndColumnsAreSamplesOfTheirOwnLengths() {
        const Graph graph = shipped("N,T");
        for (const auto& [name, content] : {std::pair{"lines.txt", "good\r\n\r\nfilm good !\r\n"},
                                            {"rows.csv", "id,text,label\n1,good,up\n2,film good !,down\n"}}) {
            const DataSet data =
                openDataSet(scratch_.write(name, content), graph, {.testShare = 0}, DataPurpose::Scoring);
            const SampleRun run = runsOf(data.tested(), dataInputsOf(graph)).at(1);
            QCOMPARE(text(run.inputs.at("input_ids")), "i64 [[3, 2, 4]]");
            QVERIFY(run.samples[0].place.ends_with("line 3"));
        }
        TY_FAILS_WITH(
            openDataSet(scratch_.write("latin.txt", "caf\xe9 au lait"), graph, {}, DataPurpose::Running),
            "not in UTF-8");
    }

    void aPlainTextIsWindowsWhoseLabelsAreTheNextCharacters() {
        Sketch sketch = Sketch().input("x", "Nx3", "i64").add("vectors", "Embedding", "x").output("vectors");
        const DataSet data = openDataSet(scratch_.write("tale.txt", "abcabcabé\r\nzzz"), sketch.graph,
                                         {.testShare = 0.25}, DataPurpose::Training);
        QCOMPARE(data.training.inputs[0].textOf(2), "abé");
        QCOMPARE(text(data.training.labels.value_or(Column()).gather(std::array{std::int64_t{0}})),
                 "i64 [[2, 3, 1]]");
        QCOMPARE(data.test.samples, std::vector<std::int64_t>{3});
        // The z is only in the test part, so it is the unknown token.
        QCOMPARE(data.test.inputs[0].textOf(3), "\n\ufffd\ufffd");
    }

    void aVoiceTakesPhonemesBetweenPauses() {
        const Texts phonemes{"_", "^", "$", "h", "a"};
        QCOMPARE(phonemeIdsOf("[[ha]]", "en", phonemes), (Integers{1, 0, 3, 0, 4, 0, 2}));
        TY_FAILS_WITH(phonemeIdsOf("[[x]]", "en", phonemes), "no phoneme 'x'");
        TY_FAILS_WITH(phonemeIdsOf("hello", "../voices/en", phonemes), "not the name of a voice");
    }
};

TY_SUITE("text_data", TextDataTest);

} // namespace ty::test

#include "text_data_test.moc"
