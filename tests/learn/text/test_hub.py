"""`hf:` sources, with a stand-in for the library, and with the library on a local folder."""

import sys
from types import SimpleNamespace

import pytest

from circuitcheck.errors import InputError, LimitError, MissingExtraError
from circuitcheck.learn.text import hub, read_text_data


class Split:
    def __init__(self, **columns):
        self.columns, self.column_names = columns, list(columns)
        self.data = SimpleNamespace(nbytes=len(repr(columns)))

    def select_columns(self, name):
        return Split(**{name: self.columns[name]})

    def __getitem__(self, rows):
        return {name: cells[rows] for name, cells in self.columns.items()}


@pytest.fixture
def serve(monkeypatch):
    """Stand in for `datasets`, and return the calls that it gets."""

    def install(result):
        calls = []

        def load_dataset(*arguments, **options):
            calls.append((arguments, options))
            if isinstance(result, Exception):
                raise result
            return result

        monkeypatch.setitem(sys.modules, "datasets", SimpleNamespace(load_dataset=load_dataset))
        return calls

    return install


def test_rows_read_as_the_same_lines_in_files_do(serve, splits):
    calls = serve(
        {
            "train": Split(text=["", " a b \n", None, " b b \n"]),
            "validation": Split(text=["b a"]),
            "test": Split(text=["a a"]),
        }
    )
    data = read_text_data("wikitext", "hf:owner/name:small", length=3)
    from_files = read_text_data("wikitext", splits("a b\nb b", "b a", "a a"), length=3)
    assert data.digest() == from_files.digest()
    assert calls == [(("owner/name", "small"), {"trust_remote_code": False})]


def test_a_treebank_is_read_from_its_tokens(serve):
    serve({"train": Split(text=["don't go"] * 10, tokens=[["do", "n't", "go", "."]] * 10)})
    data = read_text_data("atis", "hf:name", length=5)
    assert data.train.tokens.tolist() == [[1, 2, 3, 4, -1]] * 8


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (ConnectionError("no\nroute"), r"cannot be loaded \(no route\)"),
        ({"all": Split(text=["a"])}, "a split named train.* not 'all'"),
        ({"train": Split(label=[1])}, "the data set has 'label'"),
        ({"train": Split(text=[1])}, "should hold text"),
        ({"train": Split(text=[])}, "gives no row"),
    ],
)
def test_a_bad_data_set_is_named(serve, result, message):
    serve(result)
    with pytest.raises(InputError, match=f"^hf:name: .*{message}"):
        read_text_data("ptb", "hf:name", length=2)


def test_a_split_past_the_limit_is_refused(serve, monkeypatch):
    monkeypatch.setattr(hub, "MAX_TEXT_BYTES", 10)
    serve({"train": Split(text=["a" * 11])})
    with pytest.raises(LimitError, match="10 bytes"):
        read_text_data("ptb", "hf:name", length=2)


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(MissingExtraError, match=r"\[datasets\]"):
        read_text_data("ptb", "hf:name", length=2)


@pytest.mark.filterwarnings("ignore")  # the library's own deprecations and unclosed files
def test_the_library_itself_on_a_local_folder(splits, tmp_path, monkeypatch):
    config = pytest.importorskip("datasets").config
    monkeypatch.setattr(config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(config, "HF_HUB_OFFLINE", True)
    folder = splits("a b\n\nb b\n", "b a\n", "a a\n")
    data = read_text_data("ptb", f"hf:{folder}", length=3)
    assert data.digest() == read_text_data("ptb", folder, length=3).digest()
