#include "app/window/dimension_bar.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/text_field.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QRegularExpressionValidator>

namespace ty::app {
namespace {

constexpr int sizeFieldPixels = 54;
constexpr int barMarginPixels = 20;
constexpr int barSpacingPixels = 8;

} // namespace

DimensionBar::DimensionBar(const ui::Document& document, ui::LiveRun& live, QWidget* dataButton)
    : QToolBar("Dimensions"),
      document_(document),
      live_(live),
      dataButton_(dataButton),
      documentName_(ui::makeSmallLabel("documentName")) {
    setObjectName("Dimensions");
    setMovable(false);
    toggleViewAction()->setVisible(false);
    documentName_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    documentName_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    documentName_->setMinimumWidth(1);
    addWidget(dataButton);
    nameSlot_ = addWidget(documentName_);
    connect(&document, &ui::Document::changed, this, [this](ui::Change change) {
        if (change != ui::Change::Moved)
            refresh();
    });
    connect(&live, &ui::LiveRun::settingsChanged, this, &DimensionBar::refresh);
    connect(&live, &ui::LiveRun::settingsChanged, this,
            &DimensionBar::fieldsChanged); // The button may widen.
    connect(&live.store(), &ui::ResultStore::captured, this, &DimensionBar::followSample);
    connect(&document, &ui::Document::lockChanged, this,
            [this, &document] { setEnabled(!document.isLocked()); });
}

void DimensionBar::setDocumentName(const QString& name) { documentName_->setText(name); }

int DimensionBar::neededWidth() const {
    int pixels = barMarginPixels + dataButton_->sizeHint().width() + barSpacingPixels;
    for (const Field& field : fields_)
        pixels += field.edit->parentWidget()->sizeHint().width() + barSpacingPixels;
    return pixels;
}

void DimensionBar::refresh() {
    const std::vector<OpenDim> dims = openDimsOf(document_.graph());
    if (!std::ranges::equal(dims, fields_, {}, &OpenDim::name, &Field::name)) {
        for (const Field& field : std::exchange(fields_, {})) {
            field.edit->disconnect(this);
            removeAction(field.slot);
            field.slot->deleteLater();
        }
        for (const OpenDim& dim : dims)
            addField(dim.name);
        emit fieldsChanged();
    }
    const DimSizes& chosen = live_.settings().dims;
    for (std::size_t index = 0; index < dims.size(); ++index) {
        const OpenDim& dim = dims[index];
        fields_[index].edit->setText(
            QString::number(chosen.contains(dim.name) ? chosen.at(dim.name) : dim.size));
        fields_[index].edit->setPlaceholderText(QString::number(dim.size));
    }
    followSample();
}

/// Shows the sizes of the data's sample. A size that changes from sample to sample cannot be chosen.
void DimensionBar::followSample() {
    const DimSizes& sizes = live_.store().sampleDims();
    for (const Field& field : fields_) {
        const bool varies = std::ranges::count(live_.store().variedDims(), field.name) > 0;
        field.edit->setEnabled(!varies);
        const QString symbol = ui::toQt(field.name);
        field.edit->parentWidget()->setToolTip(ui::plainToolTip(
            varies ? "The size of " + symbol + " in the sample that is shown. Each sample has its own."
                   : "The size of " + symbol + " in the live run. Clear it to have one chosen."));
        if (const auto size = sizes.find(field.name); size != sizes.end() && !field.edit->hasFocus())
            field.edit->setText(QString::number(size->second));
    }
}

void DimensionBar::addField(const std::string& name) {
    const QString symbol = ui::toQt(name);
    auto* edit = new ui::TextField;
    edit->setObjectName("dimension " + symbol);
    edit->setAccessibleName(symbol);
    edit->setFixedWidth(sizeFieldPixels);
    edit->setAlignment(Qt::AlignRight);
    edit->setValidator(new QRegularExpressionValidator(QRegularExpression("[0-9]{0,9}"), edit));
    connect(edit, &QLineEdit::editingFinished, this, [this, edit, name] {
        if (edit->isModified())
            choose(name, edit->text());
    });
    auto* pair = new QWidget;
    pair->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
    auto* row = new QHBoxLayout(pair);
    row->setContentsMargins(0, 0, 4, 0);
    row->addWidget(ui::makeLabel(ui::abridgedSymbol(symbol), "muted"));
    row->addWidget(edit);
    fields_.push_back({name, edit, insertWidget(nameSlot_, pair)});
}

void DimensionBar::choose(const std::string& name, const QString& text) {
    LiveSettings settings = live_.settings();
    settings.dims.erase(name);
    if (!text.isEmpty())
        settings.dims[name] = text.toLongLong();
    live_.setSettings(settings);
    refresh();
}

} // namespace ty::app
