"""Write README.md from the claims, the tests' markers and formal/: `python -m proofs.ledger`."""

import re
import sys
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from string import Template

from proofs.claims import Claim, Verdict
from proofs.statements import declarations, words

FOLDER = Path(__file__).parent
README = FOLDER / "README.md"

SUPPORT = ("property", "exhaustive", "instances", "sympy", "sat")
KINDS = ("counterexample", *SUPPORT, "teeth", "reach", "remark")
# For each verdict, the claim needs a test from each of these groups.
NEEDS = {
    Verdict.HOLDS: [SUPPORT, ("teeth",)],
    Verdict.REPAIRED: [("counterexample",), SUPPORT, ("teeth",)],
    Verdict.UPPER_BOUND: [SUPPORT, ("teeth",)],
    Verdict.FINITE_CORE: [SUPPORT, ("teeth",)],
    Verdict.STEP_FAILS: [("counterexample",), SUPPORT],
    Verdict.FALSE: [("counterexample",), SUPPORT],
    Verdict.AT_ODDS: [SUPPORT, ("teeth",)],
    Verdict.DEFINITION: [SUPPORT],
    Verdict.NOT_TESTED: [],
}


@dataclass
class Entry:
    """A claim, the file that declares it, and the kind, range and file of each of its tests."""

    claim: Claim
    file: str
    evidence: list = field(default_factory=list)


@dataclass
class Paper:
    title: str
    introduction: str
    entries: list
    unmarked: list


def papers():
    """Each package here is a paper. Its docstring is the title, then an optional introduction."""
    for folder in sorted(path.parent for path in FOLDER.glob("*/__init__.py")):
        package = f"proofs.{folder.name}"
        files = sorted(folder.glob("test_*.py"))
        modules = {f"{folder.name}/{f.name}": import_module(f"{package}.{f.stem}") for f in files}
        yield read_paper(
            import_module(package).__doc__, {file: vars(m) for file, m in modules.items()}
        )


def read_paper(docstring, namespaces):
    entries, unmarked = {}, []
    for file, namespace in namespaces.items():
        for name, value in namespace.items():
            if isinstance(value, Claim):
                entries.setdefault(value, Entry(value, file))
            elif name.startswith("test_"):
                marks = [m.kwargs for m in getattr(value, "pytestmark", []) if m.name == "claim"]
                if not marks:
                    unmarked.append(f"{file}::{name}")
                for mark in marks:
                    entry = entries.setdefault(mark["of"], Entry(mark["of"], file))
                    entry.evidence.append((mark["kind"], mark["covers"], file))
    title, _, introduction = docstring.strip().partition("\n")
    ordered = sorted(entries.values(), key=lambda entry: _place(entry.claim.section))
    return Paper(title.rstrip("."), introduction.strip(), ordered, unmarked)


def _place(section):
    """Numbered sections come before lettered appendices, and 4.2 before 4.10."""
    return [(0, int(part), "") if part.isdigit() else (1, 0, part) for part in section.split(".")]


def gaps(paper):
    """What a paper's tests lack, in sentences."""
    for test in paper.unmarked:
        yield f"{test} is marked with no claim."
    numbers = [entry.claim.number for entry in paper.entries]
    for entry in paper.entries:
        claim, kinds = entry.claim, {kind for kind, _, _ in entry.evidence}
        if numbers.count(claim.number) > 1:
            yield f"{claim.number} ({entry.file}) shares its number with another claim."
        if claim.verdict is Verdict.NOT_TESTED and kinds:
            yield f"{claim.number} ({entry.file}) has tests, but no verdict."
        if "counterexample" in kinds and ("counterexample",) not in NEEDS[claim.verdict]:
            yield (
                f"{claim.number} ({entry.file}) has a counterexample, but its verdict finds no "
                "fault. A case against a wider statement than the paper's is marked remark."
            )
        if "remark" in kinds and not claim.note:
            yield f"{claim.number} ({entry.file}) has a test marked remark, but no note."
        for group in NEEDS[claim.verdict]:
            if kinds.isdisjoint(group):
                yield f"{claim.number} ({entry.file}) needs a test marked {' or '.join(group)}."


def formal_gaps(all_papers, results):
    """Where the claims and Coq's theorems and examples do not match, in sentences."""
    claims = [entry.claim for paper in all_papers for entry in paper.entries]
    theorems = [result.name for result in results if result.kind == "Theorem"]
    examples = {result.name: result for result in results if result.kind == "Example"}
    for claim in claims:
        if bool(claim.theorems) != bool(claim.proved):
            yield f"{claim.number} needs both its theorems and what they cover, or neither."
        for name in claim.theorems:
            if theorems.count(name) != 1:
                yield f"{claim.number} links {name}, and {theorems.count(name)} have that name."
    for name in theorems:
        if not any(name in claim.theorems for claim in claims):
            yield f"No claim links the theorem {name}."
        example = examples.get(f"{name}_example")
        is_applied = example and re.search(rf"\b{name}\b", example.proof)
        if not (is_applied or name.endswith("_counterexample")):
            yield f"The theorem {name} needs an example, {name}_example, that applies it."
    for term in _terms(results):
        if not term.comment:
            yield f"A theorem uses {term.name} ({term.file}), which needs a comment above it."


def render(all_papers, results):
    overview, details = [], []
    theorems = {result.name: result for result in results if result.kind == "Theorem"}
    for paper in all_papers:
        overview += [f"## {paper.title}", paper.introduction, _table(paper, theorems)]
        details.append(f"## Evidence: {paper.title}")
        details += [_details(entry, theorems) for entry in paper.entries]
    template = Template((FOLDER / "README.template.md").read_text(encoding="utf-8"))
    return template.substitute(
        verdicts="\n\n".join(filter(None, overview)),
        terms=_glossary(results),
        evidence="\n\n".join(details),
    )


def _terms(results):
    """The definitions that the theorems' statements use, in alphabetical order."""
    theorems = [result for result in results if result.kind == "Theorem"]
    used = words(*(text for theorem in theorems for text in (*theorem.context, theorem.statement)))
    terms = [result for result in results if result.is_definition and result.name in used]
    return sorted(terms, key=lambda term: term.name.lower())


def _glossary(results):
    rows = ["| Term | Means |", "|---|---|"]
    for term in _terms(results):
        # Coq's comments put code in square brackets.
        meaning = re.sub(r"\[([^]]*)\]", r"`\1`", term.comment[len("(**") : -len("*)\n")])
        rows.append(_row(f"[`{term.name}`](formal/{term.file})", meaning))
    return "\n".join(rows)


def _table(paper, theorems):
    rows = ["| Claim | Statement | Verdict | Proved in Coq |", "|---|---|---|---|"]
    for entry in paper.entries:
        claim = entry.claim
        links = ", ".join(f"[`{name}`](formal/{theorems[name].file})" for name in claim.theorems)
        proved = f"{claim.proved} {links}" if links else "No. It is left to the tests."
        link = f"[{claim.number}]({entry.file})"
        rows.append(_row(link, claim.statement, claim.verdict.value, proved))
    return "\n".join(rows)


def _row(*cells):
    return f"| {' | '.join(_line(cell).replace('|', '&#124;') for cell in cells)} |"


def _details(entry, theorems):
    claim = entry.claim
    labelled = [
        ("*Our reading:* ", claim.reading),
        ("", claim.finding),
        ("*Model-derived, and not reviewed:* ", claim.argued),
        ("*Our own remark, and no fault of the paper:* ", claim.note),
    ]
    paragraphs = [label + _line(text) for label, text in labelled if text]
    tests = [
        f"- [{kind}]({file}): {_line(covers)}"
        for kind, covers, file in sorted(
            dict.fromkeys(entry.evidence), key=lambda test: KINDS.index(test[0])
        )
    ]
    formal = [_printed(theorems[name]) for name in claim.theorems]
    heading = f"### {claim.number}: {claim.verdict.value}"
    return "\n\n".join(filter(None, [heading, *paragraphs, *formal, "\n".join(tests)]))


def _printed(theorem):
    code = "\n".join([*theorem.context, theorem.statement])
    return f"```coq\n{theorem.comment}{code}\n```"


def _line(text):
    return re.sub(r"\s+", " ", text).strip()


if __name__ == "__main__":
    found, formal = list(papers()), declarations()
    if mismatches := list(formal_gaps(found, formal)):
        sys.exit("\n".join(mismatches))
    README.write_text(render(found, formal), encoding="utf-8", newline="\n")
    sys.exit("\n".join(gap for paper in found for gap in gaps(paper)) or None)
