import pytest


@pytest.fixture
def put(tmp_path):
    """Write a file and return its path. In text, ` / ` separates lines."""

    def write(name, content):
        if isinstance(content, str):
            content = content.replace(" / ", "\n").encode()
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder that the examples of a Hypothesis test can share."""
    return tmp_path_factory.mktemp("files")
