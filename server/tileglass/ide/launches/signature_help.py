"""Signature help at a launch: the parameters that are the caller's to give, and then the launch options."""

from __future__ import annotations

from tileglass.base.immutable import immutable
from tileglass.dsls.editing import Parameter
from tileglass.ide.launches.typed_launch import TypedLaunch


@immutable
class SignatureHelp:
    """A signature on one line. `spans` says where each of the `parameters` is in `label`."""

    label: str
    parameters: list[Parameter]
    spans: list[tuple[int, int]]
    active: int | None
    note: str


def signature_help(launch: TypedLaunch) -> SignatureHelp:
    """The parameters of the kernel whose launch is being typed, with the one at the cursor."""
    signature = launch.signature
    parameters = [*signature.parameters, *signature.options]
    label, spans = f"{signature.name}(", []
    for index, parameter in enumerate(parameters):
        if index:
            label += ", "
        if index == len(signature.parameters):
            label += "*, "
        spans.append((len(label), len(label) + len(parameter.label)))
        label += parameter.label
    names, active = [each.name for each in parameters], launch.landing[launch.call.active]
    if active not in names and launch.call.may_start_keyword:
        # A keyword is due, so the first parameter that is still open is the likeliest.
        given = launch.given_by_others
        active = next((each.name for each in signature.parameters if each.name not in given), None)
    return SignatureHelp(
        f"{label})", parameters, spans, names.index(active) if active in names else None, signature.note
    )
