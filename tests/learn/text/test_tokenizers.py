import json
import sys

import pytest

from circuitcheck.errors import InputError, MissingExtraError
from circuitcheck.learn.text import read_text_data

tokenizers = pytest.importorskip("tokenizers")

# As saved for a model: it would cut each line to two tokens, and pad it to eight.
TOKENIZER = {
    "version": "1.0",
    "truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
    "padding": {
        "strategy": {"Fixed": 8},
        "direction": "Right",
        "pad_to_multiple_of": None,
        "pad_id": 0,
        "pad_type_id": 0,
        "pad_token": "?",
    },
    "added_tokens": [],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {
        "type": "WordLevel",
        "vocab": {"?": 0, "a": 1, "b": 2, "c": 3, "d": 4},
        "unk_token": "?",
    },
}


@pytest.fixture
def saved(write):
    return write("model/tokenizer.json", json.dumps(TOKENIZER).encode("utf-8-sig"))


def test_a_file_or_its_folder_gives_its_own_ids_uncut_and_unpadded(splits, saved):
    for tokenizer in (saved, str(saved.parent)):
        data = read_text_data("ptb", splits("c a c\nb c a\n"), length=3, tokenizer=tokenizer)
        assert (data.train.tokens.tolist(), data.symbols) == ([[3, 1, 3], [2, 3, 1]], 5)


def test_a_vocabulary_keeps_the_most_frequent_tokens(splits, saved):
    data = read_text_data("ptb", splits("c a c\nb c a\n"), length=3, tokenizer=saved, vocabulary=3)
    assert (data.train.tokens.tolist(), data.symbols) == ([[1, 2, 1], [0, 1, 2]], 3)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("config.json", r"config\.json: this is not a tokenizer"),
        ("absent.json", r"absent\.json: there is no such file"),
        ("data", r"tokenizer\.json: there is no such file"),
    ],
)
def test_a_bad_tokenizer_is_named(splits, write, tmp_path, name, message):
    write("config.json", '{"n_layer": 12}')
    with pytest.raises(InputError, match=message):
        read_text_data("ptb", splits("a b\n"), length=2, tokenizer=tmp_path / name)


def test_a_failed_download_is_one_message(splits, monkeypatch):
    class Offline:
        @staticmethod
        def from_pretrained(name):
            raise OSError(f"cannot fetch\n{name}")

    monkeypatch.setattr(tokenizers, "Tokenizer", Offline)
    with pytest.raises(InputError, match=r"cannot fetch openai-community/gpt2.*connection"):
        read_text_data("ptb", splits("a b\n"), length=2, tokenizer="gpt2")


def test_a_missing_library_names_its_extra(splits, saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(MissingExtraError, match=r"\[torch\]"):
        read_text_data("ptb", splits("a b\n"), length=2, tokenizer=saved)


def test_gpt2_by_name(splits, gpt2):
    data = read_text_data("ptb", splits(" Hello  world \r\n"), length=3, tokenizer=gpt2)
    assert (data.train.tokens.tolist(), data.symbols) == ([[15496, 995, 198]], 50_257)
