# make bench-inverse   sets the SFNN beside sbi on inverse problems; DATA names the folder that holds sbibm
# make bench-tables    tries `fit` on the trial's tables for each of SEEDS, beside NGBoost and LightGBM, and times `fit` and `predict`

TABLE_PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/manymodes-sbi
SEEDS ?= 1
# sbi's density estimators; leave it empty for the SFNN alone.
ESTIMATORS ?= maf nsf

.PHONY: bench-inverse bench-tables

bench: bench-inverse bench-tables

$(TABLE_PEERS)/bin/python:
	micromamba create --yes --quiet --prefix $(TABLE_PEERS) --override-channels --channel conda-forge \
		python=3.12 sbi 'arviz<1' pytorch-cpu scikit-learn ngboost lightgbm

bench-inverse: bench-binary $(TABLE_PEERS)/bin/python
	$(TABLE_PEERS)/bin/python bench/inverse.py $(OUT)/bench.test $(OUT)/inverse --data '$(DATA)' --peers $(ESTIMATORS)

bench-tables: setup $(TABLE_PEERS)/bin/python
	go build -o $(OUT)/manymodes .
	rm -rf $(OUT)/tables && mkdir -p $(OUT)/tables
	-for seed in $(SEEDS); do TMPDIR=$(abspath $(OUT))/tables $(TABLE_PEERS)/bin/python bench/trials/tables.py $(OUT)/manymodes $$seed; done
	$(TABLE_PEERS)/bin/python bench/boosting.py $(OUT)/tables/tmp*
	for name in Fit/1000$$ Fit/100000 Predict; do go test ./kernel/cmd/tabletool -run '^$$' -bench $$name -benchtime 1x || exit; done
