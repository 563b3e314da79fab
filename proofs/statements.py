"""Read the theorems, examples and definitions in formal/ as text, which needs no Coq."""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent / "formal"

# A command starts a line, and ends at the first full stop that is followed by a space.
_COMMAND = re.compile(
    r"""^(?P<comment>\(\*\*(?:(?!\*\)).)*\*\)\n)?
        (?P<statement>(?:Local\ )?(?P<kind>[A-Z]\w+)\ \(?(?P<name>\w+)(?:\(\*.*?\*\)|.)*?\.)(?=\s)
        (?:\s+Proof\.(?P<proof>.*?)\bQed\.)?""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
_PREMISES = ("Variable", "Variables", "Hypothesis", "Hypotheses", "Context")
_SHORTHANDS = ("Notation", "Let")
_DEFINITIONS = ("Definition", "Fixpoint", "Inductive", "Record")


@dataclass(frozen=True)
class Declaration:
    """A theorem, an example or a definition, as it is written in its file.

    Args:
        kind: Its first word, such as "Theorem" or "Fixpoint".
        name: Its name in Coq.
        file: The name of its file.
        comment: The `(** ... *)` just above it, if there is one.
        context: The variables and hypotheses of the sections around it, and the shorthands that
            it uses. Coq makes these part of a theorem, though its statement does not show them.
        statement: Its text, without the proof.
        proof: The text of its proof, if it has one.
    """

    kind: str
    name: str
    file: str
    comment: str
    context: tuple[str, ...]
    statement: str
    proof: str

    @property
    def is_definition(self):
        return self.kind in _DEFINITIONS


def declarations(folder=FOLDER):
    """The theorems, examples and definitions in a folder's `.v` files."""
    return [found for path in sorted(folder.glob("*.v")) for found in _read(path)]


def words(*texts):
    """The names that occur in some pieces of Coq."""
    return set(re.findall(r"[\w']+", " ".join(texts)))


def _read(path):
    sections = [[]]  # the file itself, and then each section that is open
    for command in _COMMAND.finditer(path.read_text(encoding="utf-8")):
        kind = command["kind"]
        if kind == "Section":
            sections.append([])
        elif kind == "End":
            sections.pop()
        elif kind in _PREMISES or (kind in _SHORTHANDS and command["proof"] is None):
            sections[-1].append(command)
        elif kind in ("Theorem", "Example", *_DEFINITIONS):
            in_force = [earlier for section in sections for earlier in section]
            context = _context(command["statement"], in_force)
            yield Declaration(file=path.name, context=context, **command.groupdict(default=""))


def _context(statement, in_force):
    """Every variable and hypothesis in force, and those shorthands that are needed."""
    kept = []
    for command in reversed(in_force):
        if command["kind"] in _PREMISES or command["name"] in words(statement, *kept):
            kept.append(command["statement"])
    return tuple(reversed(kept))
