"""`workbench study`."""

import argparse
import os
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from workbench.cli.output import add_json_option, add_seed_option, print_table, progress_bar, warn

if TYPE_CHECKING:
    import pandas as pd

    from workbench.studies.replicates import Study

STUDIES = {
    "table4": "the paper's Table 4",
    "variability": "the biases of the paper's section 4.2",
    "correct": "each method's γ3 when the joint model is right",
    "heavy-tails": "the same when the errors have heavy tails",
    "curved": "the same when the trend is curved",
    "selection": "how often each criterion finds Model VII",
}
_TABLE_4_COLUMNS = {
    **{name: name for name in ("scenario", "method", "parameter", "failed", "truth", "mean")},
    "bias_mcse": "mcse",
    **{name: name for name in ("lower", "upper", "coverage")},
    "published_mean": "paper",
    "published_lower": "p.lower",
    "published_upper": "p.upper",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", choices=STUDIES, help="; ".join(f"{n}: {what}" for n, what in STUDIES.items()))
    add("--replicates", type=int, default=100, metavar="N", help="default: 100")
    add_seed_option(parser)
    add("--workers", type=int, metavar="N", help="processes; default: one a core")
    add("--cluster", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    add(
        "--checkpoint",
        type=Path,
        metavar="FILE",
        help="keep every replicate here; default: in the user's cache, until the study ends",
    )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    study, summarise = _named_study(arguments.study)
    temporary = None if arguments.checkpoint else _cache_file(arguments.study, arguments.seed)
    checkpoint = arguments.checkpoint or temporary
    resuming = checkpoint is not None and checkpoint.exists()
    with progress_bar("Resuming" if resuming else "Simulating") as progress:
        rows = study.run(
            arguments.replicates,
            arguments.seed,
            progress=progress,
            workers=arguments.workers,
            cluster=arguments.cluster,
            checkpoint=checkpoint,
        )
    summary = summarise(rows)
    if arguments.study == "table4" and not arguments.json:
        print(f"Means over {arguments.replicates} replicates. As in the paper, α and γ are ÷ ρ.\n")
        summary = summary[list(_TABLE_4_COLUMNS)].rename(columns=_TABLE_4_COLUMNS)
    print_table(summary, arguments.json)
    if summary["failed"].any():
        warn(["Warning: some fits failed. They are counted under `failed`, and in no average."])
    if temporary:
        temporary.unlink(missing_ok=True)
    return 0


def _named_study(name: str) -> "tuple[Study, Callable[[pd.DataFrame], pd.DataFrame]]":
    from workbench.studies import estimators, performance, recovery, selection, table4

    match name:
        case "table4":
            return table4.table4_study(), table4.table4_summary
        case "variability":
            return estimators.variability_study(), estimators.variability_summary
        case "selection":
            return selection.selection_study(), selection.selection_summary
    return recovery.recovery_study(name), performance.performance


def _cache_file(study: str, seed: int) -> Path | None:
    folder = user_cache_path("joint-model-workbench") / "studies"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        warn([f"Note: {folder} cannot be written, so only --checkpoint lets this study resume."])
        return None
    return folder / f"{study}-{seed}-{version('joint-model-workbench')}.jsonl"
