import gzip

import pytest

from circuitcheck.errors import InputError, LimitError
from circuitcheck.learn.text import find_corpora, locating, read_text_data
from circuitcheck.learn.text.locating import files_of


@pytest.mark.parametrize(
    ("name", "corpus", "split"),
    [
        ("words.txt", "words", "train"),
        ("lugosch-training.txt", "words", "train"),
        ("PTB.Valid.TXT.GZ", "ptb", "valid"),
        ("simple-examples/data/ptb.test.txt", "ptb", "test"),
        ("penn/valid.txt", "ptb", "valid"),
        ("wikitext-103/wiki.train.tokens", "wikitext", "train"),
        ("wikitext-2-raw/wiki.test.raw", "wikitext", "test"),
        ("WikiText-2/train.txt", "wikitext", "train"),
        ("wikitext-2.valid.txt", "wikitext", "valid"),
        ("UD_English-Atis/en_atis-ud-dev.conllu", "atis", "valid"),
    ],
)
def test_usual_names(write, tmp_path, name, corpus, split):
    path = write(f"data/{name}", "")
    found = find_corpora(tmp_path / "data")
    assert list(found) == [corpus]
    assert files_of(corpus, found[corpus]) == {split: path}


@pytest.mark.parametrize(
    "name", ["train.txt", "ptb.char.train.txt", ".old/ptb.train.txt", "en_ewt-ud-train.conllu"]
)
def test_other_names_are_no_corpus(write, tmp_path, name):
    write(f"data/{name}", "")
    assert find_corpora(tmp_path / "data") == {}


def test_an_archive_beside_its_contents_is_not_a_second_copy(write, tmp_path):
    write("ptb.train.txt.gz", gzip.compress(b"a"))
    plain = write("ptb.train.txt", "a")
    assert files_of("ptb", tmp_path) == {"train": plain}


@pytest.mark.parametrize("second", ["wiki.train.tokens", "wiki.test.tokens"])
def test_two_versions_are_neither_mixed_nor_chosen_between(write, tmp_path, second):
    write("wikitext-2/wiki.train.tokens", "a")
    write(f"wikitext-103/{second}", "a")
    with pytest.raises(InputError, match=r"more than one copy.*wikitext-103.*wikitext-2"):
        read_text_data("wikitext", tmp_path, length=2)


def test_a_folder_without_the_corpus_says_what_to_name_it(tmp_path):
    with pytest.raises(InputError, match=r"such as ptb\.train\.txt"):
        read_text_data("ptb", tmp_path, length=2)
    with pytest.raises(InputError, match="absent: there is no such folder"):
        find_corpora(tmp_path / "absent")


def test_a_crowded_folder_is_refused(write, tmp_path, monkeypatch):
    monkeypatch.setattr(locating, "MAX_FOLDER_ENTRIES", 2)
    for name in "abc":
        write(name, "")
    with pytest.raises(LimitError, match="2 entries"):
        find_corpora(tmp_path)
