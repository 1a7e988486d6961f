# Public corpora. The benchmark of shrinking reads the customer reviews that Hu and Liu collected.
name: tensoryard-sentences
channels:
  - conda-forge
dependencies:
  - nltk_data
