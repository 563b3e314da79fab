"""`verify` against the search that wrote its certificate, as whole commands."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import Row, corpus_file, whole_process
from circuitcheck import check, families, load, save

SMALL = ["asia.uai", "little_4var", "simple2.2", "nltcs.10split"]
# At their halves and at odd against even, the ranks of these are too large for a search to finish.
LARGE = ["elevators", "insurance-0-775", "plants"]

command = partial(whole_process, "-m", "circuitcheck")


def cuts_of(path):
    """The halves, odd against even, and the node of the circuit's vtree nearest to half."""
    circuit, stack, subtrees = load(path), [], []
    names = circuit.variables.names
    for name in check(circuit, only="structured").vtree.postorder:
        stack.append([name] if name else stack.pop(-2) + stack.pop())
        subtrees.append(stack[-1])
    node = min(subtrees, key=lambda leaves: abs(2 * len(leaves) - len(names)))
    return {"halves": names[: len(names) // 2], "a vtree node": node, "odd": names[::2]}


def against_the_search(job, path, cut, *flags, repeats=3):
    search = ["sep-rank", path, "--cut", ",".join(cut), "--seed", 0, "--time-limit", 600, *flags]
    with tempfile.TemporaryDirectory() as folder:
        certificate = Path(folder) / "rank.json"
        commands = [search, [*search, "--certificate", certificate], ["verify", certificate, path]]
        rounds = [[command(*each, "--quiet")[0] for each in commands] for _ in range(repeats)]
    plain, certifying, ours = map(min, zip(*rounds, strict=True))
    detail = (
        f"{ours:.2f} s, against {certifying:.2f} s to search and write the certificate, and "
        f"{ours / plain:.2f} times the {plain:.2f} s to search alone"
    )
    return Row(" ".join([job, *flags]), ours / certifying, "times the search", detail, at_most=5)


def at_every_cut(name, *flags, repeats=3):
    path = corpus_file(f"psdd/{name}.psdd")
    for where, cut in cuts_of(path).items():
        yield against_the_search(f"{path.name}, {where}", path, cut, *flags, repeats=repeats)


def small_files():
    for name in SMALL:
        yield from at_every_cut(name)
        yield from at_every_cut(name, "--prove")


def nltcs_probable():
    yield from at_every_cut("nltcs")


def nltcs_proved():
    yield from at_every_cut("nltcs", "--prove", repeats=1)


def large_files():
    """Their tables are too large for `--prove` to change the evidence."""
    for name in LARGE:
        path = corpus_file(f"psdd/{name}.psdd")
        yield against_the_search(f"{path.name}, a vtree node", path, cuts_of(path)["a vtree node"])
    yield against_the_search("plants.psdd, 1-8", corpus_file("psdd/plants.psdd"), ["1-8"])


def long_chain():
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        path, certificate = Path(folder) / "parity.npz", Path(folder) / "certificate.json"
        for length in (20_000, 200_000):
            save(families.parity(length), path)
            for name, *flags in (["check"], ["sep-rank", "--cut", f"1-{length // 2}"]):
                command(name, path, *flags, "--time-limit", 600, "--certificate", certificate)
                costs.setdefault(name, []).append(command("verify", certificate, path, "--quiet"))
    for name, ((short, light), (long, heavy)) in costs.items():
        job = f"the certificate of {name} on a chain, ten times as long"
        detail = f"{short:.1f} s at 20,000 variables, and {long:.1f} s at 200,000"
        yield Row(job, long / short, "times the time", detail, at_most=12)
        detail = f"{light / 1e9:.2f} GB and {heavy / 1e9:.2f} GB at the peak"
        yield Row(job, heavy / light, "times the memory", detail, at_most=12)


BENCHMARKS = [small_files, nltcs_probable, nltcs_proved, large_files, long_chain]
