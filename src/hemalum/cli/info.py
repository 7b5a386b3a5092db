"""`hemalum info`."""

from typing import Annotated, Any

from cyclopts import Parameter

from hemalum.cli.common import Images, Mpp, complain, say, warn
from hemalum.errors import InputError


def info(
    images: Images, /, *, mpp: Mpp = None, json: Annotated[bool, Parameter(negative=())] = False
) -> int:
    """Show what an image file holds.

    Parameters
    ----------
    json
        Print a JSON object for each image, one to a line.
    """
    import msgspec

    from hemalum.io.images.opening import find_images, open_image

    status = 0
    for path in find_images(images):
        try:
            about = open_image(path, mpp=mpp).describe()
        except InputError as error:
            complain(str(error))
            status = 1
            continue
        say(msgspec.json.encode(about).decode() if json else _in_words(about))
        for warning in about["warnings"]:
            warn(f"{path.name}: {warning}")
    return status


def _in_words(about: dict[str, Any]) -> str:
    width, height, mpp = about["width"], about["height"], about["mpp"]
    size, scale = f"{width:,} x {height:,} px", f"unknown ({about['mpp_source']}); pass --mpp"
    if mpp:
        size += f", {width * mpp / 1000:.3g} x {height * mpp / 1000:.3g} mm"
        scale = f"{mpp:g} um/px ({about['mpp_source']})"
    facts = {
        "Format": about["format"],
        "Size": size,
        "Scale": scale,
        "Levels": ", ".join(f"1/{factor:g}" for factor in about["downsamples"]),
        "ICC profile": about["icc_profile"],
    }
    if any(about["offset"]):
        facts["Origin"] = "x={}, y={} on the scanner's canvas".format(*about["offset"])
    return "\n".join([about["name"], *(f"  {name:<12} {fact}" for name, fact in facts.items())])
