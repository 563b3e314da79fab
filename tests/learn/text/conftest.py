import pytest


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under the test's folder, and return the path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def splits(write):
    """Save a folder with three splits. One that is not given repeats the training text."""

    def save(train, valid=None, test=None, *, suffix="txt"):
        write(f"data/valid.{suffix}", valid or train)
        write(f"data/test.{suffix}", test or train)
        return write(f"data/train.{suffix}", train).parent

    return save


@pytest.fixture(scope="session")
def gpt2():
    """The name of GPT-2's tokenizer, once it is known to be at hand."""
    pytest.importorskip("tokenizers")
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.hf_hub_download("openai-community/gpt2", "tokenizer.json")
    except Exception as error:
        pytest.skip(f"the Hugging Face hub cannot be reached ({type(error).__name__})")
    return "gpt2"
