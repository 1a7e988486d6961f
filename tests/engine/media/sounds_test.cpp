#include "engine/data/inputs/input_files.h"
#include "engine/data/model_needs.h"
#include "engine/data/sample_runs.h"
#include "engine/media/sound.h"
#include "engine/media/spectrogram.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <numbers>

namespace ty::test {

class SoundsTest : public QObject {
    Q_OBJECT

    static std::vector<float> tone(double hertz, double rate, std::size_t count) {
        std::vector<float> samples(count);
        for (std::size_t at = 0; at < count; ++at)
            samples[at] = static_cast<float>(
                0.5 * std::sin(2 * std::numbers::pi * hertz * static_cast<double>(at) / rate));
        return samples;
    }

    static std::string seed(const std::string& name) {
        return readFile(TENSORYARD_SOURCE_DIR "/tests/fuzz/cases/sound/" + name);
    }

private slots:
    void aToneKeepsItsPitchAtAnotherRate() {
        const std::vector<float> heard = decodeSound(encodeWav(tone(440, 44'100, 44'100), 44'100), 16'000);
        const std::vector<float> expected = tone(440, 16'000, 16'000);
        QCOMPARE(heard.size(), expected.size());
        for (std::size_t at = 200; at + 200 < heard.size(); ++at)
            QCOMPARE_LT(std::abs(heard[at] - expected[at]), 1e-4);
    }

    /// The seeds hold a tone of 1 kHz, at a half on the left and a quarter on the right.
    void channelsAreAveragedInEveryFormat() {
        for (const auto& [name, tolerance] :
             {std::pair{"seed-stereo.wav", 1e-3}, {"seed-stereo.flac", 1e-3}, {"seed-stereo.ogg", 0.05}}) {
            const std::vector<float> samples = decodeSound(seed(name), 16'000);
            QCOMPARE(samples.size(), 160U);
            QCOMPARE_LT(std::abs(samples[84] - 0.375), tolerance);
        }
    }

    void badSoundIsRefusedWithItsCause() {
        TY_FAILS_WITH(decodeSound("plain words, and no sound", 16'000), "cannot be read as WAV, FLAC");
        TY_FAILS_WITH(decodeSound(encodeWav({}, 8'000), 16'000), "holds no sound");
        const std::string flac = seed("seed-stereo.flac");
        TY_FAILS_WITH(decodeSound(flac.substr(0, flac.size() - 40), 16'000), "cut short");
        TY_FAILS_WITH(decodeSound(encodeWav(tone(9, 1'000, 200'000), 1'000), 768'000), "cut it into parts");
    }

    void aSpectrogramPeaksAtTheTone() {
        const Tensor powers = powerSpectrogram(tone(1'000, 16'000, 1'600), 400, 160);
        QCOMPARE(powers.extents(), (Extents{201, 10}));
        // A Hann window of n samples gives a sine of amplitude a the power (a n / 4)².
        QCOMPARE_LT(std::abs(powers.at(25 * 10 + 5) - 2'500), 0.01);
        QCOMPARE_LT(powers.at(30 * 10 + 5), 1e-6);
    }

    void anInputMustStateItsRate() {
        const Scratch scratch;
        const Path file = scratch.write("a.wav", encodeWav(tone(440, 8'000, 8'000), 8'000));
        Sketch sketch = Sketch().input("x", "NxT");
        const auto read = [&] { return readInput({file}, sketch.graph.node(sketch.id("x"))); };
        TY_FAILS_WITH(read(), "--sample-rate");
        sketch.set("x", "sample_rate=16000");
        QCOMPARE(read().tensor.extents(), (Extents{1, 16'000}));
        sketch.set("x", "shape=Nx40x50; sound=log-mel; mel_bins=40");
        QCOMPARE(read().tensor.extents(), (Extents{1, 40, 50}));
        TY_CONTAINS(read().remark, "takes 0.5 s, so only the start of these 1 s");
    }

    void aFolderOfSoundsIsADataSet() {
        const Scratch scratch;
        for (const auto& [name, length] : {std::pair{"high", 100U}, {"low", 300U}}) {
            std::filesystem::create_directories(scratch / name);
            scratch.write(name + std::string("/1.wav"), encodeWav(tone(440, 8'000, length), 8'000));
        }
        const Graph graph = Sketch().input("x", "NxT").set("x", "sample_rate=16000").output("x").graph;
        const DataSet data = openDataSet(scratch.path(), graph, {.testShare = 0}, DataPurpose::Training);
        QCOMPARE(data.names.classes, (Texts{"high", "low"}));
        QCOMPARE(runsOf(data.training, dataInputsOf(graph)).at(1).inputs.at("x").extents(),
                 (Extents{1, 600}));
    }
};

TY_SUITE("sounds", SoundsTest);

} // namespace ty::test

#include "sounds_test.moc"
