"""Downloading CC0 panoramas through Poly Haven's public API."""

import hashlib
import json
import re
import shutil
import time
import tomllib
import warnings
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from hdrjax import __version__
from hdrjax.core.errors import InputError
from hdrjax.files.disk import blaming

API = "https://api.polyhaven.com"
TIMEOUT = 60
"""The seconds of silence after which a request has failed."""
ATTEMPTS = 6
"""How often a request is made while the server says that it is busy."""
LONGEST_WAIT = 600
"""In seconds. If the server asks us to wait longer, the command stops."""


class Busy(Exception):
    """The server wants no more requests for now, for any file."""


def shipped_split() -> dict[str, str]:
    """Whether the shipped model had each panorama in `train` or in `val`."""
    parts = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: part for part, names in parts.items() for name in names}


def _asked_wait(retry_after: str, *, otherwise: float) -> float:
    """`Retry-After` is a number of seconds or a date (RFC 9110, section 10.2.3)."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return max(mktime_tz(date) - time.time(), 0) if date else otherwise


def _open(url: str, **headers: str) -> HTTPResponse:
    if not url.startswith(("https://", "http://")):
        raise InputError(f"{url!r} is not a web address")
    # The API's terms ask for a user agent that names the software.
    request = Request(url, headers={"User-Agent": f"hdrjax/{__version__}", **headers})
    attempt = 0
    while True:
        attempt += 1
        try:
            return urlopen(request, timeout=TIMEOUT)
        except HTTPError as error:
            if error.code not in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
                raise
            error.close()
            seconds = _asked_wait(error.headers.get("Retry-After", ""), otherwise=2**attempt)
            if attempt == ATTEMPTS or seconds > LONGEST_WAIT:
                raise Busy(
                    f"{url}: is busy; in {seconds:.0f} s, the same command carries on"
                ) from None
            warnings.warn(f"the server is busy; waiting {seconds:.0f} s", stacklevel=1)
            time.sleep(seconds)


def _get_json(url: str) -> Any:
    with blaming(url, HTTPException, json.JSONDecodeError), _open(url) as response:
        return json.load(response)


def catalogue(api: str = API) -> list[str]:
    """The names of all HDR panoramas. They become file names, so only plain ones count."""
    names = _get_json(f"{api}/assets?type=hdris")
    return sorted(name for name in names if re.fullmatch(r"\w[\w.-]*", name))


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def download(name: str, target: Path, *, resolution: str = "1k", api: str = API) -> None:
    """Fetch one panorama as a Radiance file, carrying on from any part that came before.

    The file gets its name only once its checksum is right.
    """
    with blaming(target, HTTPException):
        sizes = _get_json(f"{api}/files/{name}")["hdri"]
        if "hdr" not in sizes.get(resolution, {}):
            raise InputError(f"is not offered at {resolution}, only at {', '.join(sizes)}")
        offer = sizes[resolution]["hdr"]
        if target.exists():
            if _md5(target) != offer["md5"]:
                raise InputError("exists, and is not Poly Haven's file; move it away to fetch that")
            return
        part = target.with_name(f".{target.name}.{resolution}.part")
        target.parent.mkdir(parents=True, exist_ok=True)
        part.touch()
        if (have := part.stat().st_size) < offer["size"]:
            with _open(offer["url"], Range=f"bytes={have}-") as response:
                carries_on = response.status == HTTPStatus.PARTIAL_CONTENT
                with part.open("ab" if carries_on else "wb") as file:
                    shutil.copyfileobj(response, file)
        if part.stat().st_size < offer["size"]:
            raise InputError("the download broke off; the same command carries on")
        if _md5(part) != offer["md5"]:
            part.unlink()
            raise InputError("the download has the wrong checksum; the same command tries again")
        part.replace(target)
