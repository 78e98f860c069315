"""The command line. Commands import the library when they run, so that `--help` answers at once."""

import gc
from typing import Annotated

import typer

from arise_jax import __version__
from arise_jax.cli.benchmark import benchmark
from arise_jax.cli.inspect import inspect
from arise_jax.cli.options import with_groups
from arise_jax.cli.predict import predict
from arise_jax.cli.select import select
from arise_jax.cli.study import study
from arise_jax.cli.validate import validate

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(with_groups(inspect, without=["drop_unknown", "drop_samples"]))
app.command()(with_groups(select))
app.command()(with_groups(study))
# A model knows its features, and whether its zeros are missing.
app.command()(with_groups(predict, without=["keep", "zeros_missing"]))
app.command()(with_groups(validate, without=["keep", "zeros_missing"]))
app.command()(benchmark)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"arise-jax {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Small biomarker panels from few samples and many features."""


def main() -> None:
    # JAX and scikit-learn leave a million objects, which the collector would search again and again, and at exit.
    gc.set_threshold(50_000, 20, 100)
    try:
        app(prog_name="arise-jax")
    finally:
        gc.freeze()
