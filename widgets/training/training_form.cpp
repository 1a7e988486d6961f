#include "widgets/training/training_form.h"

#include "engine/core/text.h"
#include "engine/train/training_options.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/text_field.h"

#include <QComboBox>
#include <QFileDialog>
#include <QGridLayout>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {
namespace {

constexpr int fieldsInRow = 2;
constexpr int fieldLabelWidth = 72;
constexpr auto rateLabel = "Rate";
constexpr auto scheduleLabel = "Schedule";
constexpr auto teacherLabel = "Teacher";

QGridLayout& makeFieldGrid(QWidget& holder) {
    auto* grid = new QGridLayout(&holder);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(4);
    grid->setHorizontalSpacing(12);
    for (int field = 0; field < fieldsInRow; ++field) {
        grid->setColumnMinimumWidth(2 * field, fieldLabelWidth);
        grid->setColumnStretch(2 * field + 1, 1);
    }
    return *grid;
}

} // namespace

TrainingForm::TrainingForm() : moreRow_(new QHBoxLayout) {
    auto* usual = new QWidget;
    auto* rare = new QWidget;
    addUsualFields(makeFieldGrid(*usual));
    addRareFields(makeFieldGrid(*rare));
    connect(rare->findChild<QComboBox*>(scheduleLabel), &QComboBox::currentIndexChanged, this,
            &TrainingForm::enableFields);
    QToolButton* more = makeSmallButton("More settings", "More settings");
    more->setCheckable(true);
    connect(more, &QToolButton::toggled, rare, &QWidget::setVisible);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(4);
    column->addWidget(usual);
    moreRow_->addWidget(more);
    moreRow_->addStretch();
    column->addLayout(moreRow_);
    column->addWidget(rare);
    rare->hide();
}

void TrainingForm::addBesideMore(QWidget* widget) { moreRow_->addWidget(widget); }

void TrainingForm::addUsualFields(QGridLayout& grid) {
    const TrainingSettings usual;
    addCount(grid, "Epochs", usual.epochs, 1, "How often it goes through the data",
             [](TrainingOrder& order, std::int64_t count) { order.settings.epochs = count; });
    addCount(grid, "Batch", usual.batch, 1, "Samples in a step",
             [](TrainingOrder& order, std::int64_t count) { order.settings.batch = count; });
    addChoice(grid, "Optimiser", {"SGD", "Adam", "AdamW"}, static_cast<int>(usual.optimizer.kind),
              "As in PyTorch", [](TrainingOrder& order, int index) {
                  order.settings.optimizer.kind = static_cast<OptimizerKind>(index);
              });
    addNumber(grid, rateLabel, QString::number(usual.optimizer.rate), {0, 1e30},
              "The learning rate. It can be changed while training runs. The auto schedule, under More "
              "settings, finds its own.",
              [](TrainingOrder& order, double rate) { order.settings.optimizer.rate = rate; });
    addTeacherField(grid);
}

void TrainingForm::addTeacherField(QGridLayout& grid) {
    QLineEdit* field = makeField({});
    field->setPlaceholderText("none");
    place(grid, teacherLabel, field,
          "The file of a model whose answers are learnt, such as the original of a smaller copy. Labels are "
          "then optional.",
          [field](TrainingOrder& order) { order.settings.teacher = field->text().trimmed().toStdString(); });
    QToolButton* choose = makeSmallButton("Choose…", "Choose the teacher's file");
    choose->setObjectName("chooseTeacher");
    const int row = grid.rowCount() - 1;
    grid.addWidget(field, row, 1, 1, 2);
    grid.addWidget(choose, row, 3, Qt::AlignLeft);
    fields_.emplace_back(choose, [](TrainingOrder&) {});
    connect(choose, &QToolButton::clicked, this, [this, field] {
        const QString path = QFileDialog::getOpenFileName(this, "Choose the teacher", field->text(),
                                                          "Models (*.onnx *.tyard)");
        if (!path.isEmpty())
            field->setText(path);
    });
    connect(field, &QLineEdit::textChanged, this, &TrainingForm::followTeacher);
}

/// A rate that suits a fresh model would wreck a trained one, so a teacher brings the auto schedule with it.
void TrainingForm::followTeacher(const QString& path) {
    const bool hasTeacher = !path.trimmed().isEmpty();
    if (std::exchange(hasTeacher_, hasTeacher) == hasTeacher)
        return;
    auto* schedule = findChild<QComboBox*>(scheduleLabel);
    const auto usual = static_cast<int>(TrainingSettings().schedule);
    const auto automatic = static_cast<int>(RateSchedule::Auto);
    if (schedule->currentIndex() == (hasTeacher ? usual : automatic))
        schedule->setCurrentIndex(hasTeacher ? automatic : usual);
}

void TrainingForm::addRareFields(QGridLayout& grid) {
    const TrainingOrder usual;
    addChoice(
        grid, scheduleLabel, {"constant", "step", "cosine", "auto"}, 0,
        "Step divides the rate by ten now and then. Cosine lets it fall to zero. Auto finds its own rate.",
        [](TrainingOrder& order, int index) { order.settings.schedule = static_cast<RateSchedule>(index); });
    addCount(grid, "Step after", usual.settings.stepEpochs, 1, "Epochs between the step schedule's drops",
             [](TrainingOrder& order, std::int64_t count) { order.settings.stepEpochs = count; });
    addNumber(grid, "Momentum", QString::number(usual.settings.optimizer.momentum), {0, 0.9999},
              "SGD's momentum, or Adam's first beta",
              [](TrainingOrder& order, double share) { order.settings.optimizer.momentum = share; });
    addNumber(grid, "Decay", "0", {0, 1e3}, "Weight decay, for every parameter",
              [](TrainingOrder& order, double decay) { order.settings.optimizer.weightDecay = decay; });
    addNumber(grid, "Clip", "0", {0, 1e30}, "The largest norm of all gradients together; 0 means no clipping",
              [](TrainingOrder& order, double norm) { order.settings.optimizer.clipNorm = norm; });
    addChoice(grid, "Loss", {"cross-entropy", "binary", "squared error", "absolute error"}, 0,
              "For a model without a loss node, on its first output", [](TrainingOrder& order, int index) {
                  order.choices.loss = static_cast<ops::LossKind>(index);
              });
    addChoice(grid, "Flip", {"no", "left for right"}, 0, "Mirrors half of the pictures",
              [](TrainingOrder& order, int index) { order.settings.augmentation.flips = index == 1; });
    addCount(grid, "Crop", 0, 0, "Shifts each picture by up to so many pixels",
             [](TrainingOrder& order, std::int64_t pixels) { order.settings.augmentation.crop = pixels; });
    addNumber(grid, "Test share", QString::number(usual.choices.testShare), {0, 0.99},
              "Set aside where the data has no test part",
              [](TrainingOrder& order, double share) { order.choices.testShare = share; });
    addCount(
        grid, "Seed", 0, 0, "For the split, the order, augmentation and dropout",
        [](TrainingOrder& order, std::int64_t seed) { order.settings.seed = order.choices.seed = seed; });
    QLineEdit* label = makeField({});
    label->setPlaceholderText("automatic");
    place(grid, "Labels", label, "A CSV column's name or number, an array's name, or a .npy file",
          [label](TrainingOrder& order) {
              order.choices.columns.label = label->text().trimmed().toStdString();
          });
    QLineEdit* ignored = makeField({});
    ignored->setPlaceholderText("none");
    place(grid, "Ignore", ignored, "CSV columns to leave out, by name or number, with commas between them",
          [ignored](TrainingOrder& order) {
              order.choices.columns.ignored = split(ignored->text().toStdString(), ',');
          });
}

void TrainingForm::place(QGridLayout& grid, const QString& label, QWidget* field, const QString& help,
                         Reader read) {
    const int index = grid.count() / 2;
    field->setObjectName(label);
    field->setAccessibleName(label);
    field->setToolTip(help);
    field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    grid.addWidget(makeLabel(label, "muted"), index / fieldsInRow, 2 * (index % fieldsInRow));
    grid.addWidget(field, index / fieldsInRow, 2 * (index % fieldsInRow) + 1);
    fields_.emplace_back(field, std::move(read));
}

QLineEdit* TrainingForm::makeField(const QString& text) {
    auto* field = new TextField;
    field->setText(text);
    connect(field, &QLineEdit::editingFinished, this, &TrainingForm::edited);
    return field;
}

void TrainingForm::addNumber(QGridLayout& grid, const QString& label, const QString& text,
                             std::pair<double, double> range, const QString& help,
                             const std::function<void(TrainingOrder&, double)>& take) {
    QLineEdit* field = makeField(text);
    place(grid, label, field, help, [=](TrainingOrder& order) {
        const std::optional<double> number = parseNumber<double>(trimmed(field->text().toStdString()));
        if (!number || !(*number >= range.first && *number <= range.second))
            fail("{} must be a number from {} to {}.", label.toStdString(), range.first, range.second);
        take(order, *number);
    });
}

void TrainingForm::addCount(QGridLayout& grid, const QString& label, std::int64_t initial, std::int64_t least,
                            const QString& help,
                            const std::function<void(TrainingOrder&, std::int64_t)>& take) {
    QLineEdit* field = makeField(QString::number(initial));
    place(grid, label, field, help, [=](TrainingOrder& order) {
        const std::int64_t count =
            parseNumber<std::int32_t>(trimmed(field->text().toStdString())).value_or(-1);
        if (count < least)
            fail("{} must be a whole number from {} on.", label.toStdString(), least);
        take(order, count);
    });
}

void TrainingForm::addChoice(QGridLayout& grid, const QString& label, const QStringList& choices, int initial,
                             const QString& help, const std::function<void(TrainingOrder&, int)>& take) {
    auto* box = new QComboBox;
    box->addItems(choices);
    box->setCurrentIndex(initial);
    place(grid, label, box, help, [=](TrainingOrder& order) { take(order, box->currentIndex()); });
}

TrainingOrder TrainingForm::order() const {
    TrainingOrder order;
    for (const auto& [field, read] : fields_)
        read(order);
    return order;
}

void TrainingForm::present(const TrainingSettings& settings) {
    const OptionValues values = optionValuesOf(settings);
    for (const auto& [label, option] : {std::pair{"Epochs", "epochs"},
                                        {"Batch", "batch"},
                                        {rateLabel, "lr"},
                                        {"Step after", "step-epochs"},
                                        {"Momentum", "momentum"},
                                        {"Decay", "weight-decay"},
                                        {"Clip", "clip"},
                                        {"Crop", "crop"}})
        findChild<QLineEdit*>(label)->setText(toQt(values.at(option)));
    findChild<QLineEdit*>("Epochs")->setModified(true); // So that no suggestion replaces it.
    findChild<QLineEdit*>("Seed")->setText(QString::number(settings.seed));
    findChild<QLineEdit*>(teacherLabel)->setText(toQt(settings.teacher.string()));
    findChild<QComboBox*>("Optimiser")->setCurrentIndex(static_cast<int>(settings.optimizer.kind));
    findChild<QComboBox*>(scheduleLabel)->setCurrentIndex(static_cast<int>(settings.schedule));
    findChild<QComboBox*>("Flip")->setCurrentIndex(settings.augmentation.flips ? 1 : 0);
}

void TrainingForm::suggestEpochs(std::int64_t epochs) {
    auto* field = findChild<QLineEdit*>("Epochs");
    if (epochs != suggestedEpochs_ && !field->isModified() &&
        field->text() == QString::number(suggestedEpochs_))
        field->setText(QString::number(suggestedEpochs_ = epochs));
}

void TrainingForm::setRunning(bool isRunning) {
    isRunning_ = isRunning;
    enableFields();
}

void TrainingForm::enableFields() {
    const bool findsRate =
        findChild<QComboBox*>(scheduleLabel)->currentIndex() == static_cast<int>(RateSchedule::Auto);
    for (const auto& [field, read] : fields_)
        field->setEnabled(field->objectName() == rateLabel ? !findsRate : !isRunning_);
}

} // namespace ty::ui
