"""MkDocs hooks: bring in the pages that live outside docs/, and list the public API."""

import importlib
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[1]
PAGES = ("README.md", "CONTRIBUTING.md", "examples/README.md", "proofs/README.md")
LINKED = ("CITATION.cff", "examples/*.py", "proofs/*/*.py")


def on_files(files, config):
    for pattern in (*PAGES, *LINKED):
        for path in ROOT.glob(pattern):
            name, included = path.relative_to(ROOT).as_posix(), InclusionLevel.INCLUDED
            files.append(File.generated(config, name, abs_src_path=str(path), inclusion=included))
    return files


def on_page_markdown(markdown, page, **_):
    """Links are written for the repository. On the site, docs/ is the root."""
    name = page.file.src_uri
    if name in PAGES:
        return re.sub(r"\]\((\.\./)?docs/", r"](\1", markdown)
    markdown = markdown.replace(f"]({'../' * (name.count('/') + 1)}", f"]({'../' * name.count('/')}")
    return re.sub(r"<!-- names of (\S+) -->", _names, markdown)


def _names(match):
    module = importlib.import_module(match[1])
    names = [name for name in module.__all__ if type(getattr(module, name)) is not type(module)]
    return "\n\n".join(f"::: {match[1]}.{name}" for name in sorted(names, key=_functions_first))


def _functions_first(name):
    return name[0].isupper(), name
