"""Sets `fit` beside NGBoost and LightGBM's quantiles on the trials' tables, and prints pinball loss and coverage as Markdown.

    boosting.py FOLDER...     each a folder that trials/tables.py left

Both peers get text as category codes or ordinals and dates as days, and stop early on 15% of the training rows.
"""

import sys
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from ngboost import NGBRegressor
from sklearn.model_selection import train_test_split

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def inputs(train: pd.DataFrame, fresh: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    both = pd.concat([train, fresh], ignore_index=True).drop(columns="y")
    for name in both.select_dtypes(exclude="number"):
        both[name] = pd.to_datetime(both[name]).map(pd.Timestamp.toordinal) if name == "date" else both[name].astype("category")
    return both[: len(train)], both[len(train) :]


def boosted_quantiles(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> np.ndarray:
    x, held_x, y, held_y = train_test_split(x, y, test_size=0.15, random_state=1)
    columns = []
    for level in LEVELS:
        model = lightgbm.LGBMRegressor(objective="quantile", alpha=level, n_estimators=1000, learning_rate=0.05, verbose=-1, n_jobs=1)
        model.fit(x, y, eval_set=[(held_x, held_y)], callbacks=[lightgbm.early_stopping(50, verbose=False)])
        columns.append(model.predict(new))
    return np.sort(np.column_stack(columns))


def ngboost(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> np.ndarray:
    def numbers(table: pd.DataFrame) -> np.ndarray:
        return table.apply(lambda c: c.cat.codes if c.dtype == "category" else c).to_numpy(float)

    scale = y.std()
    x, held_x, y, held_y = train_test_split(numbers(x), y.to_numpy() / scale, test_size=0.15, random_state=1)
    model = NGBRegressor(n_estimators=2000, learning_rate=0.03, verbose=False, random_state=1).fit(x, y, held_x, held_y, early_stopping_rounds=30)
    predicted = model.pred_dist(numbers(new), max_iter=model.best_val_loss_itr + 1)
    return scale * np.column_stack([predicted.ppf(level) for level in LEVELS])


def scores(folder: Path) -> np.ndarray:
    """Each method's pinball loss as a multiple of ours, and the coverage of its 90% interval."""
    train, fresh = pd.read_csv(folder / "train.csv"), pd.read_csv(folder / "predicted.csv")
    x, new = inputs(train, fresh[train.columns])
    ours, y = fresh[[f"y_q{100 * level:.0f}" for level in LEVELS]].to_numpy(), fresh[["y"]].to_numpy()
    methods = [ours, ngboost(x, train["y"], new), boosted_quantiles(x, train["y"], new)]
    losses = np.array([np.maximum(LEVELS * (y - q), (LEVELS - 1) * (y - q)).mean() for q in methods])
    return np.concatenate([losses[1:] / losses[0], [((q[:, :1] <= y) & (y <= q[:, -1:])).mean() for q in methods]])


def main(roots: list[Path]) -> None:
    warnings.simplefilter("ignore")
    print("| Table | NGBoost's loss | LightGBM's loss | Our coverage | NGBoost's | LightGBM's |\n" + "| --- " * 6 + "|")
    for kind in sorted(path.name for path in roots[0].iterdir()):
        mean = np.mean([scores(root / kind) for root in roots], 0)
        print("| " + " | ".join([kind, *(f"{v:.2f}×" for v in mean[:2]), *(f"{v:.0%}" for v in mean[2:])]) + " |", flush=True)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
