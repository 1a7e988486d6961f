#include "engine/answers/detections.h"
#include "engine/answers/overlay.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class AnswersTest : public QObject {
    Q_OBJECT

    static std::string listed(const std::vector<Finding>& findings) {
        return join(findings, "; ", [](const Finding& found) {
            const Box box = found.box.value_or(Box());
            return std::format("{} {}", found.name.empty() ? std::to_string(found.number) : found.name,
                               formatScore(found.score)) +
                   (found.box ? std::format(" {:.2f} {:.2f} {:.2f} {:.2f}", box.left, box.top, box.right,
                                            box.bottom)
                              : "");
        });
    }

    /// The first Output has the settings, and each has one of the values.
    static Answer answerTo(const std::string& settings, const Texts& literals) {
        Sketch sketch = Sketch().input("x", "1");
        OutputValues values;
        for (const std::string& each : literals) {
            const std::string name = std::format("y{}", values.size());
            values.emplace(sketch.add(name, "Output", "x", values.empty() ? settings : "").id(name),
                           literal(each));
        }
        return answersOf(sketch.graph, values, std::array<std::int64_t, 2>{100, 200}).at(0);
    }

private slots:
    void scoresBecomeProbabilitiesOnlyOnce() {
        QCOMPARE(listed(answerTo("presents=classes; classes=a,b", {"[[0.0, 1.0986123]]"}).findings),
                 "b 75.0%; a 25.0%");
        QCOMPARE(answerTo("presents=classes", {"[[0.25, 0.75], [1, 0]]"}).summary, "class 1 75.0%");
        QCOMPARE(listed(answerTo("presents=independent-classes", {"[[0.0, 1.0986123]]"}).findings),
                 "class 1 75.0%; class 0 50.0%");
    }

    void detrsLastClassIsNothing() {
        const Texts outputs{"[[[0.0, 2.0794415, 0], [0, 0, 9]]]",
                            "[[[0.5, 0.5, 0.2, 0.4], [0.1, 0.1, 0.1, 0.1]]]"};
        QCOMPARE(listed(answerTo("presents=detr-boxes; classes=cat,dog", outputs).findings),
                 "dog 80.0% 0.40 0.30 0.60 0.70");
        QCOMPARE(answerTo("presents=detr-boxes; threshold=0.9", outputs).summary, "0 boxes");
        TY_CONTAINS(answerTo("presents=detr-boxes", {outputs[0]}).problem, "needs two Outputs");
    }

    void yolosBoxesSuppressOnlyTheirOwnClass() {
        const std::vector<std::array<double, 6>> boxes{
            {100, 50, 40, 20, 0.9, 0}, {102, 50, 40, 20, 0.8, 0}, {100, 50, 40, 20, 0, 0.7}};
        const auto field = [&](std::int64_t box, std::int64_t at) { return box < 3 ? boxes[box].at(at) : 0; };
        const Tensor newer = Tensor::generate(ElementType::F32, {1, 6, 9},
                                              [&](std::int64_t at) { return field(at % 9, at / 9); });
        const Tensor older = Tensor::generate(ElementType::F32, {1, 9, 7}, [&](std::int64_t at) {
            return at % 7 == 4 ? 0.5 : field(at / 7, at % 7 - (at % 7 > 4 ? 1 : 0));
        });
        QCOMPARE(listed(yoloBoxes(newer, {100, 200}, 0.25)),
                 "0 90.0% 0.40 0.40 0.60 0.60; 1 70.0% 0.40 0.40 0.60 0.60");
        QCOMPARE(listed(yoloBoxes(older, {100, 200}, 0.4)), "0 45.0% 0.40 0.40 0.60 0.60");
        QCOMPARE(listed(answerTo("presents=boxes", {"[[[0.0, 0, 100, 50, 0.5, 3]]]"}).findings),
                 "class 3 50.0% 0.00 0.00 0.50 0.50");
    }

    void aBoxGoesBackThroughTheLetterbox() {
        const PhotoFrame frame{
            {200, 400}, {100, 100}, placementOf({200, 400}, {100, 100}, {PictureFit::Letterbox})};
        const Box box = frame.inPhoto({0.5, 0.25, 1.2, 0.5});
        QCOMPARE((std::array{box.left, box.top, box.right, box.bottom}),
                 (std::array{200.0, 0.0, 400.0, 100.0}));
    }

    void aMaskTintsAllButItsBackground() {
        const Answer answer = answerTo("presents=mask; classes=sky,cat", {"[[[[1.0, 0]], [[0, 2]]]]"});
        QCOMPARE(listed(answer.findings), "sky 50.0%; cat 50.0%");
        const Tensor black = Tensor::generate(ElementType::U8, {1, 2, 3}, [](std::int64_t) { return 0; });
        QCOMPARE(valuesOf(withMask(black, answer.mask.value_or(Tensor()), PhotoFrame::whole({1, 2}))),
                 (std::vector<double>{0, 0, 0, 24, 85, 127}));
    }
};

TY_SUITE("answers", AnswersTest);

} // namespace ty::test

#include "answers_test.moc"
