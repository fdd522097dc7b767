"""One self-contained page for any fit."""

import base64
import io
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ecobayes.files import replacing
from ecobayes.results import drawing, printing
from ecobayes.results.summaries import shown
from ecobayes.sampling.diagnostics import problems
from ecobayes.sampling.memory import uncollected

MOST_ROWS, MOST_TRACES, TRACE_DRAWS = 300, 12, 500


def write(fit: Any, path: str | os.PathLike[str], locations: bool) -> None:
    model, recipe = fit.model, fit.recipe
    left_out = model.needs_options + (() if locations else model.sensitive_tables)
    tables = [name for name in model.tables() if name not in left_out]
    figures = [name for name in model.plots() if locations or name not in model.sensitive_plots]
    # The numbers are worked out beside the drawing. Garbage waits, because Tk aborts Python if one
    # of the user's closed windows is collected on that other thread.
    with uncollected(), drawing.off_screen(), ThreadPoolExecutor(1) as pool:
        checked, findings = pool.submit(fit.check), pool.submit(model.findings, fit)
        summaries = pool.map(fit.summary, tables)
        images = {name: _image(fit.plot(name)) for name in figures}
        traces = _image(_traces(fit))
    checks, convergence = checked.result(), fit.convergence
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("ecobayes", "results"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = pages.get_template("report.html").render(
        model=model,
        problems=problems(convergence, recipe["sampling"]["draws"]),
        findings=findings.result(),
        doubts=checks[len(convergence) :].query("not ok")["detail"].tolist(),
        figures=images,
        tables=dict(zip(tables, map(_table, summaries), strict=True)),
        priors=printing.priors(model.priors),
        checks=checks.to_dict("records"),
        traces=traces,
        withheld=model.sensitive_tables and not locations,
        convergence=convergence,
        sampling=recipe["sampling"],
        kept=fit["posterior"].sizes,
        versions=recipe["versions"],
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _image(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=120, pil_kwargs={"compress_level": 3})
    return base64.b64encode(content.getvalue()).decode()


def _table(table: pd.DataFrame) -> dict[str, Any]:
    """Cells as text. An estimate gets the decimals that its interval warrants.

    Of a long table, the first rows are kept, or those that its `attrs` give most importance.
    """
    importance = np.array(table.attrs.get("importance", -np.arange(len(table))))
    kept = np.sort(np.argsort(-importance, kind="stable")[:MOST_ROWS])
    top = pd.DataFrame(table.iloc[kept]).drop(columns="geometry", errors="ignore")
    columns = []
    for name, column in top.items():
        stem = str(name).removesuffix("_lower").removesuffix("_upper")
        plain = name in ("mean", "sd", "lower", "median", "upper")
        ends = ["lower", "upper"] if plain else [f"{stem}_lower", f"{stem}_upper"]
        if column.dtype.kind != "f":
            cells = list(map(str, column))
        elif set(ends) <= set(top):
            cells = list(
                map(printing.number, column, (top[ends[1]] - top[ends[0]]) / 4, strict=True)
            )
        elif name == "r_hat":
            cells = [f"{value:.3f}" for value in column]
        else:
            cells = [printing.number(value, min(column.abs().max() / 100, 10)) for value in column]
        columns.append(np.where(column.isna(), "", cells))
    return {"header": list(top), "rows": list(zip(*columns, strict=True)), "length": len(table)}


def _traces(fit: xr.DataTree) -> Figure:
    """The first value of each of the first few parameters."""
    posterior = fit.children["posterior"].to_dataset()
    names = list(posterior.data_vars)[:MOST_TRACES]
    figure, axes = drawing.panels(len(names), columns=3, size=(2.8, 1.4), sharex=True)
    for ax, name in zip(axes, names, strict=True):
        variable = posterior[name]
        first = variable.isel(dict.fromkeys(variable.dims[2:], 0))
        step = -(-first.shape[1] // TRACE_DRAWS)
        ax.set_prop_cycle(color=drawing.PALETTE)
        ax.plot(first["draw"][::step], first.values.T[::step], linewidth=0.4, alpha=0.7)
        labels = [str(first[dim].item()) for dim in variable.dims[2:]]
        ax.set_title(
            drawing.literal(", ".join([shown(name), *labels])[:40]), loc="left", fontsize="small"
        )
        ax.tick_params(labelsize="x-small")
    figure.supxlabel("Draw", fontsize="small")
    return figure
