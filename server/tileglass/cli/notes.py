"""What a command says beside its output."""

from functools import cache

import click

from tileglass.cli.text_format import styled


@cache
def note(message: str) -> None:
    """Each is said once."""
    click.echo(styled(f"note: {message}"), err=True)
