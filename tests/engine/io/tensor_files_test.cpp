#include "engine/formats/npy.h"
#include "engine/formats/safetensors.h"
#include "engine/io/tensor_file.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class TensorFilesTest : public QObject {
    Q_OBJECT

    static std::string npy(const std::string& header, const std::string& data) {
        return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + data;
    }

private slots:
    void everyTypeSurvivesEveryFormat() {
        const Scratch scratch;
        for (const ElementTraits& traits : elementTypes) {
            if (!isElement(traits.type))
                continue;
            for (const Extents& extents : {Extents{}, Extents{3}, Extents{2, 0}, Extents{2, 3}}) {
                const Tensor tensor = traits.type == ElementType::String
                                          ? Tensor::fromStrings(extents, Texts(elementCount(extents), "text"))
                                          : Tensor::generate(traits.type, extents, [](std::int64_t at) {
                                                return static_cast<double>(at);
                                            });
                for (const char* name : {"t.pb", traits.numpyCode.empty() ? "t.PB" : "t.NPY"}) {
                    saveTensor(scratch / name, tensor, "t");
                    QVERIFY(loadTensor(scratch / name) == tensor);
                }
                const NamedTensors tensors{{"odd", literal("u8 [1]")}, {"t", tensor}};
                writeSafetensors(scratch / "t.safetensors", tensors);
                QVERIFY(readSafetensors(scratch / "t.safetensors") == tensors);
            }
        }
    }

    void readsFortranOrderAndBigEndian() {
        QCOMPARE(
            text(decodeNpy(npy("{'shape': (2, 3), 'fortran_order': True, 'descr': '|u1'}", "\1\4\2\5\3\6"))),
            "u8 [[1, 2, 3], [4, 5, 6]]");
        QCOMPARE(text(decodeNpy(npy(R"({"descr": ">i2", "fortran_order": False, "shape": (1L,)})", "\1\2"))),
                 "i16 [258]");
    }

    void refusesWhatItCannotRead() {
        TY_FAILS_WITH(decodeNpy(npy("{'descr': '|O', 'fortran_order': False, 'shape': (1,)}", "x")),
                      "(|O) are not plain numbers");
        TY_FAILS_WITH(decodeNpy(npy("{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", "")),
                      "negative");
        TY_FAILS_WITH(decodeNpy("1,2,3\n"), "not a NumPy array");
        TY_FAILS_WITH(npyHeader(literal("bf16 1")), "cannot hold a bf16");
    }

    void aFileCutAnywhereIsRefused() {
        const Scratch scratch;
        const Tensor tensor = literal("[[1, 2], [3, 4]]");
        saveTensor(scratch / "whole.npy", tensor, "");
        saveTensor(scratch / "whole.pb", tensor, "");
        writeSafetensors(scratch / "whole.safetensors", {{"t", tensor}});
        for (const std::string extension : {".npy", ".pb", ".safetensors"}) {
            const std::string whole = readFile(scratch / ("whole" + extension));
            for (std::size_t size = 0; size < whole.size(); ++size) {
                const Path cut = scratch.write("cut" + extension, whole.substr(0, size));
                QCOMPARE_NE(errorOf([&] {
                                extension == ".safetensors" ? void(readSafetensors(cut))
                                                            : void(loadTensor(cut));
                            }),
                            "no error");
            }
        }
    }
};

TY_SUITE("tensor_files", TensorFilesTest);

} // namespace ty::test

#include "tensor_files_test.moc"
