# The environment of `make book`, for micromamba or conda. From this folder:
#   micromamba create -f environment.yml && micromamba activate privtab
name: privtab
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      # constraints.txt pins every version, and pyproject.toml lists the packages: jupyter-book,
      # jupytext, papermill, pandas, numpy, sdv, torch, opacus, xgboost, seaborn, statsmodels, nbval.
      - --constraint constraints.txt
      - --find-links https://download.pytorch.org/whl/cpu/torch/
      - --editable .[book,test]
