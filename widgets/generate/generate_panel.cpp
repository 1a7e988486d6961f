#include "widgets/generate/generate_panel.h"

#include "engine/data/inputs/text_inputs.h"
#include "engine/report/recording.h"
#include "widgets/common/plain_text.h"
#include "widgets/generate/speed_plot.h"
#include "widgets/generate/token_text.h"

#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

namespace ty::ui {
namespace {

/// Drawing takes time from the model, so tokens are shown a few at a time.
constexpr int msBetweenRedraws = 60;

/// `leastText` says what the least value means, if it switches the setting off.
template <class Box, class Number>
Box* makeNumberBox(const char* name, Number least, Number most, Number value, const char* leastText = "") {
    auto* box = new Box;
    box->setObjectName(name);
    box->setRange(least, most);
    box->setValue(value);
    box->setSingleStep(std::is_integral_v<Number> ? 1 : static_cast<Number>(0.05));
    box->setSpecialValueText(leastText);
    box->setButtonSymbols(QAbstractSpinBox::NoButtons);
    box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    return box;
}

const char* describeEnd(GenerationEnd end) {
    if (end == GenerationEnd::FullContext)
        return " · the context is full";
    return end == GenerationEnd::MostTokens ? " · stopped at the limit" : "";
}

} // namespace

GeneratePanel::GeneratePanel(const Document& document, LiveRun& live, StudyRun& study)
    : document_(document),
      live_(live),
      study_(study),
      prompt_(new QLineEdit),
      write_(makeStudyButton("Write", "write", "Writes text with the model as it is now")),
      chat_(new QCheckBox("Chat")),
      tokens_(makeNumberBox<QSpinBox>("mostTokens", 1, 1 << 20, static_cast<int>(GenerateJob().mostTokens))),
      temperature_(makeNumberBox<QDoubleSpinBox>("temperature", 0.0, 100.0, 0.0, "greedy")),
      topK_(makeNumberBox<QSpinBox>("topK", 0, 1 << 20, 0, "all")),
      topP_(makeNumberBox<QDoubleSpinBox>("topP", 0.0, 1.0, 1.0)),
      penalty_(makeNumberBox<QDoubleSpinBox>("repetitionPenalty", 0.01, 100.0, 1.0)),
      seed_(makeNumberBox<QSpinBox>("seed", 0, std::numeric_limits<int>::max(), 0)),
      profiled_(new QComboBox),
      error_(makeParagraph("generateError", "error")),
      figures_(makeParagraph("generateFigures", "muted")),
      text_(new TokenText(generation_)),
      speeds_(new SpeedPlot(generation_)),
      alternatives_(new StudyTable("alternatives")) {
    prompt_->setObjectName("prompt");
    prompt_->setAccessibleName("Prompt");
    prompt_->setMaxLength(std::numeric_limits<int>::max());
    prompt_->setPlaceholderText("Type a prompt, and press Enter");
    chat_->setObjectName("chat");
    chat_->setToolTip("Wraps the prompt in the model's chat template");

    auto* asking = new QHBoxLayout;
    asking->addWidget(prompt_, 1);
    asking->addWidget(chat_);
    asking->addWidget(write_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 4, 12, 8);
    column->addLayout(asking);
    column->addLayout(makeSettings());
    column->addWidget(error_);
    column->addWidget(text_, 3);
    column->addWidget(alternatives_, 2);
    column->addLayout(makeViewChoices());
    column->addWidget(figures_);
    column->addWidget(speeds_);

    redraw_.setSingleShot(true);
    redraw_.setInterval(msBetweenRedraws);
    connect(&redraw_, &QTimer::timeout, this, &GeneratePanel::showFigures);
    connect(prompt_, &QLineEdit::returnPressed, this, &GeneratePanel::start);
    connect(write_, &QPushButton::clicked, this,
            [this] { study_.isBusyFor(this) ? study_.cancel() : start(); });
    connect(text_, &TokenText::chosenChanged, this, &GeneratePanel::showAlternatives);
    connect(&study, &StudyRun::wrote, this, &GeneratePanel::take);
    connect(&study, &StudyRun::updated, this,
            [this] { write_->setText(study_.isBusyFor(this) ? "Stop" : "Write"); });
    connect(&document, &Document::changed, this, &GeneratePanel::followModel);
    followModel(Change::Replaced);
}

void GeneratePanel::showEvent(QShowEvent* event) {
    if (!event->spontaneous())
        prompt_->setFocus();
}

QLayout* GeneratePanel::makeSettings() {
    constexpr int perRow = 3;
    auto* grid = new QGridLayout;
    for (int at = 0; const auto& [title, box] :
                     std::initializer_list<std::pair<const char*, QWidget*>>{{"Tokens", tokens_},
                                                                             {"Temperature", temperature_},
                                                                             {"Seed", seed_},
                                                                             {"Top-k", topK_},
                                                                             {"Top-p", topP_},
                                                                             {"Penalty", penalty_}}) {
        auto* label = new QLabel(title);
        label->setProperty("tone", "muted");
        box->setAccessibleName(title);
        grid->addWidget(label, at / perRow, at % perRow * 2);
        grid->addWidget(box, at / perRow, at % perRow * 2 + 1);
        grid->setColumnStretch(at++ % perRow * 2 + 1, 1);
    }
    penalty_->setToolTip("Above 1, tokens that the text has already are less likely");
    const auto offerDrawing = [this] {
        for (QWidget* box : std::initializer_list<QWidget*>{topK_, topP_, seed_})
            box->setEnabled(temperature_->value() > 0);
    };
    connect(temperature_, &QDoubleSpinBox::valueChanged, this, offerDrawing);
    offerDrawing();
    return grid;
}

QLayout* GeneratePanel::makeViewChoices() {
    auto* colours = new QComboBox;
    colours->setObjectName("tokenColour");
    colours->setAccessibleName("Shade");
    colours->addItems({"Shade unlikely tokens", "Shade slow tokens", "No shade"});
    connect(colours, &QComboBox::currentIndexChanged, this,
            [this](int at) { text_->colourBy(static_cast<TokenColour>(at)); });
    profiled_->setObjectName("profiledPart");
    profiled_->setAccessibleName("What the canvas and the profile show");
    profiled_->addItems({"Profile a new token", "Profile the prompt"});
    connect(profiled_, &QComboBox::currentIndexChanged, this, &GeneratePanel::showProfile);

    auto* row = new QHBoxLayout;
    row->addWidget(colours, 1);
    row->addWidget(profiled_, 1);
    return row;
}

/// The text stays through an edit, so that it can be compared with the next.
void GeneratePanel::followModel(Change change) {
    if (change == Change::Moved)
        return;
    study_.cancelJobOf(this);
    generation_.promptProfile = generation_.tokenProfile = std::nullopt;
    if (change != Change::Replaced)
        return;
    const auto& properties = document_.model().metadata.model.properties;
    chat_->setEnabled(std::ranges::count(properties | std::views::keys, chatTemplateKey) > 0);
    chat_->setChecked(chat_->isEnabled());
    generation_ = {};
    text_->begin({});
    showText(*error_, {});
    showFigures();
}

GenerateJob GeneratePanel::job() const {
    RunSettings settings = live_.settings().run;
    settings.phase = Phase::Inference;
    GenerateJob job{.graph = document_.graph(),
                    .settings = settings,
                    .model = generationSettingsOf(document_.model().metadata),
                    .prompt = prompt_->text().toStdString(),
                    .isChat = chat_->isChecked(),
                    .mostTokens = tokens_->value(),
                    .sampling = {.temperature = temperature_->value(),
                                 .repetitionPenalty = penalty_->value(),
                                 .seed = static_cast<std::uint64_t>(seed_->value())},
                    .isInspected = true};
    if (topK_->value() > 0)
        job.sampling.topK = topK_->value();
    if (topP_->value() < 1)
        job.sampling.topP = topP_->value();
    return job;
}

void GeneratePanel::start() {
    const auto failed = [this](const QString& cause) {
        showText(*error_, "Nothing more could be written: " + cause);
    };
    const auto done = [this](const Generation& whole) {
        generation_ = whole;
        showFigures();
        showProfile();
    };
    generation_ = {};
    text_->begin(prompt_->text() + (chat_->isChecked() ? "\n\n" : ""));
    showText(*error_, {});
    showFigures();
    try {
        study_.start<Generation>(this, "Writing", job(), done, failed);
    } catch (const Error& error) {
        failed(error.what());
    }
}

void GeneratePanel::take(const Generation& news) {
    if (generation_.tokens.empty())
        generation_ = news;
    else
        generation_.tokens.insert(generation_.tokens.end(), news.tokens.begin(), news.tokens.end());
    if (!redraw_.isActive())
        redraw_.start();
    if (news.tokenProfile) {
        generation_.tokenProfile = news.tokenProfile;
        showProfile();
    }
}

void GeneratePanel::showFigures() {
    text_->follow();
    speeds_->update();
    showText(*figures_,
             generation_.tokens.empty()
                 ? QString()
                 : toQt(std::format("{}\nFirst token after {} · cache {}{}", generation_.describeSpeed(),
                                    formatDuration(generation_.firstTokenNs()),
                                    formatQuantity(static_cast<double>(generation_.cacheBytes), "B"),
                                    describeEnd(generation_.end))));
}

void GeneratePanel::showProfile() {
    const std::optional<Profile>& profile =
        profiled_->currentIndex() == 0 ? generation_.tokenProfile : generation_.promptProfile;
    if (!profile)
        return;
    const bool isOfToken = profiled_->currentIndex() == 0;
    const InputShapes shapes{{interfaceName(*textInputOf(document_.graph())),
                              {1, isOfToken ? 1 : std::ssize(generation_.prompt)}}};
    PlanFacts plan{.conditions = generation_.conditions};
    std::ranges::transform(profile->steps, std::back_inserter(plan.steps), &StepProfile::info);
    live_.showRecording({.model = document_.model(),
                         .settings = live_.settings(),
                         .plan = plan,
                         .profile = *profile,
                         .ceilings = live_.store().ceilings(),
                         .path = profile->latestRun.value_or(TimedRun()).trace,

                         .sampleFacts = {.shapes = shapes},
                         .title = isOfToken ? "Writing a token" : "Reading the prompt"});
}

void GeneratePanel::showAlternatives() {
    const std::optional<std::size_t> chosen = text_->chosen();
    alternatives_->setVisible(chosen.has_value());
    if (!chosen)
        return;
    const GeneratedToken& token = generation_.tokens.at(*chosen);
    alternatives_->setColumns({toQt(std::format("At position {}, in {}", generation_.prompt.size() + *chosen,
                                                formatDuration(static_cast<double>(token.latencyNs)))),
                               "Probability"},
                              90);
    for (const auto& [label, probability] : token.alternatives)
        alternatives_->addRow({{toQt("“" + label + "”").replace('\n', "↵"),
                                probability == token.probability ? CellTone::Heat : CellTone::Plain},
                               {formatPercent(probability)}},
                              {});
}

} // namespace ty::ui
