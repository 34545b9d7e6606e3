"""Locales and biod's catalogues, at their usual places in the sandbox."""

import functools
import gettext
import re
import tempfile
from pathlib import Path

from . import sandbox

LOCALES = {"en": "C.UTF-8", "de": "de_DE.UTF-8", "ja": "ja_JP.UTF-8", "ar": "ar_EG.UTF-8"}
CATALOGUES = Path("/usr/share/locale")


@functools.cache
def make_writable():
    for place in CATALOGUES, "/usr/lib/locale":
        upper, work = tempfile.mkdtemp(dir="/run"), tempfile.mkdtemp(dir="/run")
        Path(upper).chmod(0o755)
        sandbox.run(
            "mount", "-t", "overlay", f"-olowerdir={place},upperdir={upper},workdir={work}", "none", place
        )


@functools.cache
def install_locale(name):
    make_writable()
    sandbox.run("localedef", "--no-archive", "-f", "UTF-8", "-i", name.removesuffix(".UTF-8"), name)


class Language:
    """Called with an English pattern and its values, it gives the text that a person would see."""

    def __init__(self, code, edit=lambda catalogue: catalogue):
        self.code, self.environment = code, {"LC_ALL": LOCALES[code], "LANGUAGE": ""}
        self.catalogue = gettext.NullTranslations()
        if code != "en":
            install_locale(LOCALES[code])
            (folder := CATALOGUES / code / "LC_MESSAGES").mkdir(parents=True, exist_ok=True)
            source = edit((sandbox.PROJECT / f"po/{code}.po").read_text())
            sandbox.run("msgfmt", "-o", folder / "biod.mo", "-", input=source.encode())
            with (folder / "biod.mo").open("rb") as file:
                self.catalogue = gettext.GNUTranslations(file)

    def __call__(self, pattern, *values, **named):
        return self.catalogue.gettext(pattern).format(*values, **named)

    def untranslated(self, texts):
        """Those that are English sentences of biod's, which the catalogue has in other words."""
        return [text for text in texts if text and self.catalogue.gettext(text) != text]


def without_isolates(text):
    return re.sub("[\u2068\u2069]", "", text)
