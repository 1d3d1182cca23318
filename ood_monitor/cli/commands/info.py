"""`ood-monitor info`."""

from typing import Annotated

import typer

from ood_monitor.cli.nominal import print_summary


def command(
    model: Annotated[str, typer.Argument(help="A model folder, or a shipped model's name.")],
) -> None:
    """Describe a model: what it watches, and what its false-stop budget rests on."""
    from ood_monitor.model.folder import Model

    loaded = Model.load(model)
    print_summary(loaded)
    lines = []
    for source in loaded.layout.sources:
        kind = f" ({source.message_type})" if source.message_type else ""
        pace = f"{source.rate:.4g} Hz, stale after {source.timeout:.3g} s"
        lines.append(f"Source {source.topic}{kind}: {pace}.")
    typer.echo("\n".join(dict.fromkeys(lines)))  # several sources may share a topic
    typer.echo(f"Format {loaded.manifest.format}, hash {loaded.hash}.")
