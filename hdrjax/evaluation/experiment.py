"""The whole evaluation: check everything, do the work that is left, and report."""

import dataclasses
import difflib
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path

from hdrjax import __version__
from hdrjax.core.errors import InputError, first_few, unknown
from hdrjax.core.shards import Shard, share_of
from hdrjax.data.scenes import group_by_list, group_by_sight
from hdrjax.evaluation import findings, methods
from hdrjax.evaluation.clip_pairs import is_clip
from hdrjax.evaluation.clip_scoring import for_clips
from hdrjax.evaluation.estimates import summarise
from hdrjax.evaluation.protocol import Protocol, metric_names
from hdrjax.evaluation.references import check_references, find_pairs
from hdrjax.evaluation.result import Evaluation
from hdrjax.evaluation.trial import Trial
from hdrjax.files.disk import PathLike, read_text, write_text
from hdrjax.reports import report

FIGURE_IMAGES = 2
"""So many rows of panels fit a paper's page."""
WORK, REPORTED = "work", "work/reported.txt"
"""In the output folder: the stored work, and the keys of all of it that the tables hold."""


def _figure(chosen: str | Sequence[str] | None, names: Sequence[str]) -> list[str]:
    """By default the images are spread evenly over the set, whatever their scores."""
    if not chosen:
        middles = (int((part + 0.5) * len(names) / FIGURE_IMAGES) for part in range(FIGURE_IMAGES))
        return list(dict.fromkeys(names[middle] for middle in middles))
    chosen = [chosen] if isinstance(chosen, str) else list(chosen)
    for name in set(chosen) - set(names):
        raise unknown("image", name, difflib.get_close_matches(name, names) or [*names[:3], "..."])
    return chosen


def _loses_nothing(reported: Path, keys: Collection[str]) -> bool:
    """Whether new tables would hold every score that the old ones do."""
    return reported.exists() and set(read_text(reported).split()) <= set(keys)


def evaluate(
    data: PathLike,
    *,
    models: methods.Models | None = None,
    predictions: methods.Predictions | None = None,
    out: PathLike | None = None,
    baseline: str = methods.NOTHING,
    metrics: str | Sequence[str] | None = None,
    alignment: str = "gain",
    peak: float | None = None,
    nits: float | None = None,
    ppd: float = 30,
    operator: str = "reinhard",
    scenes: PathLike | None = None,
    suffix: str | None = None,
    figure: str | Sequence[str] | None = None,
    overwrite: bool = False,
    shard: Shard | None = None,
) -> Evaluation:
    """Score reconstruction methods on a data set of pairs, beside doing nothing.

    A prediction that is missing, unreadable, of the wrong size or not finite is left out with a
    warning, and listed in the result's `problems`.

    Args:
        data: A folder with `ldr/` and `hdr/`, or HDR-Eye, HDR-Real or SI-HDR. If `ldr/` holds
            videos, clips are scored, by default with ColorVideoVDP, PU21-PSNR and highlight error.
        models: One, a list, or a mapping by name. Each is a model, a run folder, a weights file,
            `"default"`, or a function from RGB codes to a linear image. With no models and no
            predictions, the shipped one.
        predictions: Likewise, folders of other methods' outputs, or methods that `data` holds.
        out: A folder for the tables, the figure and the report. Work kept there is not redone.
        baseline: The method that the others are compared with in the tables.
        metrics: Names, or `"all"`. By default PU21-PSNR and -SSIM, highlight error and HDR-VDP-3.
        alignment: `"gain"`, `"percentiles"`, `"response"` or `"none"`.
        peak: Scale each reference to so many cd/m² at its brightest.
        nits: The references are absolute, and a value of 1 is so many cd/m².
        ppd: The pixels in a degree of view.
        operator: The tone mapper of the tone-mapped metrics.
        scenes: A CSV file with the columns `image` and `scene`. By default, images whose
            references show the same view are one scene.
        suffix: What predictions add to their photos' names, if a folder holds several kinds.
        figure: The names of the images for `figure.png`. By default, two.
        overwrite: Whether tables in `out` may be replaced by some that lack any of their scores.
        shard: `(index, count)`, from 0: score that share of the images, keep the work in `out`,
            and write no tables. A later call without it merges the shards' work.

    Example:
        >>> photo = hdrjax.read_photo("docs/rocket.jpg")[:48, :64]
        >>> hdrjax.write_photo("pairs/ldr/rocket.png", photo)
        >>> hdrjax.write_hdr("pairs/hdr/rocket.exr", (photo / 255) ** 2.5)
        >>> result = hdrjax.evaluate("pairs", models={"mine": np.float32}, metrics="pu21_psnr")
        >>> result.differences["mine"]["doing nothing"]["pu21_psnr"].mean < 0
        True
    """
    peak, nits = (None if value is None else float(value) for value in (peak, nits))
    protocol = Protocol(metric_names(metrics), alignment, peak, nits, float(ppd), operator)
    root, folder = Path(data), None if out is None else Path(out)
    items = find_pairs(root)
    if is_clip(items[0]):
        protocol = for_clips(protocol, has_own_metrics=bool(metrics))
    chosen = methods.choose(models, predictions, items, root, suffix)
    if baseline not in chosen:
        raise unknown("baseline", baseline, chosen)
    shown = _figure(figure, [item.name(root) for item in items])
    listed = None if scenes is None else group_by_list(Path(scenes), items, root)
    if shard and not folder:
        raise InputError("a shard needs an output folder, in which to keep its work")
    if shard and any(method.is_function for method in chosen.values()):
        raise InputError("a function's scores are not kept, so shards of them cannot be merged")
    if folder:
        may_replace = overwrite or bool(shard) or (folder / WORK).exists()
        report.check_folder(folder, findings.FILES, may_replace=may_replace)
    references = check_references(share_of(items, shard), root, protocol)
    if not references:
        return Evaluation([], {}, {}, baseline, protocol)
    trial = Trial(references, chosen, protocol, folder and folder / WORK)
    if folder and not (
        overwrite or shard or _loses_nothing(folder / REPORTED, trial.keys.values())
    ):
        report.check_folder(folder, findings.FILES, may_replace=False)

    if listed is None:
        groups = group_by_sight([each.sketch for each in references]).tolist()
    else:
        groups = share_of(listed.tolist(), shard)
    rows = trial.run(groups, shown)
    result = Evaluation(rows, *summarise(rows, protocol.metrics), baseline, protocol)
    if folder and not shard:
        stamp = {**dataclasses.asdict(protocol), "hdrjax": __version__}
        sources = {name: method.source for name, method in chosen.items()}
        settings = {**stamp, "methods": sources, "baseline": baseline, "figure": shown}
        settings["scenes"] = "by sight" if scenes is None else str(scenes)
        del stamp["metrics"]
        contents = findings.report(result, trial.stored, shown, stamp)
        held = (trial.keys.get((row.image, row.method), "") for row in rows if not row.problem)
        write_text(folder / REPORTED, "\n".join(held))
        report.publish(folder, contents, settings, findings.FILES)
    if result.problems:
        warnings.warn(f"not scored: {first_few(result.problems)}", stacklevel=2)
    return result
