#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

/// The engine for other programs. This is its only public header.
#pragma GCC visibility push(default)
namespace tensoryard {

/// Thrown when the model, the data or the request is invalid. The message names the cause.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

using Shape = std::vector<std::int64_t>;

using Names = std::vector<std::string>;

/// Gets a sentence that says what was chosen on the caller's behalf, or what may not be as expected.
using NoteListener = std::function<void(const std::string&)>;

/// An immutable row-major tensor, or a table of them. Copies share their data.
class Tensor {
public:
    Tensor(const Shape& shape, std::span<const float> values);

    /// `type` names a numeric element type, such as "i64", "u8" or "f16".
    Tensor(std::string_view type, const Shape& shape, std::span<const std::byte> bytes);

    /// These have the types "string", "table" and "none". A table is ONNX's sequence, and none is an optional
    /// value that is absent.
    static Tensor ofStrings(const Shape& shape, const std::vector<std::string>& values);
    static Tensor tableOf(const std::vector<Tensor>& entries);
    static Tensor none();

    /// Loads .npy, .npz, .safetensors, .pb or .csv. `name` chooses among several tensors in one file.
    static Tensor load(const std::filesystem::path& path, const std::string& name = {});
    void save(const std::filesystem::path& path) const;

    std::string_view type() const;
    const Shape& shape() const;

    /// floats() throws Error unless the type is f32. Both views are valid for as long as the tensor lives.
    std::span<const float> floats() const;
    std::span<const std::byte> bytes() const;      ///< Throws Error unless the type is numeric.
    std::vector<std::string_view> strings() const; ///< Throws Error unless the type is string.
    std::vector<Tensor> entries() const;           ///< Throws Error unless it is a table.

    /// Both types must be numeric. Floats round to nearest, and integers truncate and saturate.
    Tensor convertedTo(std::string_view type) const;

private:
    friend struct Access;
    struct Impl;
    explicit Tensor(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
    std::shared_ptr<const Impl> impl_;
};

/// A row-major tensor in memory that someone else owns.
struct TensorView {
    std::string_view type; ///< A numeric element type, such as "f32" or "i64".
    std::span<const std::int64_t> shape;
    std::span<const std::byte> bytes;

    std::span<const float> floats() const; ///< Throws Error unless the type is f32.
};

/// Tensors by the names of a model's inputs or outputs.
using Tensors = std::map<std::string, Tensor>;

struct Settings {
    int threads = 0;               ///< 0 means OMP_NUM_THREADS, or else all available cores.
    std::string precision = "f32"; ///< Or "bf16", or "int8".
};

struct StepTime {
    std::string title;  ///< "conv1 + relu1"
    std::string kernel; ///< "brg_conv_fwd:avx512_core"
    std::int64_t calls = 0;
    double medianMs = 0;
    double share = 0; ///< The fraction of all steps' time, from 0 to 1.
};

struct Profile {
    double medianMs = 0; ///< The median time of a whole run, measured without step timers.
    double meanMs = 0;
    std::vector<StepTime> steps;
    std::vector<std::string> notes; ///< The data and sizes that were chosen for inputs not given.
    std::string json;               ///< The full report, as `tensoryard profile --json` writes it.
};

/// One axis of an input or output. An open one has no `size`, and may have a name.
struct Dimension {
    std::optional<std::int64_t> size;
    std::string name;
};

/// What a model says of an input or output before it runs.
struct Port {
    std::string name;
    std::string type; ///< The element type. Empty if only a run tells.
    /// What holds the tensors, from the outside in: "optional", "sequence", or "map:" and its keys' type. In
    /// place of a sequence of maps, a run gives a matrix with a column for each of `classes`.
    Names containers;
    std::optional<std::vector<Dimension>> shape; ///< Empty if the rank is open.
    Names classes;                               ///< What an output's scores stand for, if the model says.
    bool hasDefault = false;
};

/// What an ONNX file says about itself.
struct Metadata {
    std::string producer;
    std::string domain;
    std::int64_t version = 0;
    std::string description;
    std::string graphName;
    std::string graphDescription;
    std::map<std::string, std::string> properties;
};

struct Problem {
    std::string message; ///< It starts with the node's name.
    bool isUnknownOperator = false;
};

/// The times of some runs, together with the model. Copies share their data.
class Recording {
public:
    std::string json() const; ///< As `tensoryard profile --json` writes it.
    std::string html() const; ///< The graph and the step table, for a place in another page.

    /// The extension chooses the format: .tyrec for the window, .json, .csv, .html, or .trace.json.
    void save(const std::filesystem::path& path) const;

private:
    friend struct Access;
    struct Impl;
    explicit Recording(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
    std::shared_ptr<const Impl> impl_;
};

/// A model is compiled once, at its first run, and then takes inputs of any sizes that it leaves open. Any
/// number of threads may use it at once, and they share its weights.
class Model {
public:
    /// Opens a .tyard document, an .onnx or .gguf file, or a model's folder.
    explicit Model(const std::filesystem::path& path, const Settings& settings = {});
    /// Opens a serialised ONNX model, which must hold all its weights.
    static Model fromOnnx(const std::string& content, const Settings& settings = {});
    Model(Model&&) noexcept;
    Model& operator=(Model&&) noexcept;
    ~Model();

    /// In the model's own order.
    std::vector<std::string> inputs() const;
    std::vector<std::string> outputs() const;

    std::vector<Port> inputPorts() const;
    std::vector<Port> outputPorts() const;
    Metadata metadata() const;

    /// The names of the inner values, for withTaps().
    Names values() const;
    /// Why the model cannot run. Empty if nothing shows before a run.
    std::vector<Problem> problems() const;

    // Each of these returns a changed copy, which shares the weights that did not change.

    /// Appends inner values to the outputs, under the names that they are given by, as `--tap` takes them.
    Model withTaps(const Names& values) const;
    /// Loads weights by name from a safetensors file, as `--weights` does.
    Model withWeights(const std::filesystem::path& path, const NoteListener& onNote = {}) const;
    /// A document's named settings, such as its width and depth.
    std::map<std::string, double> namedSettings() const;
    /// Changes some of them, as `--set` does. The weights that still fit are kept.
    Model withNamedSettings(const std::map<std::string, double>& values) const;
    /// Fixes open dimensions by their names. Names that no input has are ignored.
    Model withSizes(const std::map<std::string, std::int64_t>& sizes) const;
    /// Open dimensions of one name need no longer be equal, and an input that is declared a scalar takes any
    /// rank. ONNX Runtime checks neither, so some models misstate them.
    Model withLooseShapes() const;
    /// Stores values on the inputs, for the window and for profiles that are given none.
    Model withSamples(const Tensors& inputs) const;
    /// Makes this the data set that a document refers to.
    Model withData(const std::filesystem::path& path) const;
    /// Names each inner value after its node, and collapses the scopes that the exporter recorded into
    /// groups.
    Model withModuleNames() const;
    /// A Dropout or batch norm that was exported in training mode then acts so only in training.
    Model withInferenceMode() const;

    /// Writes what `tensoryard convert` does for this extension. The write is atomic.
    void save(const std::filesystem::path& path, const NoteListener& onNote = {}) const;

    /// Every input that has no default must be given. The results are copies; a Context avoids those.
    Tensors run(const Tensors& inputs);

    /// Warms up, and then times `runs` runs. An input that is not given gets the model's stored samples, or
    /// seeded random data.
    Profile profile(const Tensors& inputs = {}, std::int64_t runs = 100);

    /// As profile(), for `runs` runs or `seconds`, whichever ends first. A limit of zero does not apply.
    Recording record(const Tensors& inputs, std::int64_t runs, double seconds,
                     const NoteListener& onNote = {}) const;

private:
    friend struct Access;
    struct Impl;
    explicit Model(std::unique_ptr<Impl> impl);
    std::unique_ptr<Impl> impl_;
};

/// One thread's working memory for a model, which it keeps alive. Only one thread at a time may use a
/// context.
class Context {
public:
    explicit Context(const Model& model);
    Context(Context&&) noexcept;
    Context& operator=(Context&&) noexcept;
    ~Context();

    /// Later runs read `values.bytes` in place, so they must stay valid, and may change between runs. Values
    /// of another type than the input's are converted in each run.
    void setInput(std::string_view name, const TensorView& values);

    /// The context keeps the tensor, which may be of any type.
    void setInputTensor(std::string_view name, const Tensor& value);
    /// Forgets all inputs, so that those with a default get it again.
    void clearInputs();

    /// Later runs write the output to the start of `memory`, and fail if it is too small. An empty span
    /// returns the output to the context's own memory.
    void setOutputMemory(std::string_view name, std::span<std::byte> memory);

    /// Later runs ask `allocate` for the memory of each output that was given none, so that the caller can
    /// keep results without copying them. It returns memory that is aligned to 64 bytes, or null to decline.
    /// An output is in that memory only if its view starts there.
    void setOutputAllocator(std::function<std::byte*(std::size_t bytes)> allocate);

    void run();

    /// The type of an output of the latest run. It is "none" if the run did not take the output's branch.
    std::string_view outputType(std::string_view name) const;
    /// An output of the latest run. The view is valid until the next run.
    TensorView output(std::string_view name);
    /// A copy, which may be of any type.
    Tensor outputCopy(std::string_view name) const;

    /// Times the later runs, every other one with step timers. It starts afresh if the model is compiled
    /// again.
    void startRecording();
    /// Throws Error unless a run has been timed.
    Recording recording() const;

private:
    struct Impl;
    std::unique_ptr<Impl> impl_;
};

/// While one lives, its thread's long calls into the library call `check` about ten times a second. To stop
/// such a call, `check` throws, and the exception reaches the caller. The model and its contexts stay usable.
class Interruption {
public:
    explicit Interruption(std::function<void()> check);
    Interruption(const Interruption&) = delete;
    Interruption& operator=(const Interruption&) = delete;
    ~Interruption();

private:
    struct Impl;
    std::unique_ptr<Impl> impl_;
};

// The jobs are those of the commands with the same names, and their options mean the same. Each report is the
// text that the command's --json writes.

/// Either callback may be empty. Throwing from one stops the job.
struct Observer {
    std::function<void(double done)> onProgress; ///< From 0 to 1.
    NoteListener onNote;
};

struct Data {
    std::filesystem::path path; ///< Empty for the document's own data set.
    std::string label;
    Names ignore;
    Names category;
    Names textColumn;
    std::string encoding;
    std::optional<double> testShare;
    std::uint64_t seed = 0;
    std::string loss = "cross-entropy";
    std::optional<std::int64_t> classAxis;
    bool isTemporary = false; ///< A trained model then does not refer to it.
};

struct TrainingOptions {
    std::int64_t epochs = 5;
    std::int64_t batch = 64;
    std::optional<std::int64_t> steps;
    std::string optimizer = "adam";
    double lr = 1e-3;
    double momentum = 0.9;
    double weightDecay = 0;
    double clip = 0;
    std::string schedule = "constant";
    std::int64_t stepEpochs = 10;
    double stepFactor = 0.1;
    bool shuffle = true;
    bool reset = false;
    bool normalize = false;
    bool freshNorms = false;
    bool flip = false;
    std::int64_t crop = 0;
    Names freeze;
    Names unfreeze;
};

struct TrainingStep {
    std::int64_t done = 0;
    std::int64_t total = 0;
    double loss = 0;
};

struct QuantizeOptions {
    Names keep;
    std::optional<std::int64_t> samples;
    std::string products; ///< "static" or "dynamic". Empty chooses by the model.
    int weightBits = 0;   ///< 4, 7 or 8. Zero chooses the int8 that suits this CPU.
    double seconds = 2;
};

struct GenerateOptions {
    std::string prompt;
    bool chat = false;
    std::filesystem::path audio;
    std::string language;
    std::optional<std::int64_t> tokens;
    bool ignoreEnd = false;
    std::optional<float> temperature;
    std::optional<std::int64_t> topK;
    std::optional<float> topP;
    std::optional<float> repetitionPenalty;
    std::optional<std::uint64_t> seed;
};

struct JobResult {
    Model model;
    std::string report;
};

/// `onStep` returns false to stop early, and the result then has the weights so far.
JobResult train(const Model& model, const Data& data, const TrainingOptions& options,
                const std::function<bool(const TrainingStep&)>& onStep = {}, const NoteListener& onNote = {});
std::string evaluate(const Model& model, const Data& data, std::int64_t batch, const Observer& observer = {});
JobResult quantize(const Model& model, const Data& data, const QuantizeOptions& options,
                   const Observer& observer = {});

/// Each model keeps its own settings. Without data, both get `inputs`, or the baseline's samples.
std::string compare(const Model& baseline, const Model& other, const Tensors& inputs, const Data& data,
                    double seconds, const Observer& observer = {});

/// `onText` gets the text as it comes.
std::string generate(const Model& model, const GenerateOptions& options,
                     const std::function<void(const std::string&)>& onText = {},
                     const NoteListener& onNote = {});

/// Such as "0.1.0".
std::string_view version();

/// Call it just before fork(), if the child will run models. Helper threads do not survive a fork, so this
/// ends those of the calling thread. The next run starts them again.
void prepareToFork();

} // namespace tensoryard
#pragma GCC visibility pop
